"""Why two configurations' trials could not have shown the effect that was asked about."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pgdyno.model.conditions import Configuration
from pgdyno.model.factors import keyed
from pgdyno.model.metrics import script_of
from pgdyno.model.records import Goal, Trial
from pgdyno.model.statements import statements_of
from pgdyno.model.words import plural
from pgdyno.results.caveats import RATE_TOLERANCE
from pgdyno.settings.spellings import is_off
from pgdyno.workloads.registry import METRICS

LEAST_CHECKPOINTS = 2
# Full-page images swell these after each checkpoint, and fade before the next.
FOLLOWS_THE_CYCLE = re.compile(r"wal_(write_|device_write_)?bytes(_per_txn)?")
OF_THROUGHPUT = re.compile(r"(.*\.)?(tps|transactions)|notpm|elapsed_s|statements_per_s")
MOST_IN_A_JOB = 100


@dataclass(frozen=True)
class Objection:
    """A reason against a configuration. One that is not `settled` could go away with better trials.

    With `repeats_help`, more of the same trials are enough for that.
    """

    reason: str
    settled: bool = True
    repeats_help: bool = False


def fewest_checkpoints(trials: list[Trial]) -> float | None:
    """None if the trials do not say."""
    counts = [0 if trial.warns("no_checkpoint") else trial.metrics.get("checkpoints") for trial in trials]
    return min((count for count in counts if count is not None), default=None)


def part_of_a_cycle(metric: str, trials: list[Trial]) -> str | None:
    """A bulk job is measured whole, and without full_page_writes there are no full-page images."""

    def depends(trial: Trial) -> bool:
        is_a_job = "elapsed_s" in trial.metrics and trial.metrics.get("transactions", 0) <= MOST_IN_A_JOB
        in_force = Configuration(0, trial.factors, [trial]).settings | trial.setup.get("lab_settings", {})
        return not (is_a_job or is_off(in_force.get("full_page_writes")))

    seen = fewest_checkpoints(list(filter(depends, trials))) if FOLLOWS_THE_CYCLE.fullmatch(metric) else None
    if seen is None or seen >= LEAST_CHECKPOINTS:
        return None
    return (
        f"{metric} rises and falls with the checkpoint cycle, and a trial saw {plural(seen, 'checkpoint')}; "
        f"let each trial span {LEAST_CHECKPOINTS} or more"
    )


def against_comparing(own: Configuration, baseline: Configuration, goal: Goal) -> Iterator[Objection]:
    """These make a gain, a loss and a tie all meaningless."""
    trials = [*baseline.measured, *own.measured]
    if far := next((each for trial in trials for each in trial.warnings if each.code == "far_from_the_log"), None):
        yield Objection(f"the replay was not the log, since {far.message}", False)
    if OF_THROUGHPUT.fullmatch(goal.objective) and any(trial.warns("partial") for trial in trials):
        yield Objection("a trial counts only part of its load; import all of its files", False)
    if why := part_of_a_cycle(goal.objective, trials):
        yield Objection(why, False)
    if why := unequal_mix(own, baseline, goal):
        yield Objection(why, False, repeats_help=True)


def _work(configuration: Configuration, names: dict[str, str]) -> tuple[Counter[str], dict[str, float]]:
    """Each script's count and mean latency, over all trials. `names` has each by its identity, for both sides."""
    counts: Counter[str] = Counter()
    spent: dict[str, float] = {}
    for key, each in (pair for trial in configuration.measured for pair in statements_of(trial).items()):
        if (count := int(each.figures.get("transactions", 0))) and "mean_ms" in each.figures:
            counts[key := names.setdefault(key, each.name)] += count
            spent[key] = spent.get(key, 0) + count * each.figures["mean_ms"]
    return counts, {name: spent[name] / counts[name] for name in counts}


def unequal_mix(own: Configuration, baseline: Configuration, goal: Goal) -> str | None:
    """Prices both sides' draws alike. What differs then is chance, which must not be much of the difference seen."""
    sides = [_work(baseline, shared := dict[str, str]()), _work(own, shared)]
    names = sorted({name for counts, _ in sides for name in counts})
    if script_of(goal.objective) or len(names) < 2 or not all(counts for counts, _ in sides):
        return None
    usual = {name: statistics.fmean(means[name] for _, means in sides if name in means) for name in names}

    def mean_ms(counts: Counter[str], prices: dict[str, float]) -> float:
        return math.log(max(1e-9, sum(count * prices[name] for name, count in counts.items()) / counts.total()))

    (before, _), (after, _) = sides
    by_chance, seen = abs(mean_ms(after, usual) - mean_ms(before, usual)), abs(mean_ms(*sides[1]) - mean_ms(*sides[0]))
    name = max(names, key=lambda each: usual[each] * abs(after[each] / after.total() - before[each] / before.total()))
    if by_chance < math.log1p(max(1, goal.min_gain_pct) / 100) or (
        before[name] and after[name] and by_chance < seen / 2
    ):
        return None
    return (
        f"it drew {name} in {after[name]:,} of {after.total():,} transactions and the baseline in {before[name]:,} of "
        f"{before.total():,}, so their totals are of other work. Run longer, or take {name}.mean_ms as the objective"
    )


def why_they_tie(own: Configuration, baseline: Configuration, goal: Goal) -> str | None:
    """What held both sides at one level, whatever their servers could do. A gain despite it is still a gain."""
    is_throughput = OF_THROUGHPUT.fullmatch(goal.objective)
    sides = [baseline.measured, own.measured]
    if is_throughput and all(_is_paced(trial) for trials in sides for trial in trials):
        return (
            f"the workload's own pace set {goal.objective} on both sides. Take a latency as the objective, or max_rate"
        )
    bound = [[w.message for trial in trials for w in trial.warnings if w.code == "client_bound"] for trials in sides]
    is_speed = is_throughput or METRICS[goal.objective].is_latency or goal.objective == "max_rate"
    if is_speed and all(2 * len(found) > len(trials) for found, trials in zip(bound, sides, strict=True)):
        return f"both sides were {bound[0][0]}. A driver takes the load off the server's host"
    return None


def kept_rate(trial: Trial) -> bool:
    """An imported table has no warnings, but may have the figures that they come from."""
    rate, tps = (
        trial.factors.get("workload.rate", trial.setup.get("workload", {}).get("rate")),
        trial.metrics.get("tps"),
    )
    behind = not trial.bundle and isinstance(rate, int | float) and tps and tps < (1 - RATE_TOLERANCE) * rate
    return not (trial.warns("rate_not_kept") or trial.metrics.get("skipped") or behind)


def _is_paced(trial: Trial) -> bool:
    workload = keyed("workload", trial.setup.get("workload", {})) | trial.factors
    paces = [workload.get("workload.rate"), workload.get("workload.speed")]
    return any(isinstance(pace, int | float) and pace > 0 for pace in paces) and kept_rate(trial)


def versions_of(configuration: Configuration) -> list[str]:
    stated = {trial.setup.get("engine", {}).get("version") for trial in configuration.measured}
    return sorted(version for version in stated if version)


def other_version(own: Configuration, baseline: Configuration) -> str | None:
    """Where the labels do not say that the engine changed."""
    new, old = versions_of(own), versions_of(baseline)
    if not (new and old) or new == old or "engine" in own.changes_from(baseline):
        return None
    return f"it ran on PostgreSQL {' and '.join(new)}, and the baseline on {' and '.join(old)}"
