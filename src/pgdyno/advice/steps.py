"""Where a history of nightly results changed its level, told from noise and from single outliers."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from pgdyno.advice.effects import Effect, Scale
from pgdyno.advice.intervals import ALPHA, bonferroni_critical

LEAST_NIGHTS, SHORTEST_LEVEL = 5, 2
WILD_DEVIATIONS, NEIGHBOURS = 3.5, 5
# In variances. It lets too many steps through, and the test below decides.
PENALTY = 8
# Neighbouring places for a step are nearly the same test. tests/advice/test_steps.py calibrates this.
TESTS_PER_NIGHT = 1
LEAST_DEVIATION = 1e-6
MEDIAN_DIFFERENCE = 0.954  # Between two values of a normal distribution, in its deviations.


@dataclass(frozen=True)
class Step:
    """`first` is the place of the first value after it. Its interval is a plain one, for the levels on either side."""

    first: int
    before: float
    after: float
    effect: Effect


@dataclass(frozen=True)
class Levels:
    steps: list[Step]
    wild: list[int]


def levels_of(values: Sequence[float], higher_is_better: bool) -> Levels:
    import ruptures  # Slow to import.

    scale = Scale.of(values, values, higher_is_better) if len(values) >= LEAST_NIGHTS else None
    if scale is None or min(values) == max(values):
        return Levels([], [])
    everything = scale.apply(values)
    noise = max(float(np.median(abs(np.diff(everything)))) / MEDIAN_DIFFERENCE, LEAST_DEVIATION)
    is_wild = (
        abs(everything - scipy.ndimage.median_filter(everything, NEIGHBOURS, mode="mirror")) > WILD_DEVIATIONS * noise
    )
    places, signal = np.flatnonzero(~is_wild), everything[~is_wild]
    wild = np.flatnonzero(is_wild).tolist()
    if len(signal) < LEAST_NIGHTS:
        return Levels([], wild)
    search = ruptures.KernelCPD("linear", min_size=SHORTEST_LEVEL).fit((signal - signal.mean()) / noise)
    cuts: list[int] = list(map(int, search.predict(pen=PENALTY)[:-1]))
    while cuts:
        effects = _effects(np.split(signal, cuts), scale)
        chances = [2 * scipy.special.stdtr(each.freedom, -abs(each.difference) / each.error) for each in effects]
        if max(chances) * TESTS_PER_NIGHT * len(signal) <= ALPHA:
            means = [scale.typical([values[place] for place in part]) for part in np.split(places, cuts)]
            found = zip(cuts, itertools.pairwise(means), effects, strict=True)
            return Levels([Step(int(places[cut]), *ends, effect) for cut, ends, effect in found], wild)
        del cuts[int(np.argmax(chances))]
        cuts = _placed_anew(signal, cuts)
    return Levels([], wild)


def _placed_anew(signal: np.ndarray, cuts: list[int]) -> list[int]:
    """Without the step beside it, one may fit better elsewhere."""
    import ruptures

    search = ruptures.KernelCPD("linear", min_size=SHORTEST_LEVEL).fit(signal - signal.mean())
    return list(map(int, search.predict(n_bkps=len(cuts))[:-1])) if cuts else []


def _effects(parts: list[np.ndarray], scale: Scale) -> list[Effect]:
    """The levels pool their noise."""
    freedom = sum(len(part) - 1 for part in parts)
    deviation = max(math.sqrt(sum(len(part) * part.var() for part in parts) / freedom), LEAST_DEVIATION)
    found = []
    for before, after in itertools.pairwise(parts):
        error = deviation * math.sqrt(1 / len(before) + 1 / len(after))
        margin = float(bonferroni_critical(1, freedom, ALPHA)) * error
        found.append(Effect(scale, float(after.mean() - before.mean()), error, freedom, len(after), 1, margin))
    return found
