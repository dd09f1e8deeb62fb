"""A log reduced as a lab host reduces it, in memory that does not grow with the log."""

import itertools
import math
from dataclasses import dataclass, field

from pgdyno.model.setups import Series
from pgdyno_agent.formats.pgbench_log import TransactionLog

MAX_POINTS = 3600


@dataclass
class Reduction(TransactionLog):
    """`seconds` is keyed by the epoch in steps of `step_s`, which doubles whenever there are too many points."""

    start_us: int = 0
    step_s: int = 1
    first_us: float = math.inf
    last_us: float = -math.inf
    clients: set[int] = field(default_factory=set)
    totals_after_sixth: dict[int, int] = field(default_factory=dict)  # By column.

    def add_interval(self, second: int, count: int, total: int, worst: int) -> None:
        self.add_to_series(second // self.step_s, count, total, worst)
        if len(self.seconds) > MAX_POINTS:
            self._coarsen(2 * self.step_s)

    def _coarsen(self, step_s: int) -> None:
        cells, old_step_s = self.seconds, self.step_s
        self.seconds, self.step_s = {}, step_s
        for point, cell in cells.items():
            self.add_interval(point * old_step_s, *cell)

    def add_to_column(self, column: int, total: int) -> None:
        self.totals_after_sixth[column] = self.totals_after_sixth.get(column, 0) + total

    def cover(self, first_us: float, last_us: float) -> None:
        self.first_us, self.last_us = min(self.first_us, first_us), max(self.last_us, last_us)

    def merge(self, other: "Reduction") -> None:
        if other.step_s > self.step_s:
            self._coarsen(other.step_s)
        for point, cell in other.seconds.items():
            self.add_interval(point * other.step_s, *cell)
        for column, total in other.totals_after_sixth.items():
            self.add_to_column(column, total)
        self.histogram.merge(other.histogram)
        self.cover(other.first_us, other.last_us)
        self.clients |= other.clients
        self.failed += other.failed
        self.skipped += other.skipped
        self.unreadable += other.unreadable

    def longest_silence_s(self) -> int:
        return max((b - a - 1 for a, b in itertools.pairwise(sorted(self.seconds))), default=0) * self.step_s

    def series(self, scale: float = 1) -> Series:
        """The steps that the log covers in full, or nearly. Second 0 is the log's start."""
        step_us = self.step_s * 1e6
        points = range(math.ceil(self.first_us / step_us - 0.05), math.floor(self.last_us / step_us + 0.05))
        if len(points) > 10 * MAX_POINTS:
            return {}
        cells = [self.seconds.get(point, [0, 0, 0]) for point in points]
        return {
            "second": [max(0, round((point * step_us - self.first_us) / 1e6)) for point in points],
            "tps": [round(count * scale / self.step_s, 3) for count, _, _ in cells],
            "mean_ms": [round(total / count / 1000, 3) if count else None for count, total, _ in cells],
            "max_ms": [worst / 1000 if count else None for count, _, worst in cells],
        }
