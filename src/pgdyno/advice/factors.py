"""Which of a grid's factors, and which pairs of them, move the objective: an analysis of variance."""

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from pgdyno.advice.intervals import ALPHA
from pgdyno.model.conditions import Condition
from pgdyno.model.records import Goal

MOST_CELLS = 1_000_000  # Of the design matrix. Past that the interactions are left out, and then everything.
Term = tuple[str, ...]


@dataclass(frozen=True)
class Influence:
    """`span_pct` is how far the term moves the objective from its worst level to its best."""

    factors: Term
    share_pct: float
    span_pct: float
    p_value: float | None
    matters: bool


def _indicators(labels: Sequence[Hashable]) -> np.ndarray:
    levels = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.equal.outer([levels[label] for label in labels], range(len(levels))).astype(float)


def _fitted(parts: list[np.ndarray], values: np.ndarray) -> tuple[np.ndarray, int]:
    design = np.hstack(parts)
    coefficients, _, rank, _ = np.linalg.lstsq(design.T @ design, design.T @ values, rcond=1e-10)
    return design @ coefficients, int(rank)


def influences(condition: Condition, goal: Goal) -> list[Influence]:
    """The largest first. Each term is judged beside all others that do not contain it."""
    trials = [t for each in condition.configurations for t in each.measured if t.metrics.get(goal.objective, 0) > 0]
    keys = {key: None for each in condition.configurations for key in each.choices}
    levels = {key: len({trial.factors.get(key) for trial in trials}) for key in keys}
    terms: list[Term] = [(key,) for key, count in levels.items() if count > 1]
    terms += itertools.combinations([key for (key,) in terms], 2)
    for order in (2, 1):
        if len(trials) * sum(math.prod(levels[key] for key in term) for term in terms) > MOST_CELLS:
            terms = [term for term in terms if len(term) < order]
    if not terms:
        return []
    values = np.log([trial.metrics[goal.objective] for trial in trials])
    blocks = _indicators([trial.block for trial in trials])
    columns = {term: _indicators([tuple(t.factors.get(key) for key in term) for t in trials]) for term in terms}
    whole, rank = _fitted([blocks, *columns.values()], values)
    freedom = len(values) - rank
    noise = max(((values - whole) ** 2).sum() / max(1, freedom), 1e-18)
    total = max(((values - _fitted([blocks], values)[0]) ** 2).sum(), 1e-18)
    found = []
    for term in terms:
        others = [blocks, *(part for other, part in columns.items() if not set(term) <= set(other))]
        (without, fewer), (with_it, more) = _fitted(others, values), _fitted([*others, columns[term]], values)
        if more == fewer:  # It only ever changed together with other factors.
            continue
        squares, span = ((with_it - without) ** 2).sum(), 100 * math.expm1(min(np.ptp(with_it - without), 50))
        chance = special.fdtrc(more - fewer, max(1, freedom), squares / (more - fewer) / noise)
        p_value = min(1.0, float(chance) * len(terms)) if freedom else None
        matters = p_value is not None and p_value < ALPHA and span >= goal.min_gain_pct
        found.append(Influence(term, float(100 * squares / total), span, p_value, matters))
    return sorted(found, key=lambda influence: -influence.share_pct)
