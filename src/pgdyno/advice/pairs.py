"""Whether the second of two configurations is an improvement on the first, a regression, or the same."""

from dataclasses import dataclass

from pgdyno.advice import blind_spots, effects, gates
from pgdyno.advice.blind_spots import kept_rate
from pgdyno.advice.blocks import fit
from pgdyno.advice.oddities import shows_no_noise
from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Goal, PairVerdict
from pgdyno.workloads.registry import METRICS


@dataclass(frozen=True)
class Pair:
    """`beside` has all the configurations that ran interleaved with these two, if they did."""

    condition: Condition
    first: Configuration
    second: Configuration
    beside: list[Configuration] | None = None


@dataclass(frozen=True)
class Judged:
    """`typical` is before and after, in the average that the effect is of."""

    metric: Metric
    effect: effects.Effect
    typical: tuple[float, float]
    verdict: PairVerdict

    def __str__(self) -> str:
        before, after = map(self.metric.format, self.typical)
        return f"{self.metric.title} is {self.metric.change(self.effect.gain_pct)} ({after} against {before})"


def judge(pair: Pair, metric: Metric, least_pct: float, comparisons: int, one_look: bool = False) -> Judged | None:
    """Any pair on any metric. None if a side lacks it."""
    old, new = pair.first.values(metric.name), pair.second.values(metric.name)
    if not (effect := old and new and _effect(pair, metric, old, new, 1 if one_look else comparisons)):
        return None
    if one_look:
        effect = effect.at_one_look(comparisons)
    elif shows_no_noise(pair.second, pair.first, metric.name):
        effect = effect.without_interval()
    return judged(metric, effect, old, least_pct)


def judged(metric: Metric, effect: effects.Effect, before: list[float], least_pct: float) -> Judged:
    typical = effect.scale.typical(before), effect.scale.typical(before, effect.difference)
    return Judged(metric, effect, typical, effect.verdict(least_pct))


def _effect(pair: Pair, metric: Metric, old: list[float], new: list[float], comparisons: int) -> effects.Effect | None:
    if pair.beside:
        model = fit([pair.first, *(each for each in pair.beside if each is not pair.first)], metric)
        is_there = model and pair.second.number in model.columns
        return model.effect(pair.second.number, pair.first.number, comparisons) if model and is_there else None
    scale = effects.Scale.of([*old, *new], old, metric.higher_is_better)
    return effects.unpaired(new, old, scale, comparisons) if scale else None


def verdict_on(pair: Pair, found: Judged | None, wanted: Goal) -> tuple[PairVerdict, list[str]]:
    """On the objective, with all that its trials cannot vouch for."""
    troubles = [objection.reason for objection in gates.unreliability(pair.second, pair.first)]
    if troubles and not list(gates.unreliability(pair.first, pair.second)):
        return "regression", troubles
    metric = METRICS[wanted.objective]
    kept = [all(map(kept_rate, each.measured)) for each in (pair.first, pair.second)]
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
    if not (found and found.effect.interval_pct):
        return "inconclusive", [*troubles, f"an interval takes two trials of each that measured {metric.name}"]
    if blind := [each.reason for each in blind_spots.against_comparing(pair.second, pair.first, wanted)]:
        return "inconclusive", [*troubles, *blind]
    if found.verdict == "regression":
        return "regression", troubles
    if unjudged := [objection.reason for objection in gates.unjudged(pair.second, pair.first, wanted)]:
        return "inconclusive", [*troubles, *unjudged]
    if found.verdict == "improvement":
        return "improvement", troubles
    if why := blind_spots.why_they_tie(pair.second, pair.first, wanted):
        return "inconclusive", [*troubles, why]
    return found.verdict, troubles
