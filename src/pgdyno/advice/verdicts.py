"""Turns one condition's trials into a verdict: change, keep or inconclusive."""

import statistics
from dataclasses import dataclass

from pgdyno.advice import gates, remarks, safety
from pgdyno.advice.effects import MOST_REPEATS_FORESEEN, Blocked, Effect
from pgdyno.advice.gates import Objection
from pgdyno.advice.intervals import ALPHA
from pgdyno.advice.side_effects import SideEffect, fit, side_effects
from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.factors import Factors, describe_factors
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Goal
from pgdyno.model.states import AdviceVerdict
from pgdyno.model.words import plural
from pgdyno.workloads.registry import METRICS


@dataclass(frozen=True)
class Row:
    """One configuration, against the baseline."""

    configuration: Configuration
    mean: float | None
    effect: Effect | None
    changes: Factors
    objections: list[Objection]

    @property
    def choices(self) -> Factors:
        return self.configuration.choices

    @property
    def label(self) -> str:
        return describe_factors(self.choices if "variant" in self.choices else self.changes)

    @property
    def gain_pct(self) -> float | None:
        return self.effect.gain_pct if self.effect else None

    @property
    def interval_pct(self) -> tuple[float, float] | None:
        return self.effect.interval_pct if self.effect else None

    @property
    def excluded(self) -> list[str]:
        return [objection.reason for objection in self.objections]

    @property
    def ruled_out(self) -> bool:
        return any(objection.settled for objection in self.objections)


@dataclass(frozen=True)
class Advice:
    """`rows` starts with the baseline. `chosen` is the baseline unless the verdict is `change`."""

    condition: Condition
    goal: Goal
    rows: list[Row]
    verdict: AdviceVerdict
    chosen: Row
    alarms: list[str]
    finding: str
    costs: list[SideEffect]
    notes: list[str]
    more_repeats: int | None

    @property
    def metric(self) -> Metric:
        return METRICS[self.goal.objective]

    @property
    def summary(self) -> str:
        return " ".join(filter(None, [*self.alarms, self.finding, remarks.costs(self.costs)]))


@dataclass(frozen=True)
class _Verdict:
    word: AdviceVerdict
    finding: str
    chosen: Row | None = None
    more_repeats: int | None = None


def advise(condition: Condition, goal: Goal, comparisons: int | None = None) -> Advice:
    """`comparisons` is for a condition that is one of several from which the best will be picked."""
    metric, baseline = METRICS[goal.objective], condition.configurations[0]
    model = fit(condition.configurations, metric)
    comparisons = comparisons or (len(model.columns) - 1 if model else 0)
    rows = [_row(each, baseline, goal, model, comparisons) for each in condition.configurations]
    verdict = _judge(rows, goal, model)
    chosen = verdict.chosen or rows[0]
    return Advice(
        condition,
        goal,
        rows,
        verdict.word,
        chosen,
        remarks.alarms(baseline, goal),
        verdict.finding,
        side_effects(chosen.configuration, condition.configurations, goal) if verdict.chosen else [],
        remarks.notes(condition, chosen.configuration, goal),
        verdict.more_repeats,
    )


def _row(own: Configuration, baseline: Configuration, goal: Goal, model: Blocked | None, comparisons: int) -> Row:
    objections, effect = list(safety.unacceptable(own, baseline, goal)), None
    if own is not baseline:
        objections += [*gates.unreliability(own, baseline), *gates.unjudged(own, baseline, goal)]
        if model and own.number in model.columns:
            effect = model.effect(own.number, baseline.number, comparisons)
    values = own.values(goal.objective)
    mean = statistics.fmean(values) if values else None
    return Row(own, mean, effect, own.changes_from(baseline), [*objections, *gates.broken_limits(own, goal)])


