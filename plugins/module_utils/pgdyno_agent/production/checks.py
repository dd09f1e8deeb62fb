"""What keeps a change from being made, such as a limit under what is in use, and what to know first."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TypedDict

from ..formats import conf
from ..formats.applied import PATCHED_SIGN, MeasuredOn
from ..formats.errors import Refused
from ..host import facts
from .live_server import ALTER_SYSTEM, Line, LiveServer, Row
from .rehearsal import Rehearsal

# A background worker's type is whatever its extension calls it, so the server's own types are left out.
USE = """
SELECT json_build_object(
    'sessions', count(*) FILTER (WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()),
    'workers', count(*) FILTER (WHERE backend_type !~ '^(client backend|autovacuum .*|background writer|checkpointer'
        '|wal ?(writer|sender|receiver|summarizer)|startup|archiver'
        '|(parallel|io|slotsync|logical replication.*) worker)$'),
    'senders', (SELECT count(*) FROM pg_stat_replication)
        + (SELECT count(*) FROM pg_replication_slots WHERE NOT active),
    'slots', (SELECT count(*) FROM pg_replication_slots),
    'logical_slots', (SELECT count(*) FROM pg_replication_slots WHERE slot_type = 'logical'),
    'origins', (SELECT count(*) FROM pg_replication_origin),
    'subscriptions', (SELECT count(*) FROM pg_subscription WHERE subenabled),
    'prepared', (SELECT count(*) FROM pg_prepared_xacts))
FROM pg_stat_activity"""
RESERVED = ("superuser_reserved_connections", "reserved_connections")
WORKER_POOL = re.compile(r"\w+\.max_background_(workers|task_executors)")
SUBSCRIBERS, ORIGINS = "max_logical_replication_workers", "max_active_replication_origins"
OWN_SETTINGS = """
SELECT coalesce(json_agg(json_build_array(lower(split_part(entry, '=', 1)), entry, CASE
    WHEN setrole = 0 AND setdatabase = 0 THEN 'ROLE ALL'
    WHEN setrole = 0 THEN format('DATABASE %I', datname)
    WHEN setdatabase = 0 THEN format('ROLE %I', pg_get_userbyid(setrole))
    ELSE format('ROLE %I IN DATABASE %I', pg_get_userbyid(setrole), datname) END)), '[]')
FROM pg_db_role_setting LEFT JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) entry"""
MEMORY_TOLERANCE = 0.2


class Use(TypedDict):
    sessions: int
    workers: int
    senders: int
    slots: int
    logical_slots: int
    origins: int
    subscriptions: int
    prepared: int


def refuse_too_low(server: LiveServer, rows: dict[str, Row], filed: dict[str, str], changed: dict[str, str]) -> None:
    """`changed` has the values that a restart would bring in, as pg_settings would have them."""
    use: Use = server.ask(USE)
    now = {name: row["setting"] or "" for name, row in rows.items()}
    then = {**filed, **now, **changed}
    if _room(then) < min(_room(now), use["sessions"]):
        raise Refused(
            f"max_connections = {then['max_connections']} would admit {_room(then)} ordinary sessions, and "
            f"{use['sessions']} are connected now. Give it a higher value, as `pgdyno configure --connections` does"
        )
    for name, least, users in _minimums(use, then, rows):
        if name in changed and int(changed[name]) < min(least, int(now[name])):
            raise Refused(f"{name} = {changed[name]} is too low: the server needs {least} for its {users}")
    level = changed.get("wal_level", "logical")
    if (level != "logical" and use["logical_slots"]) or (level == "minimal" and use["senders"]):
        raise Refused(f"wal_level = {level} is too low for the server's replication slots and standbys")
    if server.places["standby"] and conf.boolean(changed.get("hot_standby", "on")) is False:
        raise Refused("hot_standby = off would have this standby refuse every connection")


def _room(values: dict[str, str]) -> int:
    return int(values["max_connections"]) - sum(int(values.get(name, 0)) for name in RESERVED)


def _minimums(use: Use, then: dict[str, str], rows: dict[str, Row]) -> Iterator[tuple[str, int, str]]:
    pools = [int(value) for name, value in then.items() if WORKER_POOL.fullmatch(name) and value.isdecimal()]
    if use["subscriptions"] or int(then[SUBSCRIBERS]) > int(rows[SUBSCRIBERS]["default"] or 0):
        pools.append(int(then[SUBSCRIBERS]))
    yield "max_worker_processes", use["workers"] + sum(pools), "extensions' and logical replication's workers"
    yield SUBSCRIBERS, use["subscriptions"], "subscriptions"
    yield "max_wal_senders", use["senders"], "standbys, subscribers and backups"
    yield "max_replication_slots", use["slots"], "replication slots"
    yield ORIGINS if ORIGINS in rows else "max_replication_slots", use["origins"], "replication origins"
    yield "max_prepared_transactions", use["prepared"], "prepared transactions"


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
