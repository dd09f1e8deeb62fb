"""Reduces pgbench's per-transaction logs to a histogram and a per-second series.

A line is: client, transaction, latency in microseconds (or why there is none), script, and the second
and microsecond when it ended. Any further columns are not needed. The patched pgbench can write a line for many:
`histogram`, the script, the second and microsecond when their interval began, and each latency with its count.
"""

from __future__ import annotations

import math
import operator
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, islice

from .bundle import ScriptLog, Transactions
from .histogram import Histogram
from .own_clock import OwnClock

FAILURES = (b"failed", b"serialization", b"deadlock", b"other")
HISTOGRAM = b"histogram "
LINES_AT_ONCE = 50_000
OUTCOME = re.compile(rb"\n\d+ \d+ (\w+) \d+ \d+ \d")
OUTCOME_AND_SCRIPT = re.compile(rb"\n\d+ \d+ (\w+ \d+) \d+ \d")
END = re.compile(rb"\d+ \d+ \w+ \d+ (\d+) (\d+)")
# A rest lasts over 10 ms, so no quicker transaction can have waited through one.
SLOW = re.compile(rb"(\n\d+ \d+ )(\d{5,})( \d+ (\d+) (\d+))")


def counted_outcomes(line: bytes) -> Counter[bytes]:
    """Of a histogram's line. Raises ValueError for one that was cut short."""
    return Counter({latency: int(times) for latency, times in (pair.split(b":") for pair in line.split()[4:])})


@dataclass
class TransactionLog:
    """Seconds count from `start_us`. Transactions that ended earlier are warm-up: in the series only.

    A paired trial's log is read by its own `clock`, and its load goes on a little past the measured `length_s`.
    `scripts` has a log for each script that is to have its own, by its number.
    """

    start_us: int
    histogram: Histogram = field(default_factory=Histogram)
    seconds: dict[int, list[int]] = field(default_factory=dict)  # Count, total latency, worst latency.
    failed: int = 0
    skipped: int = 0
    unreadable: int = 0
    clock: OwnClock | None = None
    length_s: float = math.inf
    scripts: dict[int, TransactionLog] = field(default_factory=dict)

    def read(self, lines: Iterable[bytes]) -> None:
        """One thread's lines. pgbench 15 and later time them by a monotonic clock, so they are in order."""
        stream, pattern = iter(lines), OUTCOME_AND_SCRIPT if self.scripts else OUTCOME
        while batch := list(islice(stream, LINES_AT_ONCE)):
            for second, parts in groupby(self._by_second(self._without_rests(batch)), operator.itemgetter(0)):
                own = list(chain.from_iterable(part for _, part in parts))
                outcomes = [] if second is None else pattern.findall(b"".join([b"\n", *own]))
                self.unreadable += len(own) - own.count(b"\n") - len(outcomes)
                (self._add_by_script if self.scripts else self._add)(second or 0, Counter(outcomes))

    def without_histograms(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Adds the histograms, and passes on the other lines, which are failed and skipped transactions."""
        for line in lines:
            if not (line.startswith(HISTOGRAM) and line.endswith(b"\n")):
                yield line
                continue
            _, script, second, microsecond, _ = line.split(maxsplit=4)
            own = {b"%s %s" % (latency, script): times for latency, times in counted_outcomes(line).items()}
            self._add_by_script((int(second) * 1_000_000 + int(microsecond) - self.start_us) // 1_000_000, Counter(own))

    def _add_by_script(self, second: int, pairs: Counter[bytes]) -> None:
        together: Counter[bytes] = Counter()
        apart: dict[int, Counter[bytes]] = {}
        for pair, times in pairs.items():
            outcome, script = pair.split()
            together[outcome] += times
            apart.setdefault(int(script), Counter())[outcome] = times
        self._add(second, together)
        for number in apart.keys() & self.scripts.keys() if 0 <= second < self.length_s else ():
            self.scripts[number]._add(0, apart[number])

    def by_script(self, names: Sequence[str]) -> dict[str, ScriptLog]:
        return {
            names[number]: {"histogram": log.histogram.to_json(), "failed": log.failed, "skipped": log.skipped}
            for number, log in self.scripts.items()
        }

    def _without_rests(self, lines: list[bytes]) -> list[bytes]:
        if not (clock := self.clock):
            return lines

        def shorten(line: re.Match[bytes]) -> bytes:
            ended = int(line[4]) + int(line[5]) / 1e6
            at_work = clock.at(ended) - clock.at(ended - int(line[2]) / 1e6)
            return b"%s%d%s" % (line[1], round(at_work * 1e6), line[3])

        return SLOW.sub(shorten, b"".join([b"\n", *lines]))[1:].splitlines(keepends=True)

    def _by_second(self, lines: list[bytes]) -> Iterator[tuple[int | None, list[bytes]]]:
        """Halves them until a part lies within one second. Reading every line's time would take three times as long."""
        second, half = self._second_of(lines[0]), len(lines) // 2
        if not half or (second is not None and second == self._second_of(lines[-1])):
            yield second, lines
        else:
            yield from self._by_second(lines[:half])
            yield from self._by_second(lines[half:])

    def _second_of(self, line: bytes) -> int | None:
        if not (ended := END.match(line)):
            return None
        moment_us = int(ended[1]) * 1_000_000 + int(ended[2])
        if self.clock:
            moment_us = round(self.clock.at(moment_us / 1e6) * 1e6)
        return (moment_us - self.start_us) // 1_000_000

    def _add(self, second: int, outcomes: Counter[bytes]) -> None:
        latencies: Counter[int] = Counter()
        is_measured = 0 <= second < self.length_s
        for outcome, times in outcomes.items():
            if outcome.isdigit():
                latencies[int(outcome)] += times
            elif outcome == b"skipped":
                self.skipped += times * is_measured
            elif outcome in FAILURES:
                self.failed += times * is_measured
            else:
                self.unreadable += times
        if latencies:
            total = sum(map(operator.mul, latencies, latencies.values()))
            self.add_to_series(second, sum(latencies.values()), total, max(latencies))
        if is_measured:
            self.histogram.add(latencies)

    def add_to_series(self, second: int, count: int, total: int, worst: int) -> None:
        cell = self.seconds.setdefault(second, [0, 0, 0])
        cell[:] = cell[0] + count, cell[1] + total, max(cell[2], worst)

    def to_json(self) -> Transactions:
        return {
            "histogram": self.histogram.to_json(),
            "seconds": [
                (second, count, total, worst) for second, (count, total, worst) in sorted(self.seconds.items())
            ],
            "failed": self.failed,
            "skipped": self.skipped,
            "unreadable": self.unreadable,
        }
