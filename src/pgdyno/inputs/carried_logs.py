"""A statement log that a cloud, a container or syslog has carried, as the server would have written it to stderr.

As a program, it writes that for a replay.
"""

import contextlib
import itertools
import re
import sqlite3
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.inputs import envelopes
from pgdyno.inputs.envelopes import Entry
from pgdyno.inputs.source import Source, as_text, source_at
from pgdyno_agent.formats import dumps, server_log
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.log_times import DATED, SYSLOG, Clock

HEAD_BYTES, OPEN_ENTRIES = 256 << 10, 1000
# Docker's --timestamps, and a container runtime's own file.
STAMPED = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+) (?:std(?:out|err) [FP] )?")
CHUNK = re.compile(r"\[\d+(?:-(\d+))?\] ")
ROLE_KEYS, DATABASE_KEYS = ("user_name", "user", "username"), ("database_name", "dbname", "database")
PARTS = {"DETAIL": ("detail", "detail_log"), "STATEMENT": ("query", "statement")}


def _carrier(line: str) -> re.Match[str] | None:
    return next(filter(None, (each.match(line) for each in (*envelopes.CARRIERS, STAMPED))), None)


def is_carried(file: Path) -> bool:
    """Or packed or encoded in a way that hosts do not read."""
    try:
        dumps.text_head(file)
    except Refused:
        return bool(file.is_file() and source_at(file).head(HEAD_BYTES).strip())
    head = as_text(source_at(file).head(HEAD_BYTES))
    first = head.lstrip().partition("\n")[0]
    if first.startswith('{"timestamp"') and '"session_id"' in head and '"error_severity"' in first:
        return False
    return first.startswith("{") or bool(_carrier(first)) or envelopes.in_document(source_at(file), head) is not None


def _entries(source: Source) -> Iterator[Entry]:
    if (entries := envelopes.in_document(source, as_text(source.head(HEAD_BYTES)))) is not None:
        yield from entries
        return
    for line in (each.decode(errors="surrogateescape") for each in source.lines()):
        carrier = _carrier(line)
        text, before = (line[carrier.end() :], carrier[0]) if carrier else (line, "")
        text = STAMPED.sub("", text, count=1) if STAMPED.match(text) else text
        if text.startswith('{"'):
            yield from envelopes.in_line(text)
            continue
        process, time = re.search(r"\[(\d+)\]: $", before), DATED.search(before) or SYSLOG.search(before)
        if process and (chunk := CHUNK.match(text)):
            text = text[chunk.end() :].replace("#011", "\t").replace("#015", "\r")
            # syslog has a message in pieces of 900 bytes at most, and each further line as a piece that starts with a
            # tab.
            is_same_line = int(chunk[1] or 1) > 1 and not (text[:1] == "\t" or server_log.LINE.match(text))
            text = f"\0{text}" if is_same_line else text
        yield Entry(time[0] if time else "", "", text, process[1] if process else "")


def _in_time_order(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Some clouds list the newest first."""
    clock, first, last = Clock(), None, None
    with contextlib.closing(sqlite3.connect("")) as held:
        held.execute("CREATE TABLE entries (time, process, text)")
        for entry in entries:
            last = clock.time_in(entry.time) or last
            first = first or last
            held.execute(
                "INSERT INTO entries VALUES (?, ?, ?)",
                (entry.time, entry.process, _whole(entry).encode(errors="surrogateescape")),
            )
        order = "DESC" if first and last and last < first else ""
        for time, process, text in held.execute(f"SELECT * FROM entries ORDER BY rowid {order}"):
            yield Entry(time, "", text.decode(errors="surrogateescape"), process)


def _whole(entry: Entry) -> str:
    """With all that its fields say in its prefix, and each further line after a tab."""
    text, opening = entry.text.removesuffix("\n"), server_log.LINE.match(entry.text)
    if not opening or not (entry.time or entry.process):  # A further line, or a whole log in one entry.
        return text
    role, database = (envelopes.first_of(entry.fields, keys) for keys in (ROLE_KEYS, DATABASE_KEYS))
    added = ["" if DATED.search(opening[1]) else entry.time, entry.process and f"[{entry.process}]"]
    prefix = " ".join(filter(None, [*added, role and f"user={role}", database and f"db={database}"]))
    parts = [f"{name}:  {part}" for name, keys in PARTS.items() if (part := envelopes.first_of(entry.fields, keys))]
    return "\n".join(re.sub(r"\n\t?", "\n\t", f"{prefix} {each}".lstrip()) for each in (text, *parts))


def lines(entries: Iterable[Entry]) -> Iterator[str]:
    """A carrier may put another process's line between a statement and its parameters."""
    recent: deque[list[str]] = deque()
    latest: dict[str, list[str]] = {}
    for entry in entries:
        opening = server_log.LINE.match(entry.text)
        named = opening and server_log.PROCESS.search(DATED.sub("", opening[1]))
        process = entry.process or (next(filter(None, named.groups())) if named else "")
        if recent and (entry.text[:1] in "\t\0" or not (opening and opening[2] in server_log.OPENS_AN_ENTRY)):
            own = latest.get(process, recent[-1])
            own.append(entry.text[1:] if entry.text[:1] == "\0" else f"\n{entry.text}")
            continue
        latest[process] = latest[""] = [entry.text]
        recent.append(latest[""])
        if len(recent) > OPEN_ENTRIES:
            yield f"{''.join(recent.popleft())}\n"
    yield from (f"{''.join(each)}\n" for each in recent)


def peek(file: Path) -> str:
    with contextlib.suppress(envelopes.Damaged):
        return "".join(lines(_in_time_order(itertools.islice(_entries(source_at(file)), OPEN_ENTRIES))))[
            : 4 * HEAD_BYTES
        ]
    return ""


def write(files: list[Path], target: Path) -> None:
    def start(file: Path) -> float:
        return next((each.time for each in server_log.entries(peek(file).splitlines(keepends=True)) if each.time), 0)

    with target.open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as plain:
        for file in sorted(files, key=start):
            try:
                plain.writelines(lines(_in_time_order(_entries(source_at(file)))))
            except envelopes.Damaged:
                raise BadInput(f"{file} is damaged or cut short") from None


if __name__ == "__main__":
    _, edition, *names, output = sys.argv  # The edition only tells the cache that the files have changed.
    try:
        write(list(map(Path, names)), Path(output))
    except BadInput as error:
        sys.exit(f"workload.log: {error}")
