"""Latencies of any number of transactions in bounded memory.

A bucket is at most 1/128 of its value wide, so its middle is within 0.4% of anything in it. The
count, mean, deviation and the ten worst are exact. Latencies are whole microseconds.
"""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from .bundle import StoredHistogram, Transactions

SIGNIFICANT_BITS = 8
WORST_KEPT = 10
PERCENTILES = {"p50_ms": 50, "p90_ms": 90, "p99_ms": 99, "p999_ms": 99.9}
SCRIPT_METRICS = (
    "tps",
    "transactions",
    "failed",
    "skipped",
    "mean_ms",
    "p50_ms",
    "p90_ms",
    "p99_ms",
    "p999_ms",
    "max_ms",
)


def _spare_bits(value: int) -> int:
    return max(0, value.bit_length() - SIGNIFICANT_BITS)


@dataclass
class Histogram:
    buckets: Counter[int] = field(default_factory=Counter)  # By lowest value.
    worst: list[int] = field(default_factory=list)
    count: int = 0
    total: int = 0
    total_of_squares: int = 0

    def add(self, occurrences: Mapping[int, int]) -> None:
        for value, times in occurrences.items():
            spare = _spare_bits(value)
            self.buckets[value >> spare << spare] += times
            self.count += times
            self.total += value * times
            self.total_of_squares += value * value * times
        highest = heapq.nlargest(WORST_KEPT, occurrences)
        candidates = [value for value in highest for _ in range(min(occurrences[value], WORST_KEPT))]
        self.worst = heapq.nlargest(WORST_KEPT, self.worst + candidates)

    def merge(self, other: Histogram) -> None:
        self.buckets.update(other.buckets)
        self.worst = heapq.nlargest(WORST_KEPT, self.worst + other.worst)
        self.count += other.count
        self.total += other.total
        self.total_of_squares += other.total_of_squares

    def mean(self) -> float:
        return self.total / self.count

    def deviation(self) -> float:
        return math.sqrt(max(0, self.count * self.total_of_squares - self.total**2)) / self.count

    def percentile(self, percent: float) -> float:
        """The smallest latency that this share of the transactions did not exceed."""
        rank = max(1, math.ceil(Fraction(str(percent)) * self.count / 100))
        if self.count - rank < len(self.worst):
            return self.worst[self.count - rank]
        for lowest in sorted(self.buckets):
            rank -= self.buckets[lowest]
            if rank <= 0:
                break
        return min(lowest + ((1 << _spare_bits(lowest)) - 1) / 2, self.worst[-1])

    def metrics(self) -> dict[str, float]:
        """An aggregate log fills no buckets, and so has no percentiles."""
        if not self.count:
            return {}
        microseconds = {"mean_ms": self.mean(), "stddev_ms": self.deviation()}
        if self.buckets:
            microseconds |= {name: self.percentile(percent) for name, percent in PERCENTILES.items()}
            microseconds |= {"tenth_worst_ms": self.worst[-1]} if self.count >= WORST_KEPT else {}
        return {name: value / 1000 for name, value in {**microseconds, "max_ms": self.worst[0]}.items()}

    def to_json(self) -> StoredHistogram:
        return StoredHistogram(
            buckets=sorted(self.buckets.items()),
            worst=self.worst,
            count=self.count,
            total=self.total,
            total_of_squares=self.total_of_squares,
        )

    @classmethod
    def from_json(cls, stored: StoredHistogram) -> Histogram:
        buckets = Counter(dict(stored["buckets"]))
        return cls(buckets, stored["worst"], stored["count"], stored["total"], stored["total_of_squares"])


def script_figures(log: Transactions, seconds: float) -> dict[str, float]:
    figures = {}
    for script, own in log.get("scripts", {}).items():
        histogram = Histogram.from_json(own["histogram"])
        counts = {"tps": histogram.count / seconds, "transactions": histogram.count}
        found = {**counts, "failed": own["failed"], "skipped": own["skipped"], **histogram.metrics()}
        figures.update({f"{script}.{name}": found[name] for name in SCRIPT_METRICS if name in found})
    return figures
