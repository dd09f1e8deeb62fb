"""The model that effects come from: block + configuration + noise, on logarithms.

Effects are ratios, drift between repeats cancels, and the configurations pool their variance.
"""

import math
import statistics
from collections.abc import Hashable, Sequence

import numpy as np
import scipy

from pgdyno.advice import intervals
from pgdyno.advice.effects import Effect, Scale, welch
from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.metrics import Metric

Observation = tuple[Hashable, int, float]  # Block, configuration, value.
NOISIER_THAN_THE_REST = 0.01  # A p-value.
NO_DEVIATION = 1e-9
MOST_CELLS = 1_000_000  # Blocks times configurations. Only results in which few of those meet come near it.


def _least_squares(
    counts: np.ndarray, solved: np.ndarray, swept: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fits the sum of two effects. `counts` has a row for each level that is swept out, and a column for each other.

    Gives the effects that were solved for, the others, and the inverse of the information on the first.
    """
    shares = counts / counts.sum(axis=1, keepdims=True)
    means = np.bincount(swept, values) / counts.sum(axis=1)
    inverse = np.linalg.inv(np.diag(counts.sum(axis=0)) - counts.T @ shares + 1)  # Adding 1 pins down their level.
    effects = inverse @ np.bincount(solved, values - means[swept])
    return effects, means - shares @ effects, inverse


class Blocked:
    """The fitted model. Only blocks that hold the baseline count, which keeps every pair comparable."""

    def __init__(self, observations: Sequence[Observation], baseline: int, scale: Scale) -> None:
        blocks = {block: None for block, configuration, _ in observations if configuration == baseline}
        rows = {block: number for number, block in enumerate(blocks)}
        used = [observation for observation in observations if observation[0] in rows]
        self.columns = {number: column for column, number in enumerate(sorted({each[1] for each in used}))}
        self.scale = scale
        row, column = np.array([(rows[block], self.columns[number]) for block, number, _ in used]).T
        values = scale.apply([value for _, _, value in used])

        self._counts, self._totals = np.zeros((2, len(self.columns), len(rows)))
        np.add.at(self._counts, (column, row), 1)
        np.add.at(self._totals, (column, row), values)
        self._sizes = self._counts.sum(axis=1)
        self._column, self._values = column, values
        # There can be thousands of either, so the equations are solved for whichever are fewer.
        self._solved_for_blocks = len(rows) <= len(self.columns)
        if self._solved_for_blocks:
            drifts, self._levels, self._inverse = _least_squares(self._counts, row, column, values)
        else:
            self._levels, drifts, self._inverse = _least_squares(self._counts.T, column, row, values)
        self._squares = np.bincount(column, (values - self._levels[column] - drifts[row]) ** 2)
        self.freedom = len(values) - len(rows) - len(self.columns) + 1
        self._all_squares = float(self._squares.sum())
        self.deviation = math.sqrt(self._all_squares / max(1, self.freedom))  # Of one trial.

    def effect(self, configuration: int, against: int, comparisons: int, alpha: float | None = None) -> Effect:
        """`comparisons` is the size of the family for which the interval holds."""
        new, old = self.columns[configuration], self.columns[against]
        repeats = int(min(self._sizes[new], self._sizes[old]))
        noise = [(self.deviation * math.sqrt(self._leverage(new, old)), self.freedom)]
        # Unpaired runs need not be equally steady, and figures in one exact ratio were not measured so.
        if repeats > 1 and (self._counts.shape[1] == 1 or self.deviation < NO_DEVIATION):
            noise.append(welch(*(self._values[self._column == each] for each in (new, old))))
        elif self._is_noisier(new) or self._is_noisier(old):
            noise += self._own_noise(new, old)
        difference = float(self._levels[new] - self._levels[old])
        if not self.freedom or repeats < 2:
            return Effect(self.scale, difference, 0, 0, repeats, comparisons, None)
        alpha = alpha or float(intervals.alpha_for(repeats))
        margin, error, freedom = max((intervals.dunnett_critical(comparisons, f, alpha) * e, e, f) for e, f in noise)
        return Effect(self.scale, difference, error, freedom, repeats, comparisons, margin)

    def _leverage(self, new: int, old: int) -> float:
        """The variance of a difference, in variances of one trial."""
        if not self._solved_for_blocks:
            return float(self._inverse[new, new] + self._inverse[old, old] - 2 * self._inverse[new, old])
        apart = self._counts[new] / self._sizes[new] - self._counts[old] / self._sizes[old]
        return float(1 / self._sizes[new] + 1 / self._sizes[old] + apart @ self._inverse @ apart)

    def _is_noisier(self, column: int) -> bool:
        """Pooling would lend an erratic configuration the steadiness of the others."""
        own_freedom, count = self._sizes[column] - 1, len(self.columns)
        if count < 3 or not 0 < own_freedom < self.freedom:
            return False
        own = self._squares[column] * count / (count - 1)
        rest = max(self._all_squares - own, 1e-18) / (self.freedom - own_freedom)
        chance = scipy.special.fdtrc(own_freedom, self.freedom - own_freedom, own / own_freedom / rest)
        return bool(chance < NOISIER_THAN_THE_REST)

    def _own_noise(self, new: int, old: int) -> list[tuple[float, int]]:
        shared = (self._counts[new] > 0) & (self._counts[old] > 0)
        if shared.sum() < 2:
            return []
        differences = np.subtract(*(self._totals[c, shared] / self._counts[c, shared] for c in (new, old)))
        return [(float(differences.std(ddof=1) / math.sqrt(len(differences))), len(differences) - 1)]


class PairByPair:
    """For many blocks that each hold few of many configurations. Each effect has a small model of its own."""

    def __init__(self, observations: Sequence[Observation], baseline: int, scale: Scale) -> None:
        self.scale, self._baseline = scale, baseline
        self._of_baseline: dict[Hashable, list[Observation]] = {}
        for each in (each for each in observations if each[1] == baseline):
            self._of_baseline.setdefault(each[0], []).append(each)
        self.columns: dict[int, list[Observation]] = {}
        for each in (each for each in observations if each[0] in self._of_baseline):
            self.columns.setdefault(each[1], []).append(each)

    def effect(self, configuration: int, against: int, comparisons: int, alpha: float | None = None) -> Effect:
        own = [each for number in {configuration, against} - {self._baseline} for each in self.columns[number]]
        beside = [each for block in dict.fromkeys(each[0] for each in own) for each in self._of_baseline[block]]
        return Blocked(beside + own, self._baseline, self.scale).effect(configuration, against, comparisons, alpha)


Model = Blocked | PairByPair


def fit(configurations: list[Configuration], metric: Metric) -> Model | None:
    """The first configuration is the baseline. None if it has no value, or nothing can be better than its zeros."""
    observations = [
        (trial.block, configuration.number, trial.metrics[metric.name])
        for configuration in configurations
        for trial in configuration.measured
        if metric.name in trial.metrics
    ]
    if not (reference := configurations[0].values(metric.name)):
        return None
    scale = Scale.of([value for _, _, value in observations], reference, metric.higher_is_better)
    is_sparse = len({block for block, _, _ in observations}) * len(configurations) > MOST_CELLS
    return (PairByPair if is_sparse else Blocked)(observations, configurations[0].number, scale) if scale else None


def deviation_of(conditions: list[Condition], metric: Metric) -> float | None:
    """Of the logarithm of one trial's figure, beside the others of its repeat, over all these conditions."""
    squares, freedom = 0.0, 0
    for condition in conditions:
        model, values = fit(condition.configurations, metric), condition.configurations[0].values(metric.name)
        if not isinstance(model, Blocked) or model.scale.reference is not None:
            continue
        if model.freedom:
            squares, freedom = squares + model.freedom * model.deviation**2, freedom + model.freedom
        elif len(values) > 1 and condition.configurations[0].setup.get("timing") != "turns":
            squares += (len(values) - 1) * statistics.variance(map(math.log, values))
            freedom += len(values) - 1
    return math.sqrt(squares / freedom) if freedom > 1 else None
