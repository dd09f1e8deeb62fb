"""How much better one configuration is than another, and how surely."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgdyno.advice import intervals
from pgdyno.model.records import PairVerdict

MOST_REPEATS_FORESEEN = 1000
SPARE_ERRORS = 0.84  # Enough four times in five.
FURTHER_REPEATS = (*range(12), 12, 15, 20, 25, 30, 40, 50, 70, 100, 150, 200, 300, 500, MOST_REPEATS_FORESEEN)


@dataclass(frozen=True)
class Scale:
    """Counts that can be 0 have no logarithm, and are measured as shares of a `reference` instead.

    That is the baseline's mean. `from_zero` says that this was 0, so the shares are no percentages to show.
    """

    higher_is_better: bool
    reference: float | None = None
    from_zero: bool = False

    @classmethod
    def of(cls, values: Sequence[float], baseline: Sequence[float], higher_is_better: bool) -> "Scale | None":
        if min(values) > 0:
            return cls(higher_is_better)
        if np.mean(baseline) > 0:
            return cls(higher_is_better, float(np.mean(baseline)))
        return (
            cls(higher_is_better, float(np.mean(values)), from_zero=True) if higher_is_better and any(values) else None
        )

    @property
    def average(self) -> str:
        return "geometric mean" if self.reference is None else "mean"

    def typical(self, values: Sequence[float], difference: float = 0) -> float:
        """The average that gains are worked out from, moved by the `difference` of an effect."""
        level = float(self.apply(values).mean()) + difference
        return math.exp(min(level, 700)) if self.reference is None else max(0.0, round(level * self.reference, 9))

    def apply(self, values: Sequence[float]) -> np.ndarray:
        return np.log(values) if self.reference is None else np.array(values) / self.reference

    def gain_pct(self, difference: float) -> float:
        change = math.expm1(min(difference, 50)) if self.reference is None else difference
        return float(100 * change if self.higher_is_better else -100 * change) + 0.0


@dataclass(frozen=True)
class Effect:
    """A gain is positive when the metric got better, whichever way that is. Without freedom there is no interval."""

    scale: Scale
    difference: float
    error: float
    freedom: int
    repeats: int
    comparisons: int
    margin: float | None

    @property
    def gain_pct(self) -> float:
        return self.scale.gain_pct(self.difference)

    @property
    def interval_pct(self) -> tuple[float, float] | None:
        return None if self.margin is None else self.within(self.margin)

    def verdict(self, least_pct: float) -> PairVerdict:
        """The one test of better and worse. A difference needs both statistical significance and size."""
        low, high = self.interval_pct or (-math.inf, math.inf)
        if high < 0 and self.gain_pct <= -least_pct:
            return "regression"
        if low > 0 and self.gain_pct >= least_pct:
            return "improvement"
        return "same" if max(-low, high) < least_pct else "inconclusive"

    def at_one_look(self, comparisons: int) -> "Effect":
        """With no allowance for looking again: where overlooking a loss is worse than a false alarm."""
        critical = float(intervals.bonferroni_critical(comparisons, self.freedom, intervals.ALPHA))
        return replace(self, margin=critical * self.error) if self.freedom else self

    def within(self, margin: float) -> tuple[float, float]:
        low, high = sorted(self.scale.gain_pct(self.difference + side * margin) for side in (-1, 1))
        return low, high

    def without_interval(self) -> "Effect":
        return replace(self, error=0, freedom=0, margin=None)

    def repeats_to_settle(self, min_gain_pct: float) -> int | None:
        """The further repeats after which, at today's gain and noise, the interval would clear 0 or the minimum.

        It has to clear that with room to spare, or the next repeats would miss it every other time.
        """
        if self.margin is None:
            return max(1, intervals.USUAL_REPEATS - self.repeats)
        repeats = self.repeats + np.array(FURTHER_REPEATS)
        freedom = self.freedom * np.maximum(repeats - 1, 1) / max(self.repeats - 1, 1)
        widths = intervals.bonferroni_critical(self.comparisons, freedom, intervals.alpha_for(repeats)) / repeats**0.5
        spare = SPARE_ERRORS * self.error * np.sqrt(self.repeats / repeats)
        for more, margin in zip(FURTHER_REPEATS, self.margin * widths / widths[0] + spare, strict=True):
            low, high = self.within(margin)
            if more and (low > 0 if self.gain_pct >= min_gain_pct else high < min_gain_pct):
                return more
        return None


def welch(after: np.ndarray, before: np.ndarray) -> tuple[float, int]:
    """The error of the difference between two independent means, and its degrees of freedom."""
    parts = [(max(each.var(ddof=1), 1e-24) / len(each), len(each) - 1) for each in (after, before)]
    variance = sum(part for part, _ in parts)
    return math.sqrt(variance), max(1, round(variance**2 / sum(part**2 / own for part, own in parts)))


def unpaired(new: Sequence[float], old: Sequence[float], scale: Scale, comparisons: int) -> Effect:
    """For trials that were not interleaved: Welch's interval, with Bonferroni's correction."""
    after, before = scale.apply(new), scale.apply(old)
    difference, repeats = float(after.mean() - before.mean()), min(len(new), len(old))
    if repeats < 2:
        return Effect(scale, difference, 0, 0, repeats, comparisons, None)
    error, freedom = welch(after, before)
    critical = float(intervals.bonferroni_critical(comparisons, freedom, intervals.alpha_for(repeats)))
    return Effect(scale, difference, error, freedom, repeats, comparisons, critical * error)
