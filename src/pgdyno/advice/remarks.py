"""The sentences that go with a verdict."""

import statistics
from collections.abc import Iterator

from pgdyno.advice import blind_spots, gates, safety
from pgdyno.advice.effects import Effect
from pgdyno.advice.oddities import OddTrial
from pgdyno.model import turns, words
from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.factors import describe_factors, name_of
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Goal, StatedGain, Trial, median_trial
from pgdyno.model.risks import RISKS
from pgdyno.workloads.registry import DATA_KEYS, METRICS

MOST_LOCKS = 6


def stated(effect: Effect | None, metric: Metric) -> StatedGain:
    if effect is None:
        return StatedGain(gain_pct=None, interval_pct=None, difference=None, in_words=None, interval_in_words=None)
    interval, scale = effect.interval_pct, effect.scale

    def in_words(gain_pct: float) -> str:
        return (
            metric.difference(gain_pct / 100 * (scale.reference or 0)) if scale.from_zero else metric.change(gain_pct)
        )

    low, high = interval or (0, 0)
    # The smaller change first, or from lower to higher.
    ends = sorted(interval or (), reverse=not metric.higher_is_better if low < 0 < high else high <= 0)
    return StatedGain(
        gain_pct=None if scale.from_zero else effect.gain_pct,
        interval_pct=None if scale.from_zero else interval,
        difference=effect.difference * (scale.reference or 0) if scale.from_zero else None,
        in_words=in_words(effect.gain_pct),
        interval_in_words=words.between(*map(in_words, ends)) if ends else None,
    )


def gain(effect: Effect, metric: Metric) -> str:
    said = stated(effect, metric)
    sureness = f"95% interval: {said['interval_in_words']}" if said["interval_in_words"] else "in one repeat"
    return f"{metric.title} is {said['in_words']}{' than 0' * effect.scale.from_zero} ({sureness})"


def odd_ones(odd: list[OddTrial], metric: Metric) -> str:
    named = [
        f"Trial {each.trial.id} (repeat {each.trial.repeat}, {describe_factors(each.trial.factors)}) is odd, with "
        f"{metric.format(each.trial.metrics[metric.name])} where other repeats have about {metric.format(each.usual)}."
        for each in odd
    ]
    return " ".join(named)


def would_turns_help(condition: Condition, goal: Goal) -> bool:
    could = all(each.setup.get("could_take_turns") for each in condition.configurations)
    return could and not turns.against_goal(goal)


def alarms(baseline: Configuration, goal: Goal) -> list[str]:
    """What is wrong with the baseline itself. It is said before anything else."""
    risks = [f"{RISKS[r]} (risk: {r})" for r in safety.risks_of(baseline, baseline) if r not in goal.accept_risks]
    patches = safety.patches_needed(baseline) if goal.stock_only else []
    openings = {
        "is unsafe": risks,
        "needs a patched engine": patches,
        "does not reliably keep the limits": [objection.reason for objection in gates.broken_limits(baseline, goal)],
    }
    return [f"The baseline itself {opening}: {'; '.join(reasons)}." for opening, reasons in openings.items() if reasons]


def notes(condition: Condition, chosen: Configuration, goal: Goal) -> list[str]:
    baseline = condition.configurations[0]
    done = [trial for each in condition.configurations for trial in each.trials if trial.state == "done"]
    found = [f"Not measured on a real disk: {condition.stand_in}."] if condition.stand_in else []
    if (timing := baseline.setup.get("timing")) == "turns":
        found.append("The configurations took turns under load, and time at rest counts in no figure.")
    if count := len(baseline.setup.get("lab_settings", {})):
        found.append(f"The lab had {words.plural(count, 'setting')} of its own in force, which the advice leaves out.")
    if (
        any(each.measured and len(each.measured) < len(baseline.measured) for each in condition.configurations)
        and timing != "apart"
    ):
        found.append("A configuration that missed some repeats has its average corrected for the drift between them.")
    if len(versions := sorted({v for each in condition.configurations for v in blind_spots.versions_of(each)})) > 1:
        found.append(f"These trials ran on PostgreSQL {' and '.join(versions)}.")
    if baseline.failed:
        found.append(f"{len(baseline.failed)} of the baseline's trials failed, and their repeats do not count.")
    if goal.limits and chosen.measured and not list(gates.broken_limits(chosen, goal)):
        found.append(_scope_of_limits(condition, chosen))
    names = gates.checkpoint_settings_among(chosen.changes_from(baseline))
    if names and blind_spots.fewest_checkpoints(chosen.measured) is None:
        found.append(f"The results do not say how many checkpoints a trial saw; {', '.join(names)} takes two or more.")
    found += [
        f"The risk {r} was accepted: {RISKS[r]}." for r in goal.accept_risks if r in safety.risks_of(chosen, baseline)
    ]
    found += filter(None, map(of_a_live_change, condition.configurations))
    found += dict.fromkeys(crash["proves"] for trial in done if (crash := trial.setup.get("crash")))
    return [*found, *_warnings(done)]


def of_a_live_change(configuration: Configuration) -> str | None:
    """By the median trial."""
    if not (
        trial := median_trial([each for each in configuration.measured if "live_change" in each.setup], "lock_wait_s")
    ):
        return None
    live = trial.setup["live_change"]
    held = [f"{each['mode']} on {each['relation']} for {each['seconds']:.2f} s" for each in live["locks"]]
    locks = ", ".join([*held[:MOST_LOCKS], *([f"and {len(held) - MOST_LOCKS} more"] if held[MOST_LOCKS:] else [])])
    return (
        f"Under load the schema change ran for {live['seconds']:.2f} s, and held "
        f"{locks or 'no lock that blocks the load'}. "
        f"Sessions waited {live['waited_s']:.2f} s for it in all, and {live['longest_wait_s']:.2f} s at the longest."
    )


def _scope_of_limits(condition: Condition, chosen: Configuration) -> str:
    scope = [describe_factors({k: v for k, v in condition.workload.items() if name_of(k) in (*DATA_KEYS, "database")})]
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
