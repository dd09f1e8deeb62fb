"""Which of a grid's factors, and which pairs of them, move the objective: an analysis of variance."""

import itertools
import math
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import scipy

from pgdyno.advice.intervals import ALPHA
from pgdyno.model.conditions import Condition
from pgdyno.model.records import Goal

# Of the design matrix, and of solving it for each term. Past either the interactions are left out, and then everything.
MOST_CELLS, MOST_OPERATIONS = 10_000_000, 500_000_000
Term = tuple[str, ...]


@dataclass(frozen=True)
class Influence:
    """`span_pct` is how far the term moves the objective from its worst level to its best."""

    factors: Term
    share_pct: float
    span_pct: float
    p_value: float | None
    matters: bool


def _numbered(labels: Iterable[Hashable]) -> np.ndarray:
    levels: dict[Hashable, int] = {}
    return np.array([levels.setdefault(label, len(levels)) for label in labels])


def _within_blocks(columns: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Taking each block's mean out comes to the same as fitting the blocks, however many there are."""
    totals = np.zeros((blocks.max() + 1, columns.shape[1]))
    np.add.at(totals, blocks, columns)
    columns -= (totals / np.bincount(blocks)[:, None])[blocks]
    return columns


class _Design:
    def __init__(self, levels: dict[Term, np.ndarray], blocks: np.ndarray, values: np.ndarray) -> None:
        self._terms = [term for term, own in levels.items() for _ in range(own.max() + 1)]
        indicators = np.hstack([np.equal.outer(own, range(own.max() + 1)) for own in levels.values()])
        self._columns = _within_blocks(indicators.astype(float), blocks)
        self.values = _within_blocks(values[:, None], blocks)[:, 0]
        self._products, self._sums = self._columns.T @ self._columns, self._columns.T @ self.values

    def fitted(self, terms: Container[Term]) -> tuple[np.ndarray, int]:
        """The fitted values, and the degrees of freedom that those terms take."""
        used, coefficients = np.array([term in terms for term in self._terms]), np.zeros(len(self._terms))
        sizes, directions = np.linalg.eigh(self._products[np.ix_(used, used)])
        real = sizes > 1e-10 * len(self.values)
        coefficients[used] = directions[:, real] @ (self._sums[used] @ directions[:, real] / sizes[real])
        return self._columns @ coefficients, int(real.sum())


def _affordable_terms(levels: dict[str, int], trials: int) -> list[Term]:
    keys = [key for key, count in levels.items() if count > 1]
    singles = sum(levels[key] for key in keys)
    doubles = (singles**2 - sum(levels[key] ** 2 for key in keys)) // 2
    for order, columns, count in ((2, singles + doubles, math.comb(len(keys) + 1, 2)), (1, singles, len(keys))):
        if trials * columns <= MOST_CELLS and count * columns**3 <= MOST_OPERATIONS:
            return [term for size in range(1, order + 1) for term in itertools.combinations(keys, size)]
    return []


def influences(condition: Condition, goal: Goal) -> list[Influence]:
    """The largest first. Each term is judged beside all others that do not contain it."""
    trials = [(c, t) for c in condition.configurations for t in c.measured if t.metrics.get(goal.objective, 0) > 0]
    measured = list({each.number: each for each, _ in trials}.values())
    keys = {key: None for each in condition.configurations for key in each.choices}
    terms = _affordable_terms({key: len({each.choices.get(key) for each in measured}) for key in keys}, len(trials))
    if not terms:
        return []
    places, blocks = _numbered(each.number for each, _ in trials), _numbered(trial.block for _, trial in trials)
    levels = {term: _numbered(tuple(map(each.choices.get, term)) for each in measured)[places] for term in terms}
    design = _Design(levels, blocks, np.log([trial.metrics[goal.objective] for _, trial in trials]))
    whole, rank = design.fitted(levels)
    freedom = len(trials) - rank - (blocks.max() + 1)
    noise = max(((design.values - whole) ** 2).sum() / max(1, freedom), 1e-18)
    total = max((design.values**2).sum(), 1e-18)
    found = []
    for term in terms:
        others = {other for other in terms if not set(term) <= set(other)}
        (without, fewer), (with_it, more) = design.fitted(others), design.fitted({*others, term})
        if more == fewer:  # It only ever changed together with other factors.
            continue
        squares, span = ((with_it - without) ** 2).sum(), 100 * math.expm1(min(np.ptp(with_it - without), 50))
        chance = scipy.special.fdtrc(more - fewer, max(1, freedom), squares / (more - fewer) / noise)
        p_value = min(1.0, float(chance) * len(terms)) if freedom else None
        matters = p_value is not None and p_value < ALPHA and span >= goal.min_gain_pct
        found.append(Influence(term, float(100 * squares / total), span, p_value, matters))
    return sorted(found, key=lambda influence: -influence.share_pct)
