"""Whether the second of two configurations is an improvement on the first, a regression, or the same."""

from dataclasses import dataclass

from pgdyno.advice import blind_spots, effects, gates
from pgdyno.advice.blocks import fit
from pgdyno.advice.oddities import shows_no_noise
from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Goal
from pgdyno.model.states import PairVerdict
from pgdyno.workloads.registry import METRICS


@dataclass(frozen=True)
class Pair:
    """`beside` has all the configurations that ran interleaved with these two, if they did."""

    condition: Condition
    first: Configuration
    second: Configuration
    beside: list[Configuration] | None = None


def effect_of(pair: Pair, wanted: Goal, comparisons: int) -> effects.Effect | None:
    metric = METRICS[wanted.objective]
    old, new = pair.first.values(metric.name), pair.second.values(metric.name)
    if not (old and new):
        return None
    effect = _effect(pair, metric, old, new, comparisons)
    return effect.without_interval() if effect and shows_no_noise(pair.second, pair.first, metric.name) else effect


def _effect(pair: Pair, metric: Metric, old: list[float], new: list[float], comparisons: int) -> effects.Effect | None:
    if pair.beside:
        model = fit([pair.first, *(each for each in pair.beside if each is not pair.first)], metric)
        is_there = model and pair.second.number in model.columns
        return model.effect(pair.second.number, pair.first.number, comparisons) if model and is_there else None
    scale = effects.Scale.of([*old, *new], old, metric.higher_is_better)
    return effects.unpaired(new, old, scale, comparisons) if scale else None


def verdict_on(pair: Pair, effect: effects.Effect | None, wanted: Goal) -> tuple[PairVerdict, list[str]]:
    troubles = [objection.reason for objection in gates.unreliability(pair.second, pair.first)]
    if troubles and not list(gates.unreliability(pair.first, pair.second)):
        return "regression", troubles
    metric = METRICS[wanted.objective]
    kept = [all(map(gates.kept_rate, each.measured)) for each in (pair.first, pair.second)]
    if metric.is_latency and not all(kept):
        return "regression" if kept[0] else "inconclusive", ["the rate was not kept, so latencies cannot be compared"]
    old, new = pair.first.values(metric.name), pair.second.values(metric.name)
    if old and new and not any(old) and not metric.higher_is_better:
        return ("regression", [f"{metric.name} was 0"]) if any(new) else ("same", troubles)
    if shows_no_noise(pair.second, pair.first, metric.name):
        return "inconclusive", [*troubles, gates.NO_NOISE]
    if not (old and new):
        unmeasured = pair.second if old else pair.first
        why = (unmeasured.failed and unmeasured.failed[0].error) or gates.why_unmeasured(
            metric.name, unmeasured.measured
        )
        return "inconclusive", [
            f"no trial of the {'second' if old else 'first'} measured {metric.name}{f': {why}' * bool(why)}"
        ]
    if not (effect and effect.interval_pct):
        return "inconclusive", [*troubles, f"an interval takes two trials of each that measured {metric.name}"]
    if blind := list(blind_spots.against_comparing(pair.second, pair.first, wanted)):
        return "inconclusive", [*troubles, *blind]
    low, high = effect.interval_pct
    if high < 0 and effect.gain_pct <= -wanted.min_gain_pct:
        return "regression", troubles
    if unjudged := [objection.reason for objection in gates.unjudged(pair.second, pair.first, wanted)]:
        return "inconclusive", [*troubles, *unjudged]
    if low > 0 and effect.gain_pct >= wanted.min_gain_pct:
        return "improvement", troubles
    if why := blind_spots.why_they_tie(pair.second, pair.first, wanted):
        return "inconclusive", [*troubles, why]
    return "same" if max(-low, high) < wanted.min_gain_pct else "inconclusive", troubles
