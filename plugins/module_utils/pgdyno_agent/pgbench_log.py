"""Reduces pgbench's per-transaction logs to a histogram and a per-second series.

A line is: client, transaction, latency in microseconds (or why there is none), script, and the second
and microsecond when it ended. Any further columns are not needed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from .files import Json
from .histogram import Histogram

FAILURES = (b"failed", b"serialization", b"deadlock")
DISTINCT_LATENCIES_HELD = 100_000


@dataclass
class TransactionLog:
    """Seconds count from `start_us`. Transactions that ended earlier are warm-up: in the series only."""

    start_us: int
    histogram: Histogram = field(default_factory=Histogram)
    seconds: dict[int, list[int]] = field(default_factory=dict)  # Count, total latency, worst latency.
    failed: int = 0
    skipped: int = 0
    unreadable: int = 0

    def read(self, lines: Iterable[bytes]) -> None:
        latencies: Counter[int] = Counter()
        start_us = self.start_us
        for line in lines:
            fields = line.split()
            try:
                second = (int(fields[4]) * 1_000_000 + int(fields[5]) - start_us) // 1_000_000
            except (IndexError, ValueError):
                self.unreadable += bool(fields)
                continue
            if not fields[2].isdigit():
                self._count_unfinished(fields[2], measured=second >= 0)
                continue
            latency = int(fields[2])
            self.add_to_series(second, latency)
            if second >= 0:
                latencies[latency] += 1
                if len(latencies) > DISTINCT_LATENCIES_HELD:
                    self.histogram.add(latencies)
                    latencies.clear()
        self.histogram.add(latencies)

    def add_to_series(self, second: int, latency: int) -> None:
        cell = self.seconds.get(second) or self.seconds.setdefault(second, [0, 0, 0])
        cell[0] += 1
        cell[1] += latency
        if latency > cell[2]:
            cell[2] = latency

    def _count_unfinished(self, reason: bytes, measured: bool) -> None:
        if reason == b"skipped":
            self.skipped += measured
        elif reason in FAILURES:
            self.failed += measured
        else:
            self.unreadable += 1

    def to_json(self) -> Json:
        return {
            "histogram": self.histogram.to_json(),
            "seconds": [[second, *cell] for second, cell in sorted(self.seconds.items())],
            "failed": self.failed,
            "skipped": self.skipped,
            "unreadable": self.unreadable,
        }
