"""Figures that should not be taken at their word: an outlier, or repeats without any noise."""

import math
import statistics
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from pgdyno.model.conditions import Configuration
from pgdyno.model.records import Trial

LEAST_TRIALS = 3
ODD_RATIO, ODD_DEVIATIONS = 1.5, 10
MOST_ODD, MOST_ODD_SHARE = 3, 0.2  # Any more are the noise itself.
DEVIATIONS_IN_A_MAD = 1.4826


@dataclass(frozen=True)
class OddTrial:
    trial: Trial
    usual: float


def odd_trials(configurations: list[Configuration], metric: str) -> list[OddTrial]:
    """Those far from their configuration's median, unless the rest of their repeat went the same way."""
    distances: list[tuple[OddTrial, float]] = []
    for each in configurations:
        trials = [trial for trial in each.measured if trial.metrics.get(metric, 0) > 0]
        if len(trials) >= LEAST_TRIALS:
            usual = statistics.median(trial.metrics[metric] for trial in trials)
            distances += [(OddTrial(trial, usual), math.log(trial.metrics[metric] / usual)) for trial in trials]
    spread = DEVIATIONS_IN_A_MAD * statistics.median([abs(distance) for _, distance in distances if distance] or [0])
    far = max(math.log(ODD_RATIO), ODD_DEVIATIONS * spread)
    blocks: dict[Hashable, list[bool]] = {}
    for candidate, distance in distances:
        blocks.setdefault(candidate.trial.block, []).append(abs(distance) > far / 2)
    found = [each for each, distance in distances if abs(distance) > far and not _all_went(blocks[each.trial.block])]
    counts = Counter(each.trial.combination for each in found)
    sizes = Counter(each.trial.combination for each, _ in distances)
    are_few = all(count <= max(1, MOST_ODD_SHARE * sizes[number]) for number, count in counts.items())
    return found if are_few and len(found) <= MOST_ODD else []


def _all_went(block: list[bool]) -> bool:
    return len(block) > 1 and all(block)


def shows_no_noise(configuration: Configuration, baseline: Configuration, metric: str) -> bool:
    """Whether both have one figure in all their repeats, as when rows are copied. The lab's own are what they are."""

    def is_constant(own: Configuration) -> bool:
        figures = (trial.metrics[metric] for trial in own.measured if metric in trial.metrics and not trial.bundle)
        first, second = next(figures, None), next(figures, None)
        return first is not None and first == second and all(figure == first for figure in figures)

    return is_constant(configuration) and is_constant(baseline) and any(configuration.values(metric))
