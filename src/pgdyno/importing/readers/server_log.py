"""Reads a server's log for its checkpoints: stderr with any prefix, syslog, csvlog, and JSON from any carrier."""

import re
from dataclasses import dataclass, field
from typing import TypedDict

from pgdyno.errors import BadInput
from pgdyno.importing.readers.log_records import messages
from pgdyno.importing.readers.log_times import Clock
from pgdyno.importing.readers.source import Source
from pgdyno.results.checkpoint_log import ENGLISH, Logged, event_of

MAX_EVENTS = 500_000
VERSION = re.compile(r"starting PostgreSQL (\d{1,2})")
CHANGE = re.compile(r'parameter "+(max_wal_size|checkpoint_\w+)"+ changed to "+([\w.]{1,20})"')


class Change(TypedDict):
    name: str
    value: str


class LoggedHistory(TypedDict):
    """All of one server's logs, as they are stored."""

    checkpoints: list[Logged]
    changes: list[Change]
    versions: tuple[float, float]
    exact_times: bool


@dataclass
class ServerLog:
    """`events` are in the file's order. `versions` are the oldest and newest that its wording allows."""

    events: list[Logged] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    versions: tuple[float, float] = (9.0, 99)
    exact_times: bool = True
    unreadable: int = 0


def read_server_log(source: Source) -> ServerLog:
    log, clock = ServerLog(), Clock()
    for prefix, message in messages(source):
        if event := event_of(None, message):
            log.events.append(event | {"time": clock.time_in(prefix)})
            log.versions = _narrowed(log.versions, event, message)
        elif version := VERSION.match(message):
            log.versions = (int(version[1]), int(version[1]))
        elif change := CHANGE.match(message):
            log.changes.append({"name": change[1], "value": change[2]})
        elif ENGLISH.match(message):
            log.unreadable += 1
        if len(log.events) + len(log.changes) > MAX_EVENTS:
            raise BadInput(f"{source.name} has more than the limit of {MAX_EVENTS // 2:,} checkpoints")
    log.exact_times = clock.exact
    return log


def _narrowed(versions: tuple[float, float], event: Logged, message: str) -> tuple[float, float]:
    oldest, newest = versions
    if "transaction log file" in message:
        oldest, newest = (9.5, 9.6) if event["distance_bytes"] is not None else (9.0, 9.4)
    oldest = max(
        oldest, 18 if "SLRU" in message else 16 if "lsn=" in message.lower() else 10 if "WAL file" in message else 0
    )
    causes = event.get("cause", "").split()
    oldest, newest = max(oldest, 12 if "wal" in causes else 0), min(newest, 11 if "xlog" in causes else 99)
    return oldest, max(oldest, newest)
