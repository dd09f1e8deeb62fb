"""How fast a server wrote WAL, by its log or by an observation."""

import bisect
import itertools
from dataclasses import dataclass


@dataclass(frozen=True)
class WalGrowth:
    """Each of the `stretches` has its seconds and its bytes. `source` names what they are known from."""

    stretches: list[tuple[float, float]]
    source: str

    @property
    def covered_s(self) -> float:
        return float(sum(seconds for seconds, _ in self.stretches))

    def within(self, seconds: float) -> list[float]:
        """The WAL of that many seconds before the end of each stretch. A shorter history gives its mean rate."""
        times = [0, *itertools.accumulate(length for length, _ in self.stretches)]
        totals = [0, *itertools.accumulate(size for _, size in self.stretches)]
        if times[-1] <= seconds:
            return [totals[-1] / times[-1] * seconds] if self.stretches else []

        def written_by(time: float) -> float:
            index = min(bisect.bisect_right(times, time), len(self.stretches)) - 1
            length, size = self.stretches[index]
            return float(totals[index] + (time - times[index]) * size / length)

        return [written_by(max(time, seconds)) - written_by(max(time, seconds) - seconds) for time in times[1:]]
