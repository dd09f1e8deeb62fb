"""A suite of queries: the user's own files, or TPC-H or TPC-DS."""

import os
import re
import statistics
import sys
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import Field

from pgdyno.errors import BadInput
from pgdyno.inputs import tpc
from pgdyno.inputs.validation import SECONDS, File, one_of, quantity, read_sql
from pgdyno.model.metrics import SCRIPT_NAME, Metric
from pgdyno.model.records import Caveat, Json
from pgdyno.workloads.descriptor import MAX_SCRIPT_BYTES, Workload
from pgdyno_agent.formats import sql
from pgdyno_agent.formats.bundle import Transactions
from pgdyno_agent.formats.spec import InputSpec, WorkloadSpec

MOST_QUERIES, MOST_NAMED = 2000, 5
USUAL_S, GUESSED_S = 2, 0.3
BYTES_PER_SCALE = {"tpch": 1400 << 20, "tpcds": 2500 << 20, None: 16 << 20}


class Queries(Workload):
    data_keys, is_steady = ("scale", "suite"), False
    own_metrics = (
        Metric("geomean_ms", "geometric mean of the queries' times", "ms"),
        Metric("total_s", "total time of the queries", "s"),
    )

    files: File | None = None  #: A directory of `.sql` files. Each is one query, named after the file.
    #: `tpch` or `tpcds`: their tables, and without `files` their queries.
    suite: Annotated[str, one_of("suite", tpc.SUITES)] | None = None
    #: Of the suite, by default 0.1. Without one, of pgbench's tables.
    scale: float | None = Field(None, ge=0.01, le=10_000)
    #: A query that fails or takes longer counts as having taken this long.
    timeout: Annotated[float, quantity(SECONDS, "s", "s"), Field(ge=0.001, le=86400)] = 10

    def for_hosts(self) -> Json:
        if not (self.files or self.suite):
            raise BadInput("name a directory of queries, or give workload.suite", "workload.files")
        queries = _read(self.files) if self.files else tpc.queries(str(self.suite))
        resolved = {key: value for key, value in super().for_hosts().items() if key not in ("files", "timeout")}
        return resolved | {
            "scripts": [{"name": name, "sql": text, "weight": 1} for name, text in queries.items()],
            "scale": self.scale or (0.1 if self.suite else 1),
            "timeout_s": self.timeout,
            "least_s": self.duration or USUAL_S,
            "warming_s": self.warmup,
            "warmup_s": 0,
            "duration_s": None,
        }

    @staticmethod
    def on_own_database(workload: WorkloadSpec, given: Container[str]) -> WorkloadSpec:
        if "scale" in given:
            raise BadInput("that sizes the lab's own tables, which `database` replaces", "workload.scale")
        return cast(WorkloadSpec, {key: value for key, value in workload.items() if key not in Queries.data_keys})

    @staticmethod
    def expected_seconds(workload: WorkloadSpec) -> float:
        own, one_pass = cast(Json, workload), GUESSED_S * len(workload["scripts"])
        return float(max(own["least_s"], one_pass / 2) + max(own["warming_s"], one_pass / 2))

    @staticmethod
    def table_bytes(data: Mapping[str, Any]) -> int:
        return int(data["scale"] * BYTES_PER_SCALE[data["suite"]])

    @staticmethod
    def table_inputs(data: Mapping[str, Any]) -> list[InputSpec]:
        suite, scale = data["suite"], f"{data['scale']:g}"
        command = [sys.executable, "-m", tpc.__name__, suite, scale]
        return [InputSpec(key=f"{suite}-{scale}", kind="tables", made_by=command)] if suite else []

    @staticmethod
    def read_own_metrics(log: Transactions) -> dict[str, float]:
        counted = [each["histogram"] for each in log.get("scripts", {}).values()]
        means_ms = [max(1, each["total"] / each["count"]) / 1000 for each in counted if each["count"]]
        return {"geomean_ms": statistics.geometric_mean(means_ms), "total_s": sum(means_ms) / 1000} if means_ms else {}

    @staticmethod
    def own_caveats(log: Transactions) -> Iterator[Caveat]:
        if failed := [f"{name}: {each['error']}" for name, each in log.get("outcomes", {}).items() if "error" in each]:
            more = f"; and {len(failed) - MOST_NAMED} more" if len(failed) > MOST_NAMED else ""
            yield Caveat(
                "queries_failed",
                f"these count as having taken the whole timeout. {'; '.join(failed[:MOST_NAMED])}{more}",
            )


def _read(path: Path) -> dict[str, str]:
    """Files in directories under it count too. Hidden ones, and those without a statement, do not."""
    if not os.path.exists(path):
        hint = f". For the shipped one, write suite: {path.name.lower()}" if path.name.lower() in tpc.SUITES else ""
        raise BadInput(f"there is no {path}{hint}", "workload.files")
    queries: dict[str, str] = {}
    for file in _files_in(path) if path.is_dir() else [path]:
        text = read_sql(file, "workload.files", MAX_SCRIPT_BYTES)
        if command := re.search(r"^\s*(\\\w+)", sql.top_level(text), re.MULTILINE):
            raise BadInput(f"{file} has psql's command {command[1]}, and may hold only SQL", "workload.files")
        stem = file.relative_to(path).with_suffix("") if file != path else file.stem
        name = re.sub(r"[^\w-]+", "_", str(stem).lower()).strip("_-")[:54]
        name = name if SCRIPT_NAME.fullmatch(name) else f"query-{name}"
        if name in queries:
            raise BadInput(f"{file} and another file would both be named {name}; rename one", "workload.files")
        if any(sql.statements(text)):
            queries[name] = text
    if not queries:
        raise BadInput(f"{path} has no .sql file with a query in it", "workload.files")
    return queries


def _files_in(folder: Path) -> list[Path]:
    found = []
    for file in folder.rglob("*.[sS][qQ][lL]"):
        if file.is_file() and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts):
            found.append(file)
        if len(found) > MOST_QUERIES:
            raise BadInput(f"{folder} has more than the limit of {MOST_QUERIES:,} queries", "workload.files")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(9), str(file).lower()))
