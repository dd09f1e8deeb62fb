"""Turns one condition's trials into a verdict: change, keep or inconclusive."""

from dataclasses import dataclass, field, replace

from pgdyno.advice import blind_spots, capacity, remarks, safety, side_effects
from pgdyno.advice.blind_spots import kept_rate
from pgdyno.advice.blocks import Model, fit
from pgdyno.advice.effects import MOST_REPEATS_FORESEEN
from pgdyno.advice.intervals import ALPHA
from pgdyno.advice.oddities import OddTrial, odd_trials
from pgdyno.advice.pairs import Judged, Pair
from pgdyno.advice.rows import Row, rows_of
from pgdyno.model.conditions import Condition
from pgdyno.model.factors import describe_factors
from pgdyno.model.metrics import Metric
from pgdyno.model.rates import MAX_RATE
from pgdyno.model.records import AdviceVerdict, Goal
from pgdyno.model.statements import Statement
from pgdyno.model.turns import WOULD_HELP, against_metric
from pgdyno.model.words import plural
from pgdyno.workloads.registry import METRICS


@dataclass(frozen=True)
class Advice:
    """`rows` starts with the baseline. `chosen` is the baseline unless the verdict is `change`.

    `scripts` are those of the `rival`, which is the chosen configuration or else the best of the others.
    """

    condition: Condition
    goal: Goal
    rows: list[Row]
    verdict: AdviceVerdict
    chosen: Row
    alarms: list[str]
    finding: str
    costs: list[Judged]
    notes: list[str]
    more_repeats: int | None
    average: str = "geometric mean"
    rival: Row | None = None
    scripts: list[tuple[Statement, Judged]] = field(default_factory=list)

    @property
    def metric(self) -> Metric:
        return METRICS[self.goal.objective]

    @property
    def summary(self) -> str:
        if self.verdict != "change":
            return " ".join([*self.alarms, self.finding])
        finding = side_effects.with_the_much_slower(self.finding, self.scripts)
        taken = side_effects.of_the_schema(self.chosen.configuration, self.chosen.changes)
        return " ".join(filter(None, [*self.alarms, finding, *side_effects.in_words(self.scripts, self.costs), *taken]))


@dataclass(frozen=True)
class _Verdict:
    """One that only noise keeps open has its finding in `brief` too, without the outlook."""

    word: AdviceVerdict
    finding: str
    chosen: Row | None = None
    more_repeats: int | None = None
    brief: str = ""

    @property
    def is_open(self) -> bool:
        return bool(self.brief)


def advise(condition: Condition, goal: Goal, comparisons: int | None = None) -> Advice:
    """`comparisons` is for a condition that is one of several from which the best will be picked."""
    everything, condition = condition, safety.on_stock(condition) if goal.stock_only else condition
    metric, baseline = METRICS[goal.objective], condition.configurations[0]
    model = fit(condition.configurations, metric)
    comparisons = comparisons or (len(model.columns) - 1 if model else 0)
    rows = rows_of(condition.configurations, goal, model, comparisons)
    left_out = len(everything.configurations) - len(rows)
    verdict = _judge(rows, goal, model, left_out)
    if model and len(rows) > 1 and (odd := odd_trials(condition.configurations, metric.name)):
        verdict = _with_and_without(verdict, odd, condition, goal, comparisons)
    if verdict.is_open and remarks.would_turns_help(condition, goal):
        verdict = replace(verdict, finding=f"{verdict.finding} {WOULD_HELP}")
    if _is_about_capacity(goal, rows[0]) and not verdict.chosen:
        verdict = replace(verdict, finding=capacity.without_a_change(verdict.finding, rows))
    chosen = verdict.chosen or rows[0]
    if better := _better_but_excluded(rows, chosen, goal):
        verdict = replace(verdict, finding=f"{verdict.finding} {better}")
    rival = verdict.chosen or max((row for row in rows if row.effect), key=lambda row: row.rank, default=None)
    pair = rival and Pair(condition, baseline, rival.configuration, condition.configurations)
    patched = f"{plural(left_out, 'configuration')} would need a patched engine, which was not wanted."
    return Advice(
        condition,
        goal,
        rows,
        verdict.word,
        chosen,
        remarks.alarms(baseline, goal),
        verdict.finding,
        side_effects.on_other_metrics(pair, goal) if pair and verdict.chosen else [],
        [*([patched] if left_out else []), *remarks.notes(condition, chosen.configuration, goal)],
        verdict.more_repeats,
        model.scale.average if model else "mean",
        rival,
        side_effects.on_statements(pair, goal) if pair else [],
    )


def _better_but_excluded(rows: list[Row], chosen: Row, goal: Goal) -> str | None:
    better = [
        row
        for row in rows
        if row.ruled_out and row.verdict(goal.min_gain_pct) == "improvement" and row.rank > chosen.rank
    ]
    if not (best := max(better, key=lambda row: row.rank, default=None)):
        return None
    metric, reason = METRICS[goal.objective], next(each.reason for each in best.objections if each.settled)
    return f"With {best.label}, {metric.title} is {metric.change(best.rank)}, but that is excluded, since {reason}."


