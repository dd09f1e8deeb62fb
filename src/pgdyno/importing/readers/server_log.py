"""Reads a server's log for its checkpoints: stderr with any prefix, syslog, csvlog, and JSON from any carrier."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, NotRequired, TypedDict

from pgdyno.errors import BadInput
from pgdyno.importing.readers.log_records import Record, records
from pgdyno.inputs.envelopes import Damaged
from pgdyno.inputs.source import Source
from pgdyno.results.checkpoint_log import HURRIED, Logged, event_of, looks_like_a_checkpoint
from pgdyno_agent.formats.log_times import Clock

MAX_CHECKPOINTS = 250_000
MAX_EVENTS = 4 * MAX_CHECKPOINTS
# A log with fewer in a block could pass the limit only after gigabytes.
DENSE = 100
VERSION = re.compile(r"starting PostgreSQL (\d{1,2})")
CHANGE = re.compile(r'parameter "+(max_wal_size|checkpoint_\w+)"+ changed to "+([\w.]{1,20})"')
POSITION = re.compile(r"(?i)lsn=([0-9A-F]{1,8})/([0-9A-F]{1,8})")
LINE_NUMBER = re.compile(r"\[(\d{1,12})-1\]")


class Change(TypedDict):
    name: str
    value: str


class Counted(TypedDict):
    """What pg_stat_checkpointer or pg_stat_bgwriter showed."""

    timed: int
    requested: int
    since: str | None


class LoggedHistory(TypedDict):
    """All of one server's logs, as they are stored. `hurried` has the time and the gap of each complaint of haste."""

    checkpoints: list[Logged]
    changes: list[Change]
    versions: tuple[float, float]
    exact_times: bool
    hurried: NotRequired[list[tuple[float | None, int]]]
    counted: NotRequired[Counted]
    zones: NotRequired[list[str]]
    server: NotRequired[str]
    unreadable: NotRequired[int]


class Origin(NamedTuple):
    """Who logged an event, and what orders it apart from its time."""

    server: str
    process: str
    line_number: int | None
    wal_position: int | None


@dataclass
class ServerLog:
    """`events` are in the file's order, each with its origin. `versions` are the oldest and newest that it allows."""

    events: list[Logged] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    versions: tuple[float, float] = (9.0, 99)
    exact_times: bool = True
    unreadable: int = 0
    origins: list[Origin] = field(default_factory=list)
    hurried: list[tuple[float | None, int]] = field(default_factory=list)
    servers: set[str] = field(default_factory=set)
    zones: set[str] = field(default_factory=set)
    is_cut: bool = False


def read_server_log(source: Source, server: str | None = None) -> ServerLog:
    """With `server`, the lines of others are left out. It is a carrier's name for one, or a checkpointer's process."""
    _refuse_a_flood(source)
    log = _read(source, records(source), server)
    if log.is_cut:  # A search of its lines may find more, as in a paste with parts left out.
        by_lines = _read(source, records(source, as_lines=True), server)
        by_lines.is_cut = True
        return by_lines if len(by_lines.events) > len(log.events) + 1 or not log.events else log
    return log


def _refuse_a_flood(source: Source) -> None:
    count = 0
    for number, block in enumerate(source.blocks(), 1):
        count += block.count(b"point complete:")
        if count > MAX_CHECKPOINTS:
            raise _too_many(source)
        if count < DENSE * number:
            return


def _too_many(source: Source) -> BadInput:
    return BadInput(f"{source.name} has more than the limit of {MAX_CHECKPOINTS:,} checkpoints")


def _read(source: Source, found: Iterable[Record], server: str | None) -> ServerLog:
    log, clock = ServerLog(), Clock()
    try:
        for record in found:
            if not server or server.lower() in (record.server.lower(), record.process):
                _take(log, record, clock)
            if len(log.events) + len(log.changes) + len(log.hurried) > MAX_EVENTS:
                raise _too_many(source)
    except Damaged:
        log.is_cut = True
    if sum("total_s" in event for event in log.events) > MAX_CHECKPOINTS:
        raise _too_many(source)
    log.exact_times, log.zones = clock.exact, clock.zones
    return log


def _take(log: ServerLog, record: Record, clock: Clock) -> None:
    prefix, message = record.prefix, record.message
    if event := event_of(None, message):
        log.events.append(event | {"time": clock.time_in(prefix)})
        log.versions = _narrowed(log.versions, event, message)
        number, position = LINE_NUMBER.search(prefix), POSITION.search(message)
        place = int(position[1], 16) << 32 | int(position[2], 16) if position else None
        log.origins.append(Origin(record.server, record.process, int(number[1]) if number else None, place))
    elif hurried := HURRIED.match(message):
        log.hurried.append((clock.time_in(prefix), int(hurried[1])))
    elif version := VERSION.match(message):
        log.versions = (int(version[1]), int(version[1]))
    elif change := CHANGE.match(message):
        log.changes.append({"name": change[1], "value": change[2]})
    elif looks_like_a_checkpoint(message):
        log.unreadable += 1
    if (event or hurried) and record.server:
        log.servers.add(record.server)


def distinct_complaints(hurried: Iterable[tuple[float | None, int]]) -> list[tuple[float | None, int]]:
    """Logs may overlap. Only its time shows that a complaint of haste is one that was seen already."""
    every = [(time, gap) for time, gap in hurried]
    return [*dict.fromkeys(each for each in every if each[0] is not None), *(each for each in every if each[0] is None)]


def is_newest_first(log: ServerLog) -> bool | None:
    """By its times, or else its lines' numbers, or else its WAL positions. None if nothing shows it."""
    for clues in (
        [event["time"] for event in log.events],
        [origin.line_number for origin in log.origins],
        [origin.wal_position for origin in log.origins],
    ):
        known = [clue for clue in clues if clue is not None]
        if falls := sum((later < earlier) - (later > earlier) for earlier, later in itertools.pairwise(known)):
            return falls > 0
    return None


def _narrowed(versions: tuple[float, float], event: Logged, message: str) -> tuple[float, float]:
    oldest, newest = versions
    if "transaction log file" in message:
        oldest, newest = (9.5, 9.6) if event["distance_bytes"] is not None else (9.0, 9.4)
    oldest = max(
        oldest, 18 if "SLRU" in message else 16 if "lsn=" in message.lower() else 10 if "WAL file" in message else 0
    )
    oldest = 19 if "cause" in event and "total_s" in event else oldest
    causes = event.get("cause", "").split()
    oldest, newest = max(oldest, 12 if "wal" in causes else 0), min(newest, 11 if "xlog" in causes else 99)
    return oldest, max(oldest, newest)
