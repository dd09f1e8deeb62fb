"""How wide an interval has to be, over many comparisons and repeated looks, and so how small a gain can show."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike

from pgdyno.model.metrics import Metric

ALPHA = 0.05
USUAL_REPEATS = 5
ALPHA_AT_USUAL_REPEATS = 0.028
POWER = 0.8


def alpha_for(repeats: ArrayLike) -> np.ndarray:
    """The part of the 5% that a look at this many repeats may spend.

    Nothing records how often somebody has looked, so every number of repeats counts as a look. Most is spent
    at the usual five. The shape is calibrated by the simulations in tests/advice/test_simulations.py.
    """
    share = np.asarray(repeats) / USUAL_REPEATS
    return np.asarray(ALPHA_AT_USUAL_REPEATS * np.minimum(share**1.5, share**-2))


def bonferroni_critical(comparisons: int, freedom: ArrayLike, alpha: ArrayLike) -> np.ndarray:
    return np.asarray(-scipy.special.stdtrit(freedom, np.asarray(alpha) / (2 * comparisons)))


@functools.cache
def _quadrature() -> tuple[np.ndarray, ...]:
    return (*np.polynomial.hermite_e.hermegauss(32), *np.polynomial.legendre.leggauss(200))


@functools.cache
def dunnett_critical(comparisons: int, freedom: int, alpha: float = ALPHA) -> float:
    """The two-sided critical value for many comparisons with one control, by numerical integration."""
    alone, ceiling = (float(bonferroni_critical(count, freedom, alpha)) for count in (1, comparisons))
    if comparisons == 1:
        return alone
    nodes, weights, quantiles, spread_weights = _quadrature()
    spreads = np.sqrt(scipy.special.chdtri(freedom, (quantiles + 1) / 2) / freedom)

    def excess_coverage(critical: float) -> float:
        reach = math.sqrt(2) * critical * spreads[:, None]
        inside = (scipy.special.ndtr(nodes + reach) - scipy.special.ndtr(nodes - reach)) ** comparisons
        return float(spread_weights @ inside @ weights / (2 * weights.sum())) - (1 - alpha)

    if excess_coverage(alone) < 0 < excess_coverage(ceiling):
        return float(scipy.optimize.brentq(excess_coverage, alone, ceiling, xtol=1e-4))
    return ceiling  # So far out in the tail that the integration cannot tell them apart.


def _around_the_average(values: Sequence[float], confidence: float, deviations: float) -> tuple[float, float]:
    """The average is geometric, unless a value is 0."""
    scaled = np.log(values) if min(values) > 0 else np.array(values)
    reach = scipy.special.stdtrit(len(values) - 1, confidence) * scaled.std(ddof=1) * deviations
    low, high = float(scaled.mean() - reach), float(scaled.mean() + reach)
    return (math.exp(low), math.exp(min(high, 700))) if min(values) > 0 else (low, high)


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """A plain 95% interval for their own average."""
    if len(values) < 2:
        return None
    low, high = _around_the_average(values, 1 - ALPHA / 2, math.sqrt(1 / len(values)))
    return max(0, low), high


def prediction_bounds(values: Sequence[float]) -> tuple[float, float] | None:
    """Bounds that one more trial would keep, each with 95% confidence."""
    if len(values) < 2:
        return None
    if min(values) == max(values):
        return values[0], values[0]
    return _around_the_average(values, 1 - ALPHA, math.sqrt(1 + 1 / len(values)))


def smallest_gain_pct(deviation: float, metric: Metric, configurations: int, repeats: int) -> float:
    """The gain whose interval clears 0 in four experiments of five."""
    freedom = (configurations - 1) * (repeats - 1)
    critical = dunnett_critical(configurations - 1, freedom, float(alpha_for(repeats)))
    difference = min(50, (critical + scipy.special.stdtrit(freedom, POWER)) * deviation * math.sqrt(2 / repeats))
    return float(100 * math.expm1(difference) if metric.higher_is_better else -100 * math.expm1(-difference))