def _with_and_without(
    verdict: _Verdict, odd: list[OddTrial], condition: Condition, goal: Goal, comparisons: int
) -> _Verdict:
    """Only a person can tell a slip from a real stall, so all trials count. But no verdict may rest on the odd ones."""
    metric, ids = METRICS[goal.objective], {each.trial.id for each in odd}
    others = [replace(each, trials=[t for t in each.trials if t.id not in ids]) for each in condition.configurations]
    model = fit(others, metric)
    rows = rows_of(others, goal, model, comparisons)
    without = _judge(rows, goal, model)
    if verdict.chosen:
        own = next(row for row in rows if row.configuration.number == verdict.chosen.configuration.number)
        stands = without.word == "change" if rows[0].ruled_out else own.rank >= goal.min_gain_pct
    else:
        stands = without.word in (verdict.word, "inconclusive")
    them = "it" if len(odd) == 1 else "them"
    if stands:
        aside = f"{remarks.odd_ones(odd, metric)} Without {them}: {without.brief or without.finding}"
        return replace(verdict, finding=f"{verdict.finding} {aside}")
    answers = [
        f"{word} {them}: {each.brief or each.finding}" for word, each in (("With", verdict), ("Without", without))
    ]
    opening = f"Inconclusive: check the odd trial{'s' * (len(odd) > 1)} first."
    return _Verdict("inconclusive", " ".join([opening, remarks.odd_ones(odd, metric), *answers]))


def _judge(rows: list[Row], goal: Goal, model: Model | None, left_out: int = 0) -> _Verdict:
    metric, baseline, others = METRICS[goal.objective], rows[0], rows[1:]
    if baseline.mean is None:
        why = baseline.configuration.setup.get("timing") == "turns" and against_metric(metric.name)
        return _inconclusive(f"{why or f'no trial of the baseline has measured {metric.name}'}.")
    if not others and not left_out:
        return _inconclusive("no choice was varied, so there is nothing to compare.")
    if metric.is_latency and not all(map(kept_rate, baseline.configuration.measured)):
        return _inconclusive("the baseline did not keep the rate, so no latency can be compared. Lower the rate.")
    if model is None:
        if metric.higher_is_better or baseline.objections:
            return _inconclusive(f"the baseline's {metric.name} is 0, and nothing that was measured did better.")
        return _Verdict("keep", f"{_keep(baseline)}: its {metric.name} is already 0.")
    allowed = [row for row in others if row.ends and not row.objections]
    # A baseline that must go need not be beaten.
    if (
        winners := allowed
        if baseline.ruled_out
        else [row for row in allowed if row.verdict(goal.min_gain_pct) == "improvement"]
    ):
        best = _simplest_of_the_best(winners, goal, model)
        assert best.effect
        which = ", the best that is allowed" if baseline.ruled_out else ""
        gain = (
            capacity.change(baseline, best) if _is_about_capacity(goal, baseline) else remarks.gain(best.effect, metric)
        )
        return _Verdict("change", f"Change to {best.label}{which}: {gain}.", best)
    return _without_a_winner(baseline, [row for row in others if not row.ruled_out], goal)


def _without_a_winner(baseline: Row, others: list[Row], goal: Goal) -> _Verdict:
    metric = METRICS[goal.objective]
    hopeful = [row for row in others if row.may_gain(goal.min_gain_pct)]
    if effects := [(row.effect, row) for row in hopeful if row.effect and not row.objections]:
        effect, best = max(effects, key=lambda pair: pair[0].gain_pct)
        # One winner would settle it. Keeping the baseline takes every hope to be ruled out.
        deciding = [effect] if effect.gain_pct >= goal.min_gain_pct else [each for each, _ in effects]
        needs = [each.repeats_to_settle(goal.min_gain_pct) for each in deciding]
        more = None if None in needs else max(filter(None, needs))
        outlook = f"Even {MOST_REPEATS_FORESEEN:,} more repeats might not settle it; longer trials are steadier."
        outlook = (
            f"About {plural(more, 'more repeat')} should settle it, if the gain stays as it is now."
            if more
            else outlook
        )
        brief = f"Inconclusive: with {best.label}, {remarks.gain(effect, metric)}."
        return _Verdict("inconclusive", f"{brief} {outlook}", None, more, brief)
    if unjudged := [row for row in others if row.objections]:
        best = max(unjudged, key=lambda row: row.rank)
        return _inconclusive(f"{best.label} cannot be advised yet: {best.excluded[0]}.")
    if hopeful:
        return _inconclusive(f"{hopeful[0].label} has not been measured beside the baseline.")
    if baseline.objections:
        return _inconclusive("nothing that was measured is both better and known to be allowed.")
    if not others:
        return _Verdict("keep", f"{_keep(baseline)}: every other configuration is excluded.")
    for row in (row for row in others if row.verdict(goal.min_gain_pct) != "regression"):
        if why := blind_spots.why_they_tie(row.configuration, baseline.configuration, goal):
            return _inconclusive(f"the trials could not tell {row.label} from the baseline, since {why}.")
    return _Verdict("keep", f"{_keep(baseline)}: no choice improves {metric.title} by {goal.min_gain_pct:g}% or more.")


def _is_about_capacity(goal: Goal, baseline: Row) -> bool:
    return goal.objective == MAX_RATE and capacity.is_known(baseline)


def _keep(baseline: Row) -> str:
    return ", ".join(filter(None, ["Keep the baseline", describe_factors(baseline.choices)]))


def _inconclusive(why: str) -> _Verdict:
    return _Verdict("inconclusive", f"Inconclusive: {why}")


def _simplest_of_the_best(winners: list[Row], goal: Goal, model: Model) -> Row:
    """A further change has to be a win by itself: the highest score is partly luck."""
    top = max(winners, key=lambda row: row.rank)

    def is_equal(row: Row) -> bool:
        if row is top:
            return True
        lead = model.effect(top.configuration.number, row.configuration.number, max(1, len(winners) - 1), ALPHA)
        return lead.verdict(goal.min_gain_pct) != "improvement"

    return min(filter(is_equal, winners), key=lambda row: (len(row.changes), -row.rank))
