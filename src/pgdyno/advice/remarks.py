"""The sentences that go with a verdict."""

import statistics
from collections.abc import Iterator

from pgdyno.advice import gates, safety
from pgdyno.advice.effects import Effect
from pgdyno.advice.side_effects import SideEffect
from pgdyno.model import words
from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.factors import describe_factors, name_of
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Goal, Trial
from pgdyno.model.risks import RISKS
from pgdyno.workloads.registry import DATA_KEYS, METRICS


def _direction(effect: Effect, metric: Metric) -> str:
    return f"{abs(effect.gain_pct):.1f}% {'higher' if (effect.gain_pct >= 0) == metric.higher_is_better else 'lower'}"


def gain(effect: Effect, metric: Metric) -> str:
    interval = effect.interval_pct
    sureness = f"95% interval of the gain: {words.interval(interval)}" if interval else "in one repeat"
    return f"{metric.title} is {_direction(effect, metric)} ({sureness})"


def costs(side_effects: list[SideEffect]) -> str:
    parts = [
        f"{each.metric.title} is {_direction(each.effect, each.metric)} "
        f"({each.metric.format(each.after)} against {each.metric.format(each.before)})"
        for each in side_effects
        if each.is_cost
    ]
    return f"The cost: {'; '.join(parts)}." if parts else ""


def alarms(baseline: Configuration, goal: Goal) -> list[str]:
    """What is wrong with the baseline itself. It is said before anything else."""
    risks = [f"{RISKS[r]} (risk: {r})" for r in safety.risks_of(baseline, baseline) if r not in goal.accept_risks]
    patches = safety.patches_needed(baseline) if goal.stock_only else []
    openings = {
        "is unsafe": risks,
        "needs a patched engine": patches,
        "is not shown to keep the limits": [objection.reason for objection in gates.broken_limits(baseline, goal)],
    }
    return [f"The baseline itself {opening}: {'; '.join(reasons)}." for opening, reasons in openings.items() if reasons]


def notes(condition: Condition, chosen: Configuration, goal: Goal) -> list[str]:
    baseline = condition.configurations[0]
    done = [trial for each in condition.configurations for trial in each.trials if trial.state == "done"]
    found = [f"Measured on a stand-in: {condition.stand_in}."] if condition.stand_in else []
    if baseline.failed:
        found.append(f"{len(baseline.failed)} of the baseline's trials failed, and their repeats do not count.")
    if goal.limits and chosen.measured and not list(gates.broken_limits(chosen, goal)):
        found.append(_scope_of_limits(condition, chosen))
    names = gates.checkpoint_settings_among(chosen.changes_from(baseline))
    if names and gates.fewest_checkpoints(chosen.measured) is None:
        found.append(f"The results do not say how many checkpoints a trial saw; {', '.join(names)} takes two or more.")
    found += [
        f"The risk {r} was accepted: {RISKS[r]}." for r in goal.accept_risks if r in safety.risks_of(chosen, baseline)
    ]
    found += dict.fromkeys(crash["proves"] for trial in done if (crash := trial.setup.get("crash")))
    return [*found, *_warnings(done)]


def _scope_of_limits(condition: Condition, chosen: Configuration) -> str:
    scope = [describe_factors({k: v for k, v in condition.workload.items() if name_of(k) in DATA_KEYS})]
    if tps := chosen.values("tps"):
        scope.append(METRICS["tps"].format(statistics.fmean(tps)))
    if tps and (each := chosen.values("wal_bytes_per_txn")):
        scope.append(f"{statistics.fmean(tps) * statistics.fmean(each) / 2**20:.3g} MB of WAL a second")
    stated = ", ".join(filter(None, scope))
    return f"The limits hold for the data size and write rate that were measured{stated and ': '}{stated}."


def _warnings(trials: list[Trial]) -> Iterator[str]:
    warned: dict[str, dict[int, str]] = {}
    for trial in trials:
        for warning in trial.warnings:
            warned.setdefault(warning.code, {}).setdefault(trial.id, warning.message)
    for messages in warned.values():
        first, message = next(iter(messages.items()))
        example = f", such as trial {first}" if len(set(messages.values())) > 1 else ""
        yield f"In {len(messages)} of {len(trials)} trials{example}: {message}."
