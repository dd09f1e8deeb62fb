"""Reads the entries of a server's log that a replay needs, from stderr with any prefix, csvlog or jsonlog."""

from __future__ import annotations

import calendar
import contextlib
import csv
import functools
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Optional

from .errors import Refused

LINE = re.compile(
    r"(.{0,400}?)\b(LOG|ERROR|FATAL|DETAIL|STATEMENT|HINT|CONTEXT|WARNING|NOTICE|QUERY|LOCATION):  (?:[0-9A-Z]{5}: )?"
)
TIME = re.compile(
    r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)(\.\d+)?(?: ?([A-Z]{2,5}\b|[-+]\d\d(?::?\d\d)?\b))?|(\d{10}\.\d{3})"
)
SESSION = re.compile(r"\b[0-9a-f]{8}\.[0-9a-f]{1,8}\b")
PROCESS = re.compile(r"\[(\d+)\]|\b(?:pid|p|process)[=:] ?(\d+)|(?:^|\s)(\d+)(?=[\s:]|$)")
DATABASE = re.compile(r"\b(?:db|database|dbname|d)=([^\s,:\]]+)|\w@([^\s,:\[\]]+)")
ROLE = re.compile(r"\b(?:user|usr|u)=([^\s,:\[\]]+)|([\w.$-]+)@[^\s,:\[\]]")
CSV_START = re.compile(r'\d{4}-\d\d-\d\d [\d:.]+ [^\s,]+,("[^"]*")?,("[^"]*")?,\d+,')
STATEMENT = re.compile(r"(?:duration: ([\d.]+) ms  )?(?:statement|execute (fetch from )?([^:]*)): ")
PARAMETER = re.compile(r"\$\d+ = (?:NULL|'([^']*(?:''[^']*)*)')")
LONGEST_ENTRY = 16 << 20
NO_STATEMENTS = (
    "it has no statement that can be read. The server needs log_statement = all or log_min_duration_statement = 0, "
    "lc_messages in English, and for stderr %m and %p in log_line_prefix"
)


class Entry(NamedTuple):
    """`detail` and `statement` are those that came with it."""

    time: float
    session: str
    database: Optional[str]  # noqa: UP045
    role: Optional[str]  # noqa: UP045
    severity: str
    message: str
    detail: str
    statement: str


@functools.lru_cache(64)
def _whole_seconds(stamp: str, zone: str | None) -> int:
    """Only differences count, so a zone's name matters only where summer time begins or ends."""
    seconds = calendar.timegm((*map(int, re.split(r"\D", stamp)), 0, 0, 0))
    if zone and zone[0] in "+-":
        digits = zone[1:].replace(":", "").ljust(4, "0")
        return seconds - int(f"{zone[0]}1") * (int(digits[:2]) * 3600 + int(digits[2:]) * 60)
    return seconds - 3600 * bool(zone and re.fullmatch(r"[A-Z]{1,2}DT|[CEWM]EST|BST", zone))


def _time(found: re.Match[str]) -> float:
    return float(found[4]) if found[4] else _whole_seconds(found[1], found[3]) + float(found[2] or 0)


@functools.lru_cache(4096)
def _origin(rest: str) -> tuple[str, str | None, str | None]:
    session, process, database = SESSION.search(rest), PROCESS.search(rest), DATABASE.search(rest)
    name = session[0] if session else next(filter(None, process.groups())) if process else ""
    role = ROLE.search(rest)
    return name, database and (database[1] or database[2]), role and (role[1] or role[2])


def _from_stderr(lines: Iterable[str]) -> Iterator[Entry]:
    """The server starts each further line of a message with a tab, and writes an entry's parts in one piece."""
    head: tuple[float, str, str | None, str | None, str] | None = None
    parts: dict[str, list[str]] = {}
    growing: list[str] = []
    for line in itertools.chain(lines, ["0000000000.000 LOG:  "]):
        if line[:1] == "\t":
            growing.append(line[1:])
            continue
        growing = []
        if not (found := LINE.match(line)):
            continue
        prefix, severity = found.groups()
        growing.append(line[found.end() :])
        if severity not in ("LOG", "ERROR", "FATAL", "WARNING", "NOTICE"):
            parts[severity] = growing
            continue
        if head:
            texts = (_joined(parts.get(name)) for name in ("", "DETAIL", "STATEMENT"))
            yield Entry(*head, *texts)
        head, parts = None, {"": growing}
        if time := TIME.search(prefix):
            session, database, role = _origin(prefix[: time.start()] + " " + TIME.sub(" ", prefix[time.end() :]))
            head = (_time(time), session, database, role, severity) if session else None


def _joined(lines: list[str] | None) -> str:
    return "".join(lines).removesuffix("\n").removesuffix("\r") if lines else ""


def _from_csv(lines: Iterable[str]) -> Iterator[Entry]:
    csv.field_size_limit(LONGEST_ENTRY)
    try:
        for row in csv.reader(lines):
            if len(row) > 19 and (time := TIME.match(row[0])):
                yield Entry(_time(time), row[5], row[2] or None, row[1] or None, row[11], row[13], row[14], row[19])
    except csv.Error as error:
        raise Refused(f"it is not a csvlog that can be read: {error}") from None


def _from_json(lines: Iterable[str]) -> Iterator[Entry]:
    for line in lines:
        with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
            row = json.loads(line)
            if time := TIME.match(row["timestamp"]):
                texts = (row.get(key, "") for key in ("error_severity", "message", "detail", "statement"))
                yield Entry(_time(time), row["session_id"], row.get("dbname"), row.get("user"), *texts)


def entries(lines: Iterable[str]) -> Iterator[Entry]:
    """The format is that of the first line that is clearly one. A log may begin in the middle of an entry."""
    stream = iter(lines)
    for line in stream:
        line = line.removeprefix("\ufeff")
        read = _from_json if line.startswith('{"timestamp"') else _from_csv if CSV_START.match(line) else None
        if reader := read or (_from_stderr if line[:1] != "\t" and LINE.match(line) else None):
            return reader(itertools.chain([line], stream))
    return iter(())


def parameters(detail: str) -> list[str | None]:
    if not detail.startswith(("parameters: ", "Parameters: ")):
        return []
    return [None if each[1] is None else each[1].replace("''", "'") for each in PARAMETER.finditer(detail)]
