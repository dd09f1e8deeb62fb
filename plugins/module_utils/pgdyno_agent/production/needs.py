"""Refuses a limit that is lowered under what the server's sessions, replication and extensions use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypedDict

from ..formats import conf
from ..formats.errors import Refused
from .live_server import LiveServer, Row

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
