"""What a configuration's trials cannot vouch for: their warnings gate the advice, and so do the user's limits."""

import statistics
from collections.abc import Iterator, Mapping

from pgdyno.advice import blind_spots
from pgdyno.advice.blind_spots import LEAST_CHECKPOINTS, Objection, fewest_checkpoints, kept_rate
from pgdyno.advice.faults import faults_of
from pgdyno.advice.intervals import prediction_bounds
from pgdyno.advice.oddities import shows_no_noise
from pgdyno.model import rates
from pgdyno.model.conditions import Configuration
from pgdyno.model.factors import DEFAULT, DELAY, within
from pgdyno.model.metrics import script_of
from pgdyno.model.records import Goal, Trial
from pgdyno.model.turns import against_metric
from pgdyno.model.words import plural
from pgdyno.settings import refusals
from pgdyno.settings.notes import JUDGED_OVER_CHECKPOINTS, OF_ONE_MACHINE
from pgdyno.settings.spellings import meaning
from pgdyno.workloads.registry import METRICS

FAILED_SHARE_TOLERANCE = 0.001
SET_BY_CHECKPOINTS = ("wal_size_bytes", "checkpoint_max_s")
BOUNDLESS = 3  # A bound this many times beyond all that was seen says only that the repeats are few.
NO_NOISE = (
    "its repeats all have one figure, and so do the baseline's. Equal figures show no noise, which is not to say that "
    "there is none; give each repeat its own measurement"
)


def checkpoint_settings_among(changes: Mapping[str, object]) -> list[str]:
    return [name for name in within("settings", changes) if JUDGED_OVER_CHECKPOINTS.fullmatch(name)]


def unjudged(configuration: Configuration, baseline: Configuration, goal: Goal) -> Iterator[Objection]:
    if METRICS[goal.objective].is_latency and not all(map(kept_rate, configuration.measured)):
        settled = all(map(kept_rate, baseline.measured))
        yield Objection("it did not keep the rate, so its latencies cannot be compared", settled)
    yield from blind_spots.against_comparing(configuration, baseline, goal)
    if configuration.held_to and METRICS[goal.objective].is_latency:
        yield Objection("each trial ran at its own highest rate, so latencies cannot be compared", settled=False)
    if shows_no_noise(configuration, baseline, goal.objective):
        yield Objection(NO_NOISE, settled=False)
    names = checkpoint_settings_among(configuration.changes_from(baseline))
    for whose, each in (("its", configuration), ("the baseline's", baseline)) if names else ():
        seen = fewest_checkpoints(each.measured)
        # A bulk job ends with the one checkpoint that it times.
        if seen is not None and seen < (1 if goal.objective == "elapsed_s" else LEAST_CHECKPOINTS):
            yield Objection(
                f"one of {whose} trials saw {plural(seen, 'checkpoint')}, too few to judge "
                f"{', '.join(names)}; let each trial span {LEAST_CHECKPOINTS} or more",
                settled=False,
            )
            return


def no_real_change(configuration: Configuration, baseline: Configuration) -> Iterator[Objection]:
    """Advice must be something that an export can carry, and all that differed."""
    changes = configuration.changes_from(baseline)
    if "live_change" in configuration.setup:
        yield Objection("it shows what a schema change costs while it runs, and is no configuration to adopt")
    if DELAY in changes and all("standby" in each.setup for each in (configuration, baseline)):
        yield Objection("its standby is at another distance, which no setting changes; put standby.delay under vary")
    if changes.keys() - {"variant"} and (differs := blind_spots.other_version(configuration, baseline)):
        yield Objection(f"{differs}, so the gain may be the version's. Measure both on one", settled=False)
    for name, value in within("settings", changes).items() if "storage" not in configuration.setup else ():
        if value != DEFAULT and (why := refusals.slip(name, str(value), configuration.major_version)):
            yield Objection(f"{why}; correct its label", settled=False)
    for name in filter(OF_ONE_MACHINE.fullmatch, within("settings", changes)):
        yield Objection(f"{name} belongs to one machine, so no export can carry it")
    before = baseline.in_force
    if changes and all(
        key in before and meaning(key, new) == meaning(key, before[key]) for key, new in changes.items()
    ):
        key = next(iter(changes))
        yield Objection(f"{changes[key]} is the baseline's {before[key]} in another spelling, so it changes nothing")


