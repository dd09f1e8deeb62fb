"""Guesses the scores of points that have not been tried from those that have: a Gaussian process.

Few settings matter, and a handful of trials cannot tell which. So it draws many sets of weights for them, and each has
a say by how well it explains the scores.
"""

import numpy as np
import scipy

from pgdyno.tuning.space import Dimension, Point

DRAWS, DRAWS_HEARD = 60, 6
MOST_SCORES = 200  # The best ones, so that a long search stays quick.


def expected_improvements(
    space: list[Dimension],
    tried: list[Point],
    scores: list[float],
    candidates: list[Point],
    generator: np.random.Generator,
) -> np.ndarray:
    """Only the order of the scores counts, so neither a failure's penalty nor one stall outweighs the others."""
    order = np.argsort(scores, kind="stable")[:MOST_SCORES]
    ranks = np.mean(
        [np.searchsorted(np.sort(scores), np.array(scores)[order], side) for side in ("left", "right")], axis=0
    )
    values = scipy.special.ndtri(ranks / len(scores))
    known = [tried[place] for place in order]
    among, towards = _distances(space, known, known), _distances(space, candidates, known)
    fits = []
    for _ in range(DRAWS):
        weights, noise = generator.dirichlet([0.5] * len(space)), generator.uniform(0.05, 0.4)
        covariance = _kernel(among, weights) + noise * np.eye(len(known))
        inverse = np.linalg.inv(covariance)
        fits.append((-(values @ inverse @ values + np.linalg.slogdet(covariance)[1]) / 2, weights, inverse))
    fits.sort(key=lambda fit: -fit[0])
    total = np.zeros(len(candidates))
    for likelihood, weights, inverse in fits[:DRAWS_HEARD]:
        near = _kernel(towards, weights)
        gap = (_kernel(among, weights) @ inverse @ values).min() - near @ inverse @ values
        spread = np.sqrt(np.maximum(1 - ((near @ inverse) * near).sum(axis=1), 1e-9))
        density = np.exp(-((gap / spread) ** 2) / 2) / np.sqrt(2 * np.pi)
        improvement = gap * scipy.special.ndtr(gap / spread) + spread * density
        total += np.exp(likelihood - fits[0][0]) * improvement
    return total


def _distances(space: list[Dimension], points: list[Point], others: list[Point]) -> np.ndarray:
    """From 0 to 1 in each dimension. Levels that are words are all equally far apart."""
    parts = []
    for each in space:
        places = [np.array([each.levels.index(point[each.name]) for point in own]) for own in (points, others)]
        steps = np.abs(np.subtract.outer(*places))
        parts.append(steps > 0 if each.unit is None else steps / (len(each.levels) - 1))
    return np.stack(parts, axis=-1).astype(float)


def _kernel(distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-distances @ weights))
