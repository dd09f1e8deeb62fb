"""Turns one condition's trials into a verdict: change, keep or inconclusive."""

import math
import statistics
from dataclasses import dataclass

from pgdyno.analysis import effects
from pgdyno.analysis.conditions import Condition, Configuration
from pgdyno.analysis.exclusions import broken_limits, reasons_against, risks_of
from pgdyno.model.metrics import METRICS, Metric
from pgdyno.model.records import Factors, Goal, describe_factors
from pgdyno.model.risks import RISKS

MOST_REPEATS_SUGGESTED = 100


@dataclass(frozen=True)
class Row:
    """One configuration. A gain is positive when the objective got better, whichever way that is."""

    configuration: Configuration
    mean: float | None
    gain_pct: float | None
    interval_pct: tuple[float, float] | None
    excluded: list[str]

    @property
    def choices(self) -> Factors:
        return self.configuration.choices


@dataclass(frozen=True)
class Advice:
    """`rows` starts with the baseline. `chosen` is the baseline unless the verdict is `change`."""

    condition: Condition
    metric: Metric
    rows: list[Row]
    verdict: str
    chosen: Row
    summary: str
    notes: list[str]
    more_repeats: int | None = None


def advise(condition: Condition, goal: Goal) -> Advice:
    metric = METRICS[goal.objective]
    rows = _rows(condition, goal, metric)
    baseline, notes = rows[0], _notes(condition, goal)
    risks = [RISKS[r] for r in risks_of(baseline.configuration, baseline.configuration) if r not in goal.accept_risks]
    alarm = f"The baseline itself is unsafe: {'; '.join(risks)}. " if risks else ""
    candidates = [row for row in rows[1:] if not row.excluded]

    def verdict(word: str, summary: str, chosen: Row = baseline, more_repeats: int | None = None) -> Advice:
        return Advice(condition, metric, rows, word, chosen, alarm + summary, notes, more_repeats)

    if baseline.mean is None:
        return verdict("inconclusive", f"Inconclusive: no trial of the baseline has measured {metric.name}.")
    if len(rows) == 1:
        return verdict("inconclusive", "Inconclusive: no choice was varied, so there is nothing to compare.")
    if not candidates:
        return verdict("keep", "Keep the baseline: every other configuration is excluded.")
    if baseline.mean == 0 and not metric.higher_is_better:
        return verdict("keep", f"Keep the baseline: its {metric.name} is already 0.")
    if winners := [row for row in candidates if _wins(row, goal)]:
        best = _simplest_of_the_best(winners, baseline, goal)
        return verdict("change", f"Change to {describe_factors(best.choices)}: {_gain_text(best, metric)}.", best)
    unsettled = [
        row for row in candidates if not row.interval_pct or row.interval_pct[1] >= max(goal.min_gain_pct, 1e-9)
    ]
    if not unsettled:
        return verdict(
            "keep",
            f"Keep the baseline: no choice can improve {metric.title} by {goal.min_gain_pct:g}% or more.",
        )
    judged = [row for row in unsettled if row.interval_pct]
    if not judged:
        return verdict("inconclusive", "Inconclusive: an interval takes at least two repeats of each configuration.")
    best = max(judged, key=lambda row: row.gain_pct or 0)
    more = _repeats_to_settle(best, goal)
    outlook = f"About {more} more repeats should settle it." if more else "Longer trials would narrow the interval."
    return verdict(
        "inconclusive",
        f"Inconclusive: with {describe_factors(best.choices)}, {_gain_text(best, metric)}. {outlook}",
        baseline,
        more,
    )


def _rows(condition: Condition, goal: Goal, metric: Metric) -> list[Row]:
    baseline = condition.configurations[0]
    observations = [
        ((trial.host, trial.repeat), configuration.number, trial.metrics[metric.name])
        for configuration in condition.configurations
        for trial in configuration.measured
        if metric.name in trial.metrics and not any(warning.code == "aborted" for warning in trial.warnings)
    ]
    found = effects.compare(observations, baseline.number)
    sign = 1 if metric.higher_is_better else -1
    rows = []
    for configuration in condition.configurations:
        values, effect = configuration.values(metric.name), found.get(configuration.number)
        ends = [sign * end for end in effect.interval_pct] if effect and effect.interval_pct else None
        rows.append(
            Row(
                configuration,
                mean=statistics.fmean(values) if values else None,
                gain_pct=sign * effect.change_pct if effect else None,
                interval_pct=(min(ends), max(ends)) if ends else None,
                excluded=[] if configuration is baseline else reasons_against(configuration, baseline, goal),
            )
        )
    return rows


def _notes(condition: Condition, goal: Goal) -> list[str]:
    baseline = condition.configurations[0]
    notes = [f"The baseline does not meet the limits: {reason}." for reason in broken_limits(baseline, goal)]
    if condition.stand_in:
        notes.append(f"Measured on a stand-in: {condition.stand_in}.")
    measured = [trial for configuration in condition.configurations for trial in configuration.measured]
    notes += dict.fromkeys(trial.setup["crash"]["proves"] for trial in measured if trial.setup.get("crash"))
    warned: dict[str, dict[int, str]] = {}
    for trial in measured:
        for warning in trial.warnings:
            warned.setdefault(warning.code, {}).setdefault(trial.id, warning.message)
    for messages in warned.values():
        (first, message), count = next(iter(messages.items())), f"In {len(messages)} of {len(measured)} trials"
        example = f", such as trial {first}" if len(set(messages.values())) > 1 else ""
        notes.append(f"{count}{example}: {message}.")
    return notes


def _wins(row: Row, goal: Goal) -> bool:
    """A change needs both significance and size."""
    return row.interval_pct is not None and row.interval_pct[0] > 0 and (row.gain_pct or 0) >= goal.min_gain_pct


def _simplest_of_the_best(winners: list[Row], baseline: Row, goal: Goal) -> Row:
    """A further change has to earn the minimum gain by itself."""
    highest = max(row.gain_pct or 0 for row in winners)

    def rank(row: Row) -> tuple[int, float]:
        return sum(value != baseline.choices.get(key) for key, value in row.choices.items()), -(row.gain_pct or 0)

    return min((row for row in winners if (row.gain_pct or 0) >= highest - goal.min_gain_pct), key=rank)


def _repeats_to_settle(row: Row, goal: Goal) -> int | None:
    """An interval narrows with the root of the repeats. It must come to exclude 0, or else the minimum gain."""
    assert row.interval_pct and row.gain_pct is not None
    low, high = row.interval_pct
    reach, room = (
        (row.gain_pct - low, row.gain_pct)
        if row.gain_pct >= goal.min_gain_pct
        else (high - row.gain_pct, goal.min_gain_pct - row.gain_pct)
    )
    repeats = len(row.configuration.measured)
    more = max(1, math.ceil(repeats * (reach / max(room, 1e-9)) ** 2) - repeats)
    return more if more <= MOST_REPEATS_SUGGESTED else None


def _gain_text(row: Row, metric: Metric) -> str:
    assert row.interval_pct and row.gain_pct is not None
    direction = "higher" if (row.gain_pct >= 0) == metric.higher_is_better else "lower"
    interval = "{:+.1f}% to {:+.1f}%".format(*row.interval_pct)
    return f"{metric.title} is {abs(row.gain_pct):.1f}% {direction} (95% interval of the gain: {interval})"