def unreliability(configuration: Configuration, baseline: Configuration) -> Iterator[Objection]:
    if failed := configuration.failed:
        cause = f": {failed[0].error}" if failed[0].error else ""
        yield Objection(f"{len(failed)} of its {len(configuration.trials)} trials failed{cause}")
    if any(trial.warns("aborted") for trial in configuration.trials):
        yield Objection("clients aborted in its trials")
    if faults := list(faults_of(configuration, baseline).values()):
        more = f", as with {plural(len(faults) - 1, 'other statement')}" if faults[1:] else ""
        yield Objection(f"{faults[0]}{more}")
        return
    trials = [configuration.measured, baseline.measured]
    if not all(trials):
        return
    lost = [statistics.fmean(t.metrics.get("failed", 0) + t.metrics.get("skipped", 0) for t in each) for each in trials]
    done = [statistics.fmean(trial.metrics.get("transactions", 0) for trial in each) for each in trials]
    if all(done):
        own, usual = (missed / (missed + count) for missed, count in zip(lost, done, strict=True))
        if own > 1.1 * usual + FAILED_SHARE_TOLERANCE:
            yield Objection(f"{own:.1%} of its transactions failed or were skipped, against the baseline's {usual:.1%}")
    elif lost[0] > 1.1 * lost[1] + 1:
        yield Objection(
            f"{lost[0]:,.0f} transactions a trial failed or were skipped, against the baseline's {lost[1]:,.0f}"
        )


def why_unmeasured(name: str, trials: list[Trial]) -> str | None:
    """Why these trials' values of a metric say nothing of a server that runs for long."""
    if any(name not in trial.metrics for trial in trials):
        if any(trial.setup.get("timing") == "turns" for trial in trials) and (why := against_metric(name)):
            return why
        if (own := script_of(name)) and not any(f"{own[0]}.tps" in trial.metrics for trial in trials):
            return f"there is no script {own[0]}"
        return "it was not measured" + (" (set crash_test)" if name in ("recovery_s", "lost_commits") else "")
    if name == "recovery_s" and any(trial.warns("not_worst_point") for trial in trials):
        return "a crash missed the worst point"
    if METRICS[name].is_latency and not all(map(kept_rate, trials)):
        return "the rate was not kept"
    if why := blind_spots.part_of_a_cycle(name, trials):
        return why
    seen = fewest_checkpoints(trials)
    if name in SET_BY_CHECKPOINTS and seen is not None and seen < LEAST_CHECKPOINTS:
        return f"a trial saw fewer than {LEAST_CHECKPOINTS} checkpoints"
    return None


def limits_to_check(goal: Goal) -> dict[str, dict[str, float]]:
    """Not those that the trials held their rates to, and so came as close to as they could."""
    held = rates.held_limits(goal)
    return {name: limit for name, limit in goal.limits.items() if name not in held}


def broken_limits(configuration: Configuration, goal: Goal) -> Iterator[Objection]:
    """A limit is kept only if the next trial is predicted to keep it. It is settled once the mean breaks it."""
    if (held := rates.held_limits(goal)) and configuration.held_to not in (None, rates.in_words(held)):
        yield Objection(f"its rates were found for {configuration.held_to}; other limits take new trials", False)
    for name, limit in limits_to_check(goal).items() if configuration.measured else ():
        metric, values = METRICS[name], configuration.values(name)
        why, bounds = why_unmeasured(name, configuration.measured), prediction_bounds(values)
        mean = statistics.fmean(values) if values else 0
        is_broken = not limit.get("min", 0) <= mean <= limit.get("max", mean)
        if why or bounds is None:
            yield Objection(f"the limit on {name} cannot be checked: {why or 'it takes two trials'}", False, not why)
        elif bounds[1] > max(limit.get("max", bounds[1]), BOUNDLESS * max(values)) or (
            bounds[0] < min(limit.get("min", bounds[0]), min(values) / BOUNDLESS)
        ):
            seen = f"{metric.format(min(values))} to {metric.format(max(values))}"
            verdict = "it breaks the limit on average" if is_broken else "there are too few repeats to bound it"
            yield Objection(f"{name} ran from {seen}, and {verdict}", is_broken, repeats_help=True)
        elif bounds[1] > limit.get("max", bounds[1]):
            reason = f"{name} may reach {metric.format(bounds[1])}, over the limit of {metric.format(limit['max'])}"
            yield Objection(reason, is_broken, repeats_help=True)
        elif bounds[0] < limit.get("min", bounds[0]):
            reason = f"{name} may fall to {metric.format(bounds[0])}, under the limit of {metric.format(limit['min'])}"
            yield Objection(reason, is_broken, repeats_help=True)