def _judge(rows: list[Row], goal: Goal, model: Blocked | None) -> _Verdict:
    metric, baseline, others = METRICS[goal.objective], rows[0], rows[1:]
    if baseline.mean is None:
        return _inconclusive(f"no trial of the baseline has measured {metric.name}.")
    if not others:
        return _inconclusive("no choice was varied, so there is nothing to compare.")
    if metric.is_latency and not all(map(gates.kept_rate, baseline.configuration.measured)):
        return _inconclusive("the baseline did not keep the rate, so no latency can be compared. Lower the rate.")
    if model is None:
        if metric.higher_is_better or baseline.objections:
            return _inconclusive(f"the baseline's {metric.name} is 0, so a gain has no percentage.")
        return _Verdict("keep", f"Keep the baseline: its {metric.name} is already 0.")
    allowed = [row for row in others if row.interval_pct and not row.objections]
    # A baseline that must go need not be beaten.
    if winners := allowed if baseline.ruled_out else [row for row in allowed if _wins(row, goal)]:
        best = _simplest_of_the_best(winners, goal, model)
        assert best.effect
        which = ", the best that is allowed" if baseline.ruled_out else ""
        finding = f"Change to {best.label}{which}: {remarks.gain(best.effect, metric)}."
        return _Verdict("change", finding, best)
    return _without_a_winner(baseline, [row for row in others if not row.ruled_out], goal)


def _without_a_winner(baseline: Row, others: list[Row], goal: Goal) -> _Verdict:
    metric = METRICS[goal.objective]
    hopeful = [row for row in others if not row.interval_pct or row.interval_pct[1] >= max(goal.min_gain_pct, 1e-9)]
    if effects := [(row.effect, row) for row in hopeful if row.effect and not row.objections]:
        effect, best = max(effects, key=lambda pair: pair[0].gain_pct)
        # One winner would settle it. Keeping the baseline takes every hope to be ruled out.
        deciding = [effect] if effect.gain_pct >= goal.min_gain_pct else [each for each, _ in effects]
        needs = [each.repeats_to_settle(goal.min_gain_pct) for each in deciding]
        more = None if None in needs else max(filter(None, needs))
        outlook = f"Even {MOST_REPEATS_FORESEEN:,} more repeats might not settle it; longer trials are steadier."
        outlook = f"About {plural(more, 'more repeat')} should settle it." if more else outlook
        return _inconclusive(f"with {best.label}, {remarks.gain(effect, metric)}. {outlook}", more)
    if unjudged := [row for row in others if row.objections]:
        best = max(unjudged, key=lambda row: row.gain_pct or 0)
        return _inconclusive(f"{best.label} cannot be advised yet: {best.excluded[0]}.")
    if hopeful:
        return _inconclusive(f"{hopeful[0].label} has not been measured beside the baseline.")
    if baseline.objections:
        return _inconclusive("nothing that was measured is both better and shown to be allowed.")
    if not others:
        return _Verdict("keep", "Keep the baseline: every other configuration is excluded.")
    return _Verdict("keep", f"Keep the baseline: no choice improves {metric.title} by {goal.min_gain_pct:g}% or more.")


def _inconclusive(why: str, more_repeats: int | None = None) -> _Verdict:
    return _Verdict("inconclusive", f"Inconclusive: {why}", None, more_repeats)


def _wins(row: Row, goal: Goal) -> bool:
    """A change needs both significance and size."""
    return row.interval_pct is not None and row.interval_pct[0] > 0 and (row.gain_pct or 0) >= goal.min_gain_pct


def _simplest_of_the_best(winners: list[Row], goal: Goal, model: Blocked) -> Row:
    """A further change has to be a win by itself: the highest score is partly luck."""
    top = max(winners, key=lambda row: row.gain_pct or 0)

    def is_equal(row: Row) -> bool:
        lead = model.effect(top.configuration.number, row.configuration.number, max(1, len(winners) - 1), ALPHA)
        return row is top or lead.gain_pct < goal.min_gain_pct or (lead.interval_pct or (0,))[0] <= 0

    return min(filter(is_equal, winners), key=lambda row: (len(row.changes), -(row.gain_pct or 0)))
