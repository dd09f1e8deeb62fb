"""Cuts a log that `pgdyno capture` has marked down to what followed its dump."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...formats import dumps, log_files
from ...formats.server_log import CAPTURE_BEGAN, CAPTURE_ENDS, CAPTURE_TRIES, STATEMENT, Entry

# The first statement of every session of pg_dump and pg_dumpall.
DUMPING = "SELECT pg_catalog.set_config('search_path', '', false)"
OPENS = re.compile(r"\s*(begin|start\s+transaction)\b", re.IGNORECASE)
CLOSES = re.compile(r"(.*;)?\s*(commit|end|(rollback|abort)(?!\s+(\w+\s+)?to\b))\b", re.IGNORECASE | re.DOTALL)
LASTS = re.compile(r"\s*(set(?!\s+(local|transaction))|prepare|listen|create\s+temp\w*)\b", re.IGNORECASE)
BLOCK_BYTES = 1 << 20


def mark_in(files: Iterable[Path]) -> str | None:
    """That of the last capture's snapshot."""
    marks = []
    for file in files:
        with dumps.opened(file) as stream:
            while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
                log_files.check_packing(file, stream.fileno(), stream.tell())
                marks += re.findall(CAPTURE_BEGAN.encode() + rb" ([\d.]+)", block)
    return max(marks).decode() if marks else None


def after(mark: str, entries: Iterable[Entry]) -> Iterator[Entry]:
    """With the earlier parts of transactions that were open at the mark, and what their sessions had set."""
    stream = iter(entries)
    lasting: dict[str, list[Entry]] = {}
    pending: dict[str, list[Entry]] = {}
    ours: set[str] = set()
    for entry in stream:
        text = entry.message[found.end() :] if (found := STATEMENT.match(entry.message)) else ""
        if entry.message == f"{CAPTURE_TRIES} {mark}":
            ours.add(entry.session)
            earlier = (each for own in (lasting, pending) for session in own.keys() - ours for each in own[session])
            yield from (each._replace(time=entry.time) for each in earlier)
            break
        if entry.message.startswith("disconnection: "):
            lasting.pop(entry.session, None)
        if CLOSES.match(text) or entry.message.startswith("disconnection: "):
            pending.pop(entry.session, None)
        elif OPENS.match(text) or entry.session in pending:
            pending.setdefault(entry.session, []).append(entry)
        elif LASTS.match(text):
            lasting.setdefault(entry.session, []).append(entry)
    for entry in stream:
        if entry.message == f"{CAPTURE_ENDS} {mark}":
            return
        if DUMPING in entry.message or "pgdyno capture" in entry.message:
            ours.add(entry.session)
        if entry.session not in ours:
            yield entry
