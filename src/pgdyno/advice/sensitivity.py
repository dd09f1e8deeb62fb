"""How noisy stored trials were, and how small a gain can be shown through that much noise."""

import math
import statistics

import scipy

from pgdyno.advice import intervals
from pgdyno.advice.blocks import Blocked, fit
from pgdyno.model.conditions import Condition
from pgdyno.model.metrics import Metric

POWER = 0.8


def deviation_of(conditions: list[Condition], metric: Metric) -> float | None:
    """Of the logarithm of one trial's figure, beside the others of its repeat, over all these conditions."""
    squares, freedom = 0.0, 0
    for condition in conditions:
        model, values = fit(condition.configurations, metric), condition.configurations[0].values(metric.name)
        if not isinstance(model, Blocked) or model.scale.reference is not None:
            continue
        if model.freedom:
            squares, freedom = squares + model.freedom * model.deviation**2, freedom + model.freedom
        elif len(values) > 1 and condition.configurations[0].setup.get("timing") != "turns":
            squares += (len(values) - 1) * statistics.variance(map(math.log, values))
            freedom += len(values) - 1
    return math.sqrt(squares / freedom) if freedom > 1 else None


def smallest_gain_pct(deviation: float, metric: Metric, configurations: int, repeats: int) -> float:
    """The gain whose interval clears 0 in four experiments of five."""
    freedom = (configurations - 1) * (repeats - 1)
    critical = intervals.dunnett_critical(configurations - 1, freedom, float(intervals.alpha_for(repeats)))
    difference = min(50, (critical + scipy.special.stdtrit(freedom, POWER)) * deviation * math.sqrt(2 / repeats))
    return float(100 * math.expm1(difference) if metric.higher_is_better else -100 * math.expm1(-difference))
