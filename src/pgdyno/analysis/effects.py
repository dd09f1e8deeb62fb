"""How each configuration differs from the baseline, with intervals that allow for how many are compared.

The model is block + configuration + noise, on logarithms: effects are ratios, drift between repeats
cancels, and all configurations pool their variance. The intervals are Dunnett's.
"""

import functools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

CONFIDENCE = 0.95
Observation = tuple[Hashable, int, float]  # Block, configuration, value.


@dataclass(frozen=True)
class Effect:
    """Percent change from the baseline. Without a repeat there is no interval."""

    change_pct: float
    interval_pct: tuple[float, float] | None
    repeats: int


@functools.cache
def dunnett_critical(comparisons: int, degrees_of_freedom: int) -> float:
    """The two-sided critical value for many comparisons with one control, by numerical integration."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(48)
    quantiles, spread_weights = np.polynomial.legendre.leggauss(400)
    spreads = np.sqrt(special.chdtri(degrees_of_freedom, (quantiles + 1) / 2) / degrees_of_freedom)

    def coverage(critical: float) -> float:
        reach = math.sqrt(2) * critical * spreads[:, None]
        inside = (special.ndtr(nodes + reach) - special.ndtr(nodes - reach)) ** comparisons
        return float(spread_weights @ inside @ weights / (2 * weights.sum()))

    return float(optimize.brentq(lambda critical: coverage(critical) - CONFIDENCE, 0.5, 1000))


def compare(observations: Sequence[Observation], baseline: int) -> dict[int, Effect]:
    """Only blocks that hold the baseline count, and a configuration that is in none of them has no effect."""
    blocks = {block: None for block, configuration, _ in observations if configuration == baseline}
    others = sorted({c for block, c, _ in observations if block in blocks} - {baseline})
    if not others:
        return {}
    rows, columns = (
        {block: n for n, block in enumerate(blocks)},
        {c: n for n, c in enumerate([baseline, *others])},
    )
    used = [(rows[block], columns[c], value) for block, c, value in observations if block in rows]
    row, column, values = (np.array(part) for part in zip(*used, strict=True))
    # Counts that can be 0 have no logarithm, and are compared as differences from the baseline's mean.
    logarithmic, baseline_mean = values.min() > 0, values[column == 0].mean()
    if not logarithmic and baseline_mean == 0:
        return {}
    estimates, errors, freedom = _fit(row, column, np.log(values) if logarithmic else values / baseline_mean)

    def percent(difference: float) -> float:
        return float(100 * (math.expm1(min(difference, 50)) if logarithmic else difference))

    effects = {}
    for position, configuration in enumerate(others):
        interval = None
        if freedom > 0:
            margin = dunnett_critical(len(others), freedom) * errors[position]
            interval = percent(estimates[position] - margin), percent(estimates[position] + margin)
        effects[configuration] = Effect(percent(estimates[position]), interval, int((column == position + 1).sum()))
    return effects


def _fit(row: np.ndarray, column: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Least squares with the blocks swept out. Returns effects on column 0, their errors, and the freedom."""
    counts = np.zeros((row.max() + 1, column.max() + 1))
    np.add.at(counts, (row, column), 1)
    block_sizes = counts.sum(axis=1)
    centred = values - (np.bincount(row, values) / block_sizes)[row]
    information = np.diag(counts.sum(axis=0)) - counts.T @ (counts / block_sizes[:, None])
    covariance = np.linalg.inv(information[1:, 1:])
    totals = np.bincount(column, centred)[1:]
    estimates = covariance @ totals
    freedom = len(values) - len(block_sizes) - len(estimates)
    variance = max(0, centred @ centred - estimates @ totals) / max(1, freedom)
    return estimates, np.sqrt(variance * np.diag(covariance)), freedom


def prediction_bounds(values: Sequence[float]) -> tuple[float, float] | None:
    """Bounds that one more trial would keep, each with 95% confidence."""
    if len(values) < 2:
        return None
    logarithmic = min(values) > 0
    scaled = np.log(values) if logarithmic else np.array(values)
    reach = special.stdtrit(len(values) - 1, CONFIDENCE) * scaled.std(ddof=1) * math.sqrt(1 + 1 / len(values))
    low, high = scaled.mean() - reach, scaled.mean() + reach
    return (math.exp(low), math.exp(min(high, 700))) if logarithmic else (float(low), float(high))
