"""Reads the files of a statement log as one, in the order of their times, and refuses those that overlap."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TextIO

from . import dumps, server_log
from .errors import Refused
from .log_times import NO_ZONE, Clock, east_s
from .server_log import STATEMENT, UNREAD, Entry

MOST_PACKING, UNPACKED_ANYWAY = 200, 32 << 20
# Backends write a little out of order, and %t rounds to seconds.
OVERLAP_S, STEP_BACK_S = 1.0, 10.0


def in_order(files: Iterable[Path], clock: Clock) -> list[Path]:
    """By name, logrotate's newest file comes first."""

    def start(file: Path) -> float:
        return next((entry.time for entry in _entries_of(file, clock) if entry is not UNREAD), math.inf)

    return sorted((file for file in files if not file.name.startswith(".")), key=start)


def entries(files: Iterable[Path], progress: Callable[[float], None]) -> Iterator[Entry]:
    clock = Clock()
    ordered = in_order(files, clock)
    size, done = max(1, sum(file.stat().st_size for file in ordered)), 0
    latest, opening, earlier = -math.inf, None, None
    for file in ordered:
        for entry in _entries_of(file, clock, lambda read: progress((done + read) / size)):  # noqa: B023
            if STATEMENT.match(entry.message):
                if file is not earlier:
                    own = (int(entry.time), entry.message, entry.detail)
                    if earlier and (entry.time < latest - OVERLAP_S or (own == opening and entry.time <= latest)):
                        raise Refused(
                            f"{earlier.name} and {file.name} cover the same time, so statements would be played "
                            "twice. Keep the files of one server, in one of the formats stderr, csvlog and jsonlog"
                        )
                    opening, earlier = own, file
                elif entry.time < latest - STEP_BACK_S:
                    raise Refused(
                        f"the times in {file.name} go back by {latest - entry.time:,.0f} s. If files were joined, "
                        "give their directory instead"
                    )
                latest = max(latest, entry.time)
            yield entry
        done += file.stat().st_size
    if len(zones := sorted(clock.zones - {NO_ZONE})) > 1 and None in map(east_s, zones):
        raise Refused(f"its time zone changes between {' and '.join(zones)}, which tzdata here does not know")


def _entries_of(file: Path, clock: Clock, progress: Callable[[int], None] | None = None) -> Iterator[Entry]:
    with io.TextIOWrapper(dumps.opened(file), "utf-8", "surrogateescape", newline="\n") as lines:
        for number, entry in enumerate(server_log.entries(_limited(lines, file), clock)):
            if progress and not number % 10_000:
                progress(os.lseek(lines.fileno(), 0, os.SEEK_CUR))
            yield entry


def _limited(lines: TextIO, file: Path) -> Iterator[str]:
    """In a stderr log, an entry goes on in lines that start with a tab."""
    read, entry, longest = 0, 0, server_log.LONGEST_ENTRY
    is_packed = dumps.is_gzipped(file)
    while line := lines.readline(longest + 1):
        entry, read = len(line) + (entry if line[0] == "\t" else 0), read + len(line)
        if entry > longest:
            raise Refused(f"{file.name} has an entry that is longer than the limit of {longest >> 20} MB")
        if is_packed:
            check_packing(file, lines.fileno(), read)
        yield line


def check_packing(file: Path, descriptor: int, unpacked: int) -> None:
    if unpacked > UNPACKED_ANYWAY + MOST_PACKING * os.lseek(descriptor, 0, os.SEEK_CUR):
        raise Refused(f"{file.name} unpacks to more than the limit of {MOST_PACKING} times its size; unpack it")
