"""What a change does to the metrics that were not its objective."""

import statistics
from dataclasses import dataclass

from pgdyno.advice import gates
from pgdyno.advice.blocks import fit
from pgdyno.advice.effects import Effect
from pgdyno.model.conditions import Configuration
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Goal
from pgdyno.workloads.registry import METRICS


@dataclass(frozen=True)
class SideEffect:
    metric: Metric
    before: float
    after: float
    effect: Effect
    is_cost: bool
    typical: tuple[float, float] = (0, 0)  # Before and after, in the average that the effect is of.


def side_effects(chosen: Configuration, configurations: list[Configuration], goal: Goal) -> list[SideEffect]:
    baseline, found = configurations[0], []
    rate_kept = all(map(gates.kept_rate, [*chosen.measured, *baseline.measured]))
    for name, metric in METRICS.items():
        if chosen.held_to and (metric.is_latency or name == "tps"):  # They ran at different rates.
            continue
        before, after = baseline.values(name), chosen.values(name)
        repeated = name == goal.objective or chosen.values(f"{name}_per_txn")
        if repeated or metric.is_detail or not (before and after) or (metric.is_latency > rate_kept):
            continue
        model = fit(configurations, metric)
        if model and chosen.number in model.columns:
            effect = model.effect(chosen.number, baseline.number, 1)
            interval = effect.plain_interval_pct()
            is_cost = interval is not None and interval[1] < 0 and effect.gain_pct <= -goal.min_gain_pct
            if is_cost or 0 not in before:  # Otherwise it is a percentage of next to nothing.
                typical = effect.scale.typical(before), effect.scale.typical(before, effect.difference)
                means = statistics.fmean(before), statistics.fmean(after)
                found.append(SideEffect(metric, *means, effect, is_cost, typical))
    return found
