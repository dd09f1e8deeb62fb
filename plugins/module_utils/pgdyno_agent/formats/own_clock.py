"""The clock of a trial that takes turns. It starts with the first turn, and stands still while the trial rests."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Sequence


class OwnClock:
    def __init__(self, turns: Sequence[Sequence[float]]) -> None:
        """Each turn is its start and its end, in seconds since the epoch."""
        self._starts = [start for start, _ in turns]
        self._readings = list(itertools.accumulate((end - start for start, end in turns), initial=turns[0][0]))

    def at(self, moment: float) -> float:
        """Before the first turn and after the last, it runs as the host's clock does."""
        turn = max(0, bisect.bisect_right(self._starts, moment) - 1)
        reading = self._readings[turn] + (moment - self._starts[turn])
        return reading if turn == len(self._starts) - 1 else min(reading, self._readings[turn + 1])
