"""Each configuration against the baseline: its effect, and what speaks against it."""

import statistics
from dataclasses import dataclass

from pgdyno.advice import gates, safety
from pgdyno.advice.blind_spots import Objection
from pgdyno.advice.blocks import Model
from pgdyno.advice.effects import Effect, Scale
from pgdyno.model.conditions import Configuration
from pgdyno.model.factors import Factors, describe_factors
from pgdyno.model.records import Goal, PairVerdict


@dataclass(frozen=True)
class Row:
    """One configuration, against the baseline. `typical` is the average that its gain is a ratio of."""

    configuration: Configuration
    mean: float | None
    effect: Effect | None
    changes: Factors
    objections: list[Objection]
    typical: float | None = None

    @property
    def choices(self) -> Factors:
        return self.configuration.choices

    @property
    def label(self) -> str:
        return describe_factors(self.choices if "variant" in self.choices else self.changes)

    @property
    def excluded(self) -> list[str]:
        return [objection.reason for objection in self.objections]

    @property
    def ruled_out(self) -> bool:
        return any(objection.settled for objection in self.objections)

    @property
    def is_beyond_repeats(self) -> bool:
        return any(objection.settled or not objection.repeats_help for objection in self.objections)

    @property
    def rank(self) -> float:
        """Higher is better, also where a gain has no percentage."""
        return self.effect.gain_pct if self.effect else 0

    @property
    def ends(self) -> tuple[float, float] | None:
        """The interval of the `rank`."""
        return self.effect.interval_pct if self.effect else None

    def may_gain(self, least_pct: float) -> bool:
        return not self.ends or self.ends[1] >= max(least_pct, 1e-9)

    def seems_to_lose(self, least_pct: float) -> bool:
        return self.rank < -least_pct and self.verdict(least_pct) == "inconclusive"

    def verdict(self, least_pct: float) -> PairVerdict:
        return self.effect.verdict(least_pct) if self.effect else "inconclusive"


def rows_of(configurations: list[Configuration], goal: Goal, model: Model | None, comparisons: int) -> list[Row]:
    baseline = configurations[0]
    scale = model.scale if model else Scale(higher_is_better=True, reference=1)
    usual = [scale.typical(values)] if (values := baseline.values(goal.objective)) else []

    def row(own: Configuration) -> Row:
        objections, effect = list(safety.unacceptable(own, baseline, goal)), None
        if own is not baseline:
            objections += [*gates.no_real_change(own, baseline), *gates.unreliability(own, baseline)]
            objections += gates.unjudged(own, baseline, goal)
            if model and own.number in model.columns:
                effect = model.effect(own.number, baseline.number, comparisons)
        if effect and any(objection.reason == gates.NO_NOISE for objection in objections):
            effect = effect.without_interval()
        values, objections = own.values(goal.objective), [*objections, *gates.broken_limits(own, goal)]
        mean = statistics.fmean(values) if values else None
        typical = scale.typical(usual, effect.difference) if effect else scale.typical(values) if values else None
        # Each experiment has a level of its own, and this configuration may not have been in all.
        if goal.pooled and effect and typical and usual[0] and len(values) != len(baseline.values(goal.objective)):
            mean = statistics.fmean(baseline.values(goal.objective)) * typical / usual[0]
        return Row(own, mean, effect, own.changes_from(baseline), objections, typical)

    return list(map(row, configurations))
