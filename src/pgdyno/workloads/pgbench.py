"""pgbench, with its built-in scripts, the shipped workloads, or a user's own."""

import functools
import os
import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import AfterValidator, Field

from pgdyno import paths
from pgdyno.errors import BadInput
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import (
    CommaList,
    Milliseconds,
    Schema,
    lower_keys,
    nearest,
    one_of,
    read_file,
    validate,
)
from pgdyno.model.metrics import SCRIPT_NAME
from pgdyno.model.records import Json
from pgdyno.workloads.descriptor import MAX_SCRIPT_BYTES, Workload
from pgdyno_agent.formats.spec import ScriptSpec, WorkloadSpec

BUILTINS = ("tpcb-like", "simple-update", "select-only")
BYTES_PER_SCALE = 16 << 20
MAX_SCRIPTS = 128  # pgbench's own limit.
SLEEP = re.compile(r"^[ \t]*\\sleep\b|\bpg_sleep\w*\s*\(", re.IGNORECASE | re.MULTILINE)


def _script_name(name: str) -> str:
    if not SCRIPT_NAME.fullmatch(name := name.strip().lower()):
        raise ValueError(f"use up to 60 letters, digits, '_' and '-', and no section's name; not {name[:70]!r}")
    return name


class Script(Schema):
    name: Annotated[str, AfterValidator(_script_name)] | None = None
    builtin: Annotated[str, one_of("built-in script", BUILTINS)] | None = None
    file: str | None = None
    sql: str | None = Field(None, max_length=MAX_SCRIPT_BYTES)
    weight: int = Field(1, ge=0, le=1_000_000)


class Pgbench(Workload):
    data_keys = ("scale", "partitions")

    script: Annotated[Any, CommaList] = ["tpcb-like"]
    scale: int = Field(10, ge=1, le=1_000_000)
    partitions: int = Field(0, ge=0, le=10_000)
    clients: int = Field(1, ge=1, le=10_000)
    threads: int | None = Field(None, ge=1, le=10_000)
    protocol: Annotated[str, one_of("protocol", ("simple", "extended", "prepared"))] = "simple"
    transactions: int | None = Field(None, ge=1, lt=2**31)
    rate: float | None = Field(None, gt=0)
    latency_limit: Milliseconds | None = None
    max_tries: int | None = Field(None, ge=1)

    @staticmethod
    def table_bytes(data: Mapping[str, int]) -> int:
        return data["scale"] * BYTES_PER_SCALE

    @staticmethod
    def on_own_database(workload: WorkloadSpec, given: Container[str]) -> WorkloadSpec:
        """`scale` is then only a variable for the scripts."""
        if "script" not in given:
            raise BadInput("workload.script: name your own scripts, since pgbench's need its own tables")
        if "partitions" in given:
            raise BadInput("workload.partitions: that shapes pgbench's own tables, which `database` replaces")
        unused = {"partitions"} | ({"scale"} if "scale" not in given else set())
        return cast(WorkloadSpec, {key: value for key, value in workload.items() if key not in unused})

    @staticmethod
    def files_in(value: object) -> list[str]:
        if str(value).lower() in shipped():
            return []
        return [each.file for each in validate(Pgbench, {"script": value}, "workload.").scripts() if each.file]

    @staticmethod
    def against_turns(workload: WorkloadSpec) -> str | None:
        if workload["transactions"]:
            return "each configuration must get the same time, so give workload.duration and not workload.transactions"
        if workload["rate"]:
            return "the schedule of a workload.rate runs on while a server rests"
        if workload.get("latency_limit_ms") and workload.get("max_tries"):
            return "a workload.latency_limit runs on while a server rests, and would cut its retries short"
        if any(SLEEP.search(script.get("sql", "")) for script in workload["scripts"]):
            return "a script sleeps, and would sleep for nothing while its server rests"
        return None

    def scripts(self) -> list[Script]:
        entries = self.script if isinstance(self.script, list) else [self.script]
        return [_checked(entry) for entry in entries[: MAX_SCRIPTS + 1]]

    def for_hosts(self, folder: Path) -> Json:
        if (self.duration is None) == (self.transactions is None):
            raise BadInput("workload: give either workload.duration or workload.transactions")
        scripts = [_script(script, folder) for script in self.scripts()]
        if len(scripts) > MAX_SCRIPTS or not any(script["weight"] for script in scripts):
            raise BadInput(f"workload.script: give from 1 to {MAX_SCRIPTS} scripts, not all of weight 0")
        for script, name in zip(scripts, _names(self.scripts()), strict=False):
            script["name"] = name
        resolved = super().for_hosts(folder)
        del resolved["script"], resolved["latency_limit"]
        return {**resolved, "scripts": scripts, "latency_limit_ms": self.latency_limit}


@functools.cache
def shipped() -> dict[str, Json]:
    """The workloads in benchmarks/workloads, which `script` can name. Each is a set of defaults."""
    files = sorted((paths.benchmarks() / "workloads").glob("*.yml"))
    return {file.stem: yaml_text.parse(file.read_bytes()) for file in files}


def nearest_script(name: str) -> str:
    return nearest(name[:200], [*BUILTINS, *shipped()])


def _checked(entry: object) -> Script:
    fields = lower_keys(entry, "workload.script") if isinstance(entry, dict) else _shorthand(str(entry))
    script = validate(Script, fields, "workload.script.")
    if sum(source is not None for source in (script.builtin, script.file, script.sql)) != 1:
        raise BadInput("workload.script: give one of builtin, file and sql for each script")
    return script


def _names(scripts: list[Script]) -> list[str]:
    """One that the user did not name goes by its file. A lone one then needs no figures apart from the trial's."""
    chosen = [script.name for script in scripts if script.name]
    for name in {name for name in chosen if chosen.count(name) > 1}:
        raise BadInput(f"workload.script: two scripts have the name {name}")
    names: list[str] = []
    for number, script in enumerate(scripts if chosen or len(scripts) > 1 else (), 1):
        usual = script.builtin or re.sub(r"[^\w-]+", "_", Path(script.file or "").stem.lower(), flags=re.ASCII)
        is_free = SCRIPT_NAME.fullmatch(usual) and usual not in (*chosen, *names)
        names.append(script.name or (usual if is_free else f"script-{number}"))
    return names


def _script(script: Script, folder: Path) -> ScriptSpec:
    if script.builtin:
        return {"builtin": script.builtin, "weight": script.weight}
    sql = _read_sql(script.file, folder) if script.file else script.sql or ""
    if not sql.strip():
        raise BadInput(f"workload.script: {script.file or 'sql'} is empty")
    return {"sql": sql, "weight": script.weight}


def _shorthand(text: str) -> Json:
    """pgbench's own notation: a built-in script's name or a file, with an optional @weight."""
    name, at, weight = (part.strip() for part in text.rpartition("@"))
    if not (name and at and weight.isdecimal()):
        name, weight = text, "1"
    return {"builtin" if name.lower() in BUILTINS else "file": name, "weight": weight}


def _read_sql(name: str, folder: Path) -> str:
    if not os.path.exists(path := folder / os.path.expanduser(name)):
        raise BadInput(
            f"workload.script: {name[:200]!r} is neither a file in {folder} nor a known script; "
            f"the nearest valid one is {nearest_script(name)}"
        )
    try:
        return read_file(path, "workload.script", MAX_SCRIPT_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"workload.script: {path} is not UTF-8 text") from None
