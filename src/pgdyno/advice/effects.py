"""How much better one configuration is than another.

The model is block + configuration + noise, on logarithms: effects are ratios, drift between repeats
cancels, and the configurations pool their variance.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from pgdyno.advice import intervals

Observation = tuple[Hashable, int, float]  # Block, configuration, value.
NOISIER_THAN_THE_REST = 0.01  # A p-value.
MOST_REPEATS_FORESEEN = 1000
FURTHER_REPEATS = (*range(12), 12, 15, 20, 25, 30, 40, 50, 70, 100, 150, 200, 300, 500, MOST_REPEATS_FORESEEN)


@dataclass(frozen=True)
class Scale:
    """Counts that can be 0 have no logarithm, and are measured as shares of a `reference` instead."""

    higher_is_better: bool
    reference: float | None = None

    @classmethod
    def of(cls, values: Sequence[float], baseline: Sequence[float], higher_is_better: bool) -> "Scale | None":
        if min(values) > 0:
            return cls(higher_is_better)
        return cls(higher_is_better, float(np.mean(baseline))) if np.mean(baseline) > 0 else None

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
        return None if self.margin is None else self._within(self.margin)

    def plain_interval_pct(self) -> tuple[float, float] | None:
        """For one comparison and one look: where overlooking a loss is worse than a false alarm."""
        return self._within(intervals.dunnett_critical(1, self.freedom) * self.error) if self.freedom else None

    def _within(self, margin: float) -> tuple[float, float]:
        low, high = sorted(self.scale.gain_pct(self.difference + side * margin) for side in (-1, 1))
        return low, high

    def repeats_to_settle(self, min_gain_pct: float) -> int | None:
        """The further repeats after which, at today's gain and noise, the interval would clear 0 or the minimum."""
        if self.margin is None:
            return max(1, intervals.USUAL_REPEATS - self.repeats)
        repeats = self.repeats + np.array(FURTHER_REPEATS)
        freedom = self.freedom * np.maximum(repeats - 1, 1) / max(self.repeats - 1, 1)
        widths = intervals.bonferroni_critical(self.comparisons, freedom, intervals.alpha_for(repeats)) / repeats**0.5
        for more, margin in zip(FURTHER_REPEATS, self.margin * widths / widths[0], strict=True):
            low, high = self._within(margin)
            if more and (low > 0 if self.gain_pct >= min_gain_pct else high < min_gain_pct):
                return more
        return None


class Blocked:
    """The fitted model. Only blocks that hold the baseline count, which keeps every pair comparable."""

    def __init__(self, observations: Sequence[Observation], baseline: int, scale: Scale) -> None:
        blocks = {block: None for block, configuration, _ in observations if configuration == baseline}
        rows = {block: number for number, block in enumerate(blocks)}
        used = [observation for observation in observations if observation[0] in rows]
        self.columns = {number: column for column, number in enumerate(sorted({each[1] for each in used}))}
        self.scale = scale
        row, column = np.array([(rows[block], self.columns[number]) for block, number, _ in used]).T
        values = scale.apply([value for _, _, value in used])

        # Least squares with the configurations swept out, since there can be thousands of them.
        self._counts, self._totals = np.zeros((2, len(self.columns), len(rows)))
        np.add.at(self._counts, (column, row), 1)
        np.add.at(self._totals, (column, row), values)
        self._sizes = self._counts.sum(axis=1)
        self._shares = self._counts / self._sizes[:, None]
        means = self._totals.sum(axis=1) / self._sizes
        information = np.diag(self._counts.sum(axis=0)) - self._counts.T @ self._shares
        self._inverse = np.linalg.inv(information + 1)  # Adding 1 pins down the blocks' common level.
        drifts = self._inverse @ np.bincount(row, values - means[column])
        self._levels = means - self._shares @ drifts
        self._squares = np.bincount(column, (values - self._levels[column] - drifts[row]) ** 2)
        self.freedom = len(values) - len(rows) - len(self.columns) + 1

    def effect(self, configuration: int, against: int, comparisons: int, alpha: float | None = None) -> Effect:
        """`comparisons` is the size of the family for which the interval holds."""
        new, old = self.columns[configuration], self.columns[against]
        repeats = int(min(self._sizes[new], self._sizes[old]))
        apart = self._shares[new] - self._shares[old]
        leverage = 1 / self._sizes[new] + 1 / self._sizes[old] + apart @ self._inverse @ apart
        noise = [(math.sqrt(self._squares.sum() / max(1, self.freedom) * leverage), self.freedom)]
        if self._is_noisier(new) or self._is_noisier(old):
            noise += self._own_noise(new, old)
        difference = float(self._levels[new] - self._levels[old])
        if not self.freedom or repeats < 2:
            return Effect(self.scale, difference, 0, 0, repeats, comparisons, None)
        alpha = alpha or float(intervals.alpha_for(repeats))
        margin, error, freedom = max((intervals.dunnett_critical(comparisons, f, alpha) * e, e, f) for e, f in noise)
        return Effect(self.scale, difference, error, freedom, repeats, comparisons, margin)

    def _is_noisier(self, column: int) -> bool:
        """Pooling would lend an erratic configuration the steadiness of the others."""
        own_freedom, count = self._sizes[column] - 1, len(self.columns)
        if count < 3 or not 0 < own_freedom < self.freedom:
            return False
        own = self._squares[column] * count / (count - 1)
        rest = max(self._squares.sum() - own, 1e-18) / (self.freedom - own_freedom)
        chance = special.fdtrc(own_freedom, self.freedom - own_freedom, own / own_freedom / rest)
        return bool(chance < NOISIER_THAN_THE_REST)

    def _own_noise(self, new: int, old: int) -> list[tuple[float, int]]:
        shared = (self._counts[new] > 0) & (self._counts[old] > 0)
        if shared.sum() < 2:
            return []
        differences = np.subtract(*(self._totals[c, shared] / self._counts[c, shared] for c in (new, old)))
        return [(float(differences.std(ddof=1) / math.sqrt(len(differences))), len(differences) - 1)]


def unpaired(new: Sequence[float], old: Sequence[float], scale: Scale, comparisons: int) -> Effect:
    """For trials that were not interleaved: Welch's interval, with Bonferroni's correction."""
    after, before = scale.apply(new), scale.apply(old)
    difference, repeats = float(after.mean() - before.mean()), min(len(new), len(old))
    if repeats < 2:
        return Effect(scale, difference, 0, 0, repeats, comparisons, None)
    parts = [(max(each.var(ddof=1), 1e-24) / len(each), len(each) - 1) for each in (after, before)]
    variance = sum(part for part, _ in parts)
    freedom = max(1, round(variance**2 / sum(part**2 / own for part, own in parts)))
    critical = float(intervals.bonferroni_critical(comparisons, freedom, intervals.alpha_for(repeats)))
    return Effect(scale, difference, variance**0.5, freedom, repeats, comparisons, critical * variance**0.5)
