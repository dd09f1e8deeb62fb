"""pgbench, with its built-in scripts, the shipped workloads, or a user's own."""

import functools
import os
import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, cast

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from pgdyno import paths
from pgdyno.errors import BadInput, NotOffered, nearest
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import (
    CommaList,
    File,
    Milliseconds,
    Schema,
    Scope,
    lower_keys,
    one_of,
    read_sql,
    validate,
)
from pgdyno.model.metrics import SCRIPT_NAME
from pgdyno.model.records import Json
from pgdyno.workloads.descriptor import MAX_SCRIPT_BYTES, Workload
from pgdyno_agent.formats.spec import ScriptSpec, WorkloadSpec

BUILTINS = ("tpcb-like", "simple-update", "select-only")
BYTES_PER_SCALE = 16 << 20
MAX_SCRIPTS = 128  # pgbench's own limit.


def _script_name(name: str) -> str:
    if not SCRIPT_NAME.fullmatch(name := name.strip().lower()):
        raise ValueError(f"use up to 60 letters, digits, '_' and '-', and no section's name; not {name[:70]!r}")
    return name


class Script(Schema):
    name: Annotated[str, AfterValidator(_script_name)] | None = None
    builtin: Annotated[str, one_of("built-in script", BUILTINS)] | None = None
    file: File | None = None
    sql: str | None = Field(None, max_length=MAX_SCRIPT_BYTES)
    weight: int = Field(1, ge=0, le=1_000_000)


def _scripts(value: object, info: ValidationInfo) -> list[Script]:
    entries = value if isinstance(value, list) else [value]
    return [_checked(entry, (info.context or [None])[0]) for entry in entries[: MAX_SCRIPTS + 1]]


class Pgbench(Workload):
    data_keys = ("scale", "partitions")

    #: A built-in script, a file, `{sql: ...}`, a shipped workload, or a list with weights: `[select-only@9, {name: own,
    #: file: own.sql, weight: 1}]`. Default: `tpcb-like`.
    script: Annotated[list[Script], BeforeValidator(_scripts), CommaList] = [Script(builtin="tpcb-like")]
    scale: int = Field(10, ge=1, le=1_000_000)  #: Keep it at or above the number of clients.
    partitions: int = Field(0, ge=0, le=10_000)  #: Of the accounts table.
    clients: int = Field(1, ge=1, le=10_000)  #: Connections.
    threads: int | None = Field(None, ge=1, le=10_000)  #: Default: half of the CPUs.
    #: Or `extended`, or `prepared`.
    protocol: Annotated[str, one_of("protocol", ("simple", "extended", "prepared"))] = "simple"
    transactions: int | None = Field(None, ge=1, lt=2**31)  #: For each client, in place of `duration`.
    rate: float | None = Field(None, gt=0)  #: Transactions a second. Latency then counts from the scheduled start.
    latency_limit: Milliseconds | None = None  #: With `rate`, skips transactions that are already this late.
    max_tries: int | None = Field(None, ge=1)  #: After serialization failures or deadlocks.

    @staticmethod
    def table_bytes(data: Mapping[str, int]) -> int:
        return data["scale"] * BYTES_PER_SCALE

    @staticmethod
    def on_own_database(workload: WorkloadSpec, given: Container[str]) -> WorkloadSpec:
        """`scale` is then only a variable for the scripts."""
        if "script" not in given:
            raise BadInput("name your own scripts, since pgbench's need its own tables", "workload.script")
        if "partitions" in given:
            raise BadInput("that shapes pgbench's own tables, which `database` replaces", "workload.partitions")
        unused = {"partitions"} | ({"scale"} if "scale" not in given else set())
        return cast(WorkloadSpec, {key: value for key, value in workload.items() if key not in unused})

    def for_hosts(self) -> Json:
        if (self.duration is None) == (self.transactions is None):
            raise BadInput("give either workload.duration or workload.transactions", "workload")
        scripts = list(map(_script, self.script))
        if len(scripts) > MAX_SCRIPTS or not any(script["weight"] for script in scripts):
            raise BadInput(f"give from 1 to {MAX_SCRIPTS} scripts, not all of weight 0", "workload.script")
        for script, name in zip(scripts, _names(self.script), strict=False):
            script["name"] = name
        resolved = super().for_hosts()
        del resolved["script"], resolved["latency_limit"]
        return {**resolved, "scripts": scripts, "latency_limit_ms": self.latency_limit}


@functools.cache
def shipped() -> dict[str, Json]:
    """The workloads in benchmarks/workloads, which `script` can name. Each is a set of defaults."""
    files = sorted((paths.benchmarks() / "workloads").glob("*.yml"))
    return {file.stem: yaml_text.parse(file.read_bytes()) for file in files}


def _no_such(name: str) -> str:
    meant = nearest(Path(name).name[:200], [*BUILTINS, *shipped()])
    return f"{name[:200]!r} is neither a file nor a known script; the nearest valid one is {meant}"


def _checked(entry: object, scope: Scope | None) -> Script:
    fields = lower_keys(entry, "workload.script") if isinstance(entry, dict) else _shorthand(str(entry))
    try:
        script = validate(Script, fields, "workload.script.", scope)
    except NotOffered as error:
        raise NotOffered(f"{_no_such(str(fields['file']))}. {error.problem}", "workload.script", entry) from None
    if sum(source is not None for source in (script.builtin, script.file, script.sql)) != 1:
        raise BadInput("give one of builtin, file and sql for each script", "workload.script")
    return script


def _names(scripts: list[Script]) -> list[str]:
    """One that the user did not name goes by its file. A lone one then needs no figures apart from the trial's."""
    chosen = [script.name for script in scripts if script.name]
    for name in {name for name in chosen if chosen.count(name) > 1}:
        raise BadInput(f"two scripts have the name {name}", "workload.script")
    names: list[str] = []
    for number, script in enumerate(scripts if chosen or len(scripts) > 1 else (), 1):
        usual = script.builtin or re.sub(r"[^\w-]+", "_", Path(script.file or "").stem.lower(), flags=re.ASCII)
        is_free = SCRIPT_NAME.fullmatch(usual) and usual not in (*chosen, *names)
        names.append(script.name or (usual if is_free else f"script-{number}"))
    return names


def _script(script: Script) -> ScriptSpec:
    if script.builtin:
        return {"builtin": script.builtin, "weight": script.weight}
    sql = _read_sql(script.file) if script.file else script.sql or ""
    if not sql.strip():
        raise BadInput(f"{script.file or 'sql'} is empty", "workload.script")
    return {"sql": sql, "weight": script.weight}


def _shorthand(text: str) -> Json:
    """pgbench's own notation: a built-in script's name or a file, with an optional @weight."""
    name, at, weight = (part.strip() for part in text.rpartition("@"))
    if not (name and at and weight.isdecimal()):
        name, weight = text, "1"
    return {"builtin" if name.lower() in BUILTINS else "file": name, "weight": weight}


def _read_sql(path: Path) -> str:
    if not os.path.exists(path):
        raise BadInput(_no_such(str(path)), "workload.script")
    return read_sql(path, "workload.script", MAX_SCRIPT_BYTES)
