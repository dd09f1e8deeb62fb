"""The `workload` section."""

import functools
import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from pgdyno import paths
from pgdyno.errors import BadInput
from pgdyno.matrix import document
from pgdyno.matrix.validation import (
    CommaList,
    Milliseconds,
    Schema,
    Seconds,
    lower_keys,
    nearest,
    one_of,
    read_file,
    validate,
)
from pgdyno.model.records import Json

BUILTINS = ("tpcb-like", "simple-update", "select-only")
MAX_SCRIPT_BYTES = 128 << 10
MAX_SCRIPTS = 128  # pgbench's own limit.
GUESSED_TPS = 1000


class Script(Schema):
    builtin: Annotated[str, one_of("built-in script", BUILTINS)] | None = None
    file: str | None = None
    sql: str | None = Field(None, max_length=MAX_SCRIPT_BYTES)
    weight: int = Field(1, ge=0, le=1_000_000)


class Workload(Schema):
    tool: Annotated[str, one_of("tool", ("pgbench",))] = "pgbench"
    script: Annotated[Any, CommaList] = ["tpcb-like"]
    scale: int = Field(10, ge=1, le=1_000_000)
    partitions: int = Field(0, ge=0, le=10_000)
    clients: int = Field(1, ge=1, le=10_000)
    threads: int | None = Field(None, ge=1, le=10_000)
    protocol: Annotated[str, one_of("protocol", ("simple", "extended", "prepared"))] = "simple"
    warmup: Seconds = 0
    duration: Annotated[Seconds, Field(ge=1)] | None = None
    transactions: int | None = Field(None, ge=1, lt=2**31)
    rate: float | None = Field(None, gt=0)
    latency_limit: Milliseconds | None = None
    max_tries: int | None = Field(None, ge=1)
    setup: str = Field("", max_length=MAX_SCRIPT_BYTES)
    prepare: str = Field("", max_length=MAX_SCRIPT_BYTES)
    cache: Annotated[str, one_of("cache state", ("warm", "cold"))] = "warm"
    keep_log: bool = False


@functools.cache
def shipped() -> dict[str, Json]:
    """The workloads in benchmarks/workloads, which `script` can name. Each is a set of defaults."""
    files = sorted((paths.content() / "benchmarks" / "workloads").glob("*.yml"))
    return {file.stem: document.parse(file.read_bytes()) for file in files}


def resolve(fields: Json, folder: Path) -> Json:
    """The workload as hosts get it: defaults filled in, units fixed, and scripts as text."""
    if preset := shipped().get(str(fields.get("script")).lower()):
        fields = {**preset, **fields, "script": preset["script"]}
    workload = validate(Workload, fields, "workload.")
    if (workload.duration is None) == (workload.transactions is None):
        raise BadInput("workload: give either workload.duration or workload.transactions")
    entries = workload.script if isinstance(workload.script, list) else [workload.script]
    scripts = [_script(entry, folder) for entry in entries[: MAX_SCRIPTS + 1]]
    if len(scripts) > MAX_SCRIPTS or not any(script["weight"] for script in scripts):
        raise BadInput(f"workload.script: give from 1 to {MAX_SCRIPTS} scripts, not all of weight 0")
    return {
        **workload.model_dump(exclude={"script", "warmup", "duration", "latency_limit"}),
        "scripts": scripts,
        "warmup_s": workload.warmup,
        "duration_s": workload.duration,
        "latency_limit_ms": workload.latency_limit,
    }


def expected_seconds(workload: Json) -> float:
    counted = (workload["transactions"] or 0) * workload["clients"] / (workload["rate"] or GUESSED_TPS)
    return float(workload["warmup_s"] + (workload["duration_s"] or counted))


def _script(entry: object, folder: Path) -> Json:
    fields = lower_keys(entry, "workload.script") if isinstance(entry, dict) else _shorthand(str(entry), folder)
    script = validate(Script, fields, "workload.script.")
    if sum(source is not None for source in (script.builtin, script.file, script.sql)) != 1:
        raise BadInput("workload.script: give one of builtin, file and sql for each script")
    if script.builtin:
        return {"builtin": script.builtin, "weight": script.weight}
    sql = _read_sql(folder / os.path.expanduser(script.file)) if script.file else str(script.sql)
    if not sql.strip():
        raise BadInput(f"workload.script: {script.file or 'sql'} is empty")
    return {"sql": sql, "weight": script.weight}


def _shorthand(text: str, folder: Path) -> Json:
    """pgbench's own notation: a built-in script's name or a file, with an optional @weight."""
    weighted = re.fullmatch(r"(.+?)\s*@\s*(\d+)", text)
    name, weight = weighted.groups() if weighted else (text, 1)
    if name.lower() in BUILTINS:
        return {"builtin": name, "weight": weight}
    if not os.path.exists(folder / os.path.expanduser(name)):
        raise BadInput(
            f"workload.script: {name[:200]!r} is neither a file in {folder} nor a known script; "
            f"the nearest valid one is {nearest(name[:200], [*BUILTINS, *shipped()])}"
        )
    return {"file": name, "weight": weight}


def _read_sql(path: Path) -> str:
    try:
        return read_file(path, "workload.script", MAX_SCRIPT_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"workload.script: {path} is not UTF-8 text") from None
