"""What keeps a change from being made, and what its maker should know first."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from ..formats.applied import PATCHED_SIGN, MeasuredOn
from ..formats.errors import Refused
from ..host import facts
from .live_server import ALTER_SYSTEM, Line, LiveServer, Row
from .rehearsal import Rehearsal

OWN_SETTINGS = """
SELECT coalesce(json_agg(json_build_array(lower(split_part(entry, '=', 1)), entry, CASE
    WHEN setrole = 0 AND setdatabase = 0 THEN 'ROLE ALL'
    WHEN setrole = 0 THEN format('DATABASE %I', datname)
    WHEN setdatabase = 0 THEN format('ROLE %I', pg_get_userbyid(setrole))
    ELSE format('ROLE %I IN DATABASE %I', pg_get_userbyid(setrole), datname) END)), '[]')
FROM pg_db_role_setting LEFT JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) entry"""
MEMORY_TOLERANCE = 0.2


def refuse_if_unsafe(server: LiveServer, names: Collection[str], rows: dict[str, Row], lines: list[Line]) -> None:
    """`names` are those that are to be set."""
    if Path(server.places["data"], "patroni.dynamic.json").exists():
        raise Refused("Patroni manages this server, and would overwrite its files: use the patroni export")
    by_alter_system = {line["name"] for line in lines if line["file"].endswith(ALTER_SYSTEM)}
    if overridden := [name for name in names if name in by_alter_system]:
        resets = " ".join(f"ALTER SYSTEM RESET {name};" for name in overridden)
        raise Refused(f"ALTER SYSTEM would override these settings. First run: {resets}")
    if fixed := [name for name in names if name in rows and rows[name]["source"] == "command line"]:
        raise Refused(f"the server's command line sets {', '.join(fixed)}, which overrides any file")


def without_effect(server: LiveServer, settings: dict[str, str], rows: dict[str, Row]) -> Iterator[str]:
    for name, entry, owner in server.ask(OWN_SETTINGS):
        if name in settings:
            yield f"A role's or database's own {entry} overrides {name}. To remove it: ALTER {owner} RESET {name};"
    if unknown := [
        name for name in settings if name not in rows and not any(key.endswith("_libraries") for key in settings)
    ]:
        yield f"No loaded extension has {', '.join(unknown)}, so that has no effect until one is loaded."


def unlike(server: LiveServer, measured: MeasuredOn, rows: dict[str, Row], rehearsal: Rehearsal) -> Iterator[str]:
    version, memory, cpus = server.places["version"], facts.memory()["MemTotal"], len(os.sched_getaffinity(0))
    if measured.get("version", version) != version:
        yield f"This server is PostgreSQL {version}, and the advice was measured on {measured['version']}."
    if abs(measured.get("memory_bytes", memory) / memory - 1) > MEMORY_TOLERANCE:
        yield (
            f"This host has {memory / 2**30:.1f} GB of memory, and the advice was measured with "
            f"{measured['memory_bytes'] / 2**30:.1f} GB."
        )
    if measured.get("cpus", cpus) != cpus:
        yield f"This host has {cpus} CPU cores, and the advice was measured with {measured['cpus']}."
    if measured.get("patched") and PATCHED_SIGN not in rows:
        yield "This server runs a stock engine, and the advice was measured on the patched one."
    others = [
        f"{name} = {value} (here {rows[name]['value']})"
        for name, value in measured.get("settings", {}).items()
        if name in rows and rehearsal.differs(name, value, rows[name])
    ]
    if others:
        yield f"The advice was measured with other settings than this server has, and they stay: {', '.join(others)}."
