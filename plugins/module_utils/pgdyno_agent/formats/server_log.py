"""Reads the entries of a server's log, from stderr with any prefix, csvlog or jsonlog."""

from __future__ import annotations

import csv
import functools
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Optional

from .errors import Refused
from .log_times import DATED, EPOCH, Clock

LINE = re.compile(
    r"(.{0,400}?)\b(LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG|DETAIL|STATEMENT|HINT|CONTEXT|QUERY|LOCATION|BACKTRACE)"
    r":  (?:[0-9A-Z]{5}: )?"
)
OPENS_AN_ENTRY = ("LOG", "ERROR", "FATAL", "PANIC", "WARNING", "NOTICE", "INFO", "DEBUG")
# A further line of a statement, behind the prefix of syslog, the journal or Docker, or without its tab.
CARRIED = re.compile(
    r"\s+\S|.*(?:\t|#011|\[\d+-\d+\] |\d\]:  |\| \s)|[(),]"
    r"|(?:select|from|where|and|or|set|values|(?:left |inner )?join|(?:order|group) by|limit|returning)(?:\s|$)",
    re.IGNORECASE,
)
TIME = re.compile(f"{DATED.pattern}|{EPOCH.pattern}")
SESSION = re.compile(r"\b[0-9a-f]{8}\.[0-9a-f]{1,8}\b")
PROCESS = re.compile(r"\[(\d+)\]|\b(?:pid|p|process)[=:] ?(\d+)|(?:^|\s)(\d+)(?=[\s:]|$)")
NAME = r"([^\s,:;/|\[\](){}<>]+)"
DATABASE = (re.compile(rf"\b(?:db|database|dbname|d)={NAME}"), re.compile(rf"\w@{NAME}"))
ROLE = (re.compile(rf"\b(?:user|usr|u)={NAME}"), re.compile(rf"([\w.$-]+)@{NAME}"))
CSV_START = re.compile(r'\d{4}-\d\d-\d\d [\d:.]+ [^\s,]+,("[^"]*")?,("[^"]*")?,\d+,')
OPENS_SQL = r"\s*(?:[(/-]|(?i:select|insert|update|delete|with|merge|call|set|begin|commit)\b)"
# A client may give a prepared statement any name, even one with a colon and a space.
STATEMENT = re.compile(
    r"(?:duration: ([\d.]+) ms  )?(?:statement: |execute (fetch from )?(.{0,130}?): "
    rf"""(?={OPENS_SQL}|(?![^\n'"$]{{0,63}}?: {OPENS_SQL})))"""
)
PARAMETER = re.compile(r"\$\d+ = (?:NULL|'([^']*(?:''[^']*)*)')")
LONGEST_ENTRY = 16 << 20
# A capture logs the first with each snapshot that it tries, and the others with the mark of the one that it keeps.
CAPTURE_TRIES, CAPTURE_BEGAN, CAPTURE_ENDS = (f"pgdyno capture {word}" for word in ("tries", "began at", "ends"))
NO_STATEMENTS = (
    "it has no statement that can be read. The server needs log_statement = all or log_min_duration_statement = 0, "
    "lc_messages in English, and for stderr %m and %p in log_line_prefix"
)
CONTINUED_ELSEHOW = (
    "a statement continues on a line that does not start with the server's tab, as it does once syslog, the journal, "
    "Docker or an editor has handled the log. Use the file that the server wrote, or csvlog or jsonlog"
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


# Stands for a line that belongs to no entry with a time and a session.
UNREAD = Entry(0, "", None, None, "", "", "", "")


@functools.lru_cache(4096)
def _origin(rest: str) -> tuple[str, str | None, str | None]:
    session, process = SESSION.search(rest), PROCESS.search(rest)
    name = session[0] if session else next(filter(None, process.groups())) if process else ""
    database, role = (named.search(rest) or bare.search(rest) for named, bare in (DATABASE, ROLE))
    return name, database and database[1], role and role[1]


def _from_stderr(lines: Iterable[str], clock: Clock) -> Iterator[Entry]:
    """The server starts each further line of a message with a tab, and writes an entry's parts in one piece."""
    head: tuple[float, str, str | None, str | None, str] | None = None
    parts: dict[str, list[str]] = {}
    growing: list[str] = []
    for line in itertools.chain(lines, ["0000000000.000 LOG:  "]):
        if line[:1] == "\t":
            growing.append(line[1:])
        elif not (found := LINE.match(line)):
            if growing and ("STATEMENT" in parts or STATEMENT.match(parts[""][0])) and CARRIED.match(line):
                raise Refused(CONTINUED_ELSEHOW)
            if line.strip():
                growing = []
                yield UNREAD
        elif found[2] not in OPENS_AN_ENTRY:
            growing = parts[found[2]] = [line[found.end() :]]
            parts.setdefault("", [""])
        else:
            if head:
                yield Entry(*head, *(_joined(parts.get(name)) for name in ("", "DETAIL", "STATEMENT")))
            elif parts and STATEMENT.match(parts[""][0]):
                yield UNREAD
            prefix, growing = found[1], [line[found.end() :]]
            head, parts = None, {"": growing}
            if (time := clock.time_in(prefix)) is not None:
                session, database, role = _origin(TIME.sub(" ", prefix))
                head = (time, session, database, role, found[2]) if session else None


def _joined(lines: list[str] | None) -> str:
    return "".join(lines).removesuffix("\n").removesuffix("\r") if lines else ""


def _from_csv(lines: Iterable[str], clock: Clock) -> Iterator[Entry]:
    csv.field_size_limit(LONGEST_ENTRY)
    try:
        for row in filter(any, csv.reader(lines)):
            if len(row) > 19 and (time := clock.time_in(row[0][:60])) is not None:
                yield Entry(time, row[5], row[2] or None, row[1] or None, row[11], row[13], row[14], row[19])
            else:
                yield UNREAD
    except csv.Error as error:
        raise Refused(f"it is not a csvlog that can be read: {error}") from None


def _from_json(lines: Iterable[str], clock: Clock) -> Iterator[Entry]:
    for line in filter(str.strip, lines):
        try:
            row = json.loads(line)
            time = clock.time_in(row["timestamp"][:60])
            texts = (str(row.get(key, "")) for key in ("error_severity", "message", "detail", "statement"))
            yield Entry(time, row["session_id"], row.get("dbname"), row.get("user"), *texts) if time else UNREAD
        except (ValueError, KeyError, TypeError, RecursionError):
            yield UNREAD


def entries(lines: Iterable[str], clock: Clock | None = None) -> Iterator[Entry]:
    """The format is that of the first line that is clearly one. A log may begin in the middle of an entry."""
    stream = iter(lines)
    for line in stream:
        line = line.removeprefix("\ufeff")
        read = _from_json if line.startswith('{"timestamp"') else _from_csv if CSV_START.match(line) else None
        if reader := read or (_from_stderr if line[:1] != "\t" and LINE.match(line) else None):
            yield from reader(itertools.chain([line], stream), clock or Clock())
        elif line[:1] != "\t" and line.strip():
            yield UNREAD


def of_file(file: Path) -> Iterator[Entry]:
    """For the log of one of the lab's own servers, in which other programs may have written lines too."""
    with file.open(encoding="utf-8", errors="replace") as lines:
        yield from _from_stderr((line for line in lines if EPOCH.match(line)), Clock())


def parameters(detail: str) -> list[str | None]:
    if not detail.startswith(("parameters: ", "Parameters: ")):
        return []
    return [None if each[1] is None else each[1].replace("''", "'") for each in PARAMETER.finditer(detail)]
