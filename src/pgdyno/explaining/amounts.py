"""What one transaction took of each thing, in each trial, and whether that moved between two configurations."""

import math
import statistics
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from pgdyno.advice.intervals import ALPHA, bonferroni_critical
from pgdyno.model.records import Trial
from pgdyno.model.setups import Work

Amounts = dict[str, float]


@dataclass(frozen=True)
class Side:
    """A configuration's measured trials, each with what its server did."""

    trials: list[tuple[Trial, Work]]

    def amounts(self, per_second: Callable[[Trial, Work], Amounts | None]) -> dict[Hashable, list[Amounts]]:
        """For one transaction, by block. A trial that did not collect the thing is left out."""
        found: dict[Hashable, list[Amounts]] = {}
        for trial, work in self.trials:
            if (amounts := per_second(trial, work)) is not None and (tps := trial.metrics.get("tps")):
                found.setdefault(trial.block, []).append({name: amount / tps for name, amount in amounts.items()})
        return found


@dataclass(frozen=True)
class Move:
    """`error` is None if there are too few repeats to tell."""

    name: str
    before: float
    after: float
    error: float | None
    freedom: int

    @property
    def difference(self) -> float:
        return self.after - self.before

    def interval(self, comparisons: int = 1, alpha: float = ALPHA) -> tuple[float, float] | None:
        if self.error is None:
            return None
        margin = float(bonferroni_critical(comparisons, self.freedom, alpha)) * self.error
        return self.difference - margin, self.difference + margin

    def is_shown(self, comparisons: int = 1, alpha: float = ALPHA) -> bool:
        ends = self.interval(comparisons, alpha)
        return bool(ends and (ends[0] > 0 or ends[1] < 0))


def moves(first: Side, second: Side, per_second: Callable[[Trial, Work], Amounts | None]) -> list[Move]:
    """Within a repeat, drift cancels. Unpaired runs share one block, and are taken in their order."""
    old, new = first.amounts(per_second), second.amounts(per_second)
    pairs = [pair for block in old.keys() & new.keys() for pair in zip(old[block], new[block], strict=False)]
    found = []
    for name in sorted({name for pair in pairs for amounts in pair for name in amounts}):
        before, after = ([pair[side].get(name, 0) for pair in pairs] for side in (0, 1))
        differences = [two - one for one, two in zip(before, after, strict=True)]
        error = statistics.stdev(differences) / math.sqrt(len(pairs)) if len(pairs) > 1 else None
        found.append(Move(name, statistics.fmean(before), statistics.fmean(after), error, len(pairs) - 1))
    return found
