"""The `workload` section."""

import functools
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pgdyno import paths
from pgdyno.errors import BadInput
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import (
    SECONDS,
    CommaList,
    Milliseconds,
    Schema,
    Seconds,
    in_units,
    lower_keys,
    nearest,
    one_of,
    read_file,
    validate,
)
from pgdyno.model.records import Json
from pgdyno_agent.tools.registry import TOOLS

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
    """What every tool has."""

    tool: Annotated[str, one_of("tool", TOOLS)] = "pgbench"
    warmup: Seconds = 0
    duration: Annotated[Seconds, Field(ge=1)] | None = None
    setup: str = Field("", max_length=MAX_SCRIPT_BYTES)
    prepare: str = Field("", max_length=MAX_SCRIPT_BYTES)
    cache: Annotated[str, one_of("cache state", ("warm", "cold", "hot"))] = "warm"
    keep_log: bool = False

    def for_hosts(self, folder: Path) -> Json:
        common = self.model_dump(exclude={"warmup", "duration"})
        return {**common, "warmup_s": self.warmup, "duration_s": self.duration}


class Pgbench(Workload):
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

    def scripts(self) -> list[Script]:
        entries = self.script if isinstance(self.script, list) else [self.script]
        return [_checked(entry) for entry in entries[: MAX_SCRIPTS + 1]]

    def for_hosts(self, folder: Path) -> Json:
        if (self.duration is None) == (self.transactions is None):
            raise BadInput("workload: give either workload.duration or workload.transactions")
        scripts = [_script(script, folder) for script in self.scripts()]
        if len(scripts) > MAX_SCRIPTS or not any(script["weight"] for script in scripts):
            raise BadInput(f"workload.script: give from 1 to {MAX_SCRIPTS} scripts, not all of weight 0")
        resolved = super().for_hosts(folder)
        del resolved["script"], resolved["latency_limit"]
        return {**resolved, "scripts": scripts, "latency_limit_ms": self.latency_limit}


def _think_time(value: object) -> object:
    """Whole seconds, since the kit drops fractions, or TPC-C's own keying and think times."""
    word = str(value).lower()
    if word in ("spec", "on", "true", "yes"):
        return "spec"
    seconds = 0.0 if word in ("off", "false", "no", "none") else in_units(value, SECONDS, "s", "s")
    if not (seconds.is_integer() and 0 <= seconds <= 3600):
        raise ValueError("give whole seconds up to an hour, or `spec` for TPC-C's keying and think times")
    return int(seconds)


class Dbt2(Workload):
    warehouses: int = Field(1, ge=1, le=100_000)
    connections: int | None = Field(None, ge=1, le=1000)
    think_time: Annotated[Any, BeforeValidator(_think_time)] = 0

    def for_hosts(self, folder: Path) -> Json:
        connections = self.connections or min(self.warehouses, 1000)
        if (self.duration or 0) < 2:
            raise BadInput("workload.duration: DBT-2 needs one, of 2s or more")
        if self.think_time and connections > self.warehouses:
            raise BadInput("workload.connections: with a think_time there can be at most one for each warehouse")
        return {**super().for_hosts(folder), "connections": connections, "scale": self.warehouses}


SCHEMAS: dict[str, type[Workload]] = {"pgbench": Pgbench, "dbt2": Dbt2}
KEYS = tuple(dict.fromkeys(key for schema in SCHEMAS.values() for key in schema.model_fields))


@functools.cache
def shipped() -> dict[str, Json]:
    """The workloads in benchmarks/workloads, which `script` can name. Each is a set of defaults."""
    files = sorted((paths.benchmarks() / "workloads").glob("*.yml"))
    return {file.stem: yaml_text.parse(file.read_bytes()) for file in files}


def resolve(fields: Json, folder: Path) -> Json:
    """The workload as hosts get it: defaults filled in, units fixed, and scripts as text."""
    if preset := shipped().get(str(fields.get("script")).lower()):
        fields = {**preset, **fields, "script": preset["script"]}
    tool = validate(Workload, {"tool": fields.get("tool", "pgbench")}, "workload.").tool
    for key in fields.keys() - SCHEMAS[tool].model_fields.keys():
        raise BadInput(f"workload.{key}: {tool} has no such key; its own are {', '.join(_own_keys(tool))}")
    return validate(SCHEMAS[tool], fields, "workload.").for_hosts(folder)


def _own_keys(tool: str) -> list[str]:
    return [key for key in SCHEMAS[tool].model_fields if key not in Workload.model_fields]


def expected_seconds(workload: Json) -> float:
    measured = workload["duration_s"] or workload["transactions"] * workload["clients"] / (
        workload["rate"] or GUESSED_TPS
    )
    return float(workload["warmup_s"] + measured)


def script_files(value: object) -> list[str]:
    """The files that a value of `script` names, none of which is looked at."""
    if str(value).lower() in shipped():
        return []
    return [script.file for script in validate(Pgbench, {"script": value}, "workload.").scripts() if script.file]


def nearest_script(name: str) -> str:
    return nearest(name[:200], [*BUILTINS, *shipped()])


def _checked(entry: object) -> Script:
    fields = lower_keys(entry, "workload.script") if isinstance(entry, dict) else _shorthand(str(entry))
    script = validate(Script, fields, "workload.script.")
    if sum(source is not None for source in (script.builtin, script.file, script.sql)) != 1:
        raise BadInput("workload.script: give one of builtin, file and sql for each script")
    return script


def _script(script: Script, folder: Path) -> Json:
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
