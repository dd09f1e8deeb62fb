"""Picks the next point to try. It keeps no state: all follows from the trials so far, so a search can resume."""

import itertools
import math
import statistics
from dataclasses import dataclass

import numpy as np
import scipy

from pgdyno.tuning.space import Dimension, Point, changes, project

DRAWS, DRAWS_HEARD = 60, 6
MOST_SCORES = 200  # The best ones, so that a long search stays quick.
SHARE_FOR_STARTS, SHARE_FOR_FINALS = 1 / 3, 1 / 7
CANDIDATES, LEADERS, CHANGES_AT_ONCE = 400, 3, 2


def expected_improvements(
    space: list[Dimension],
    tried: list[Point],
    scores: list[float],
    candidates: list[Point],
    generator: np.random.Generator,
) -> np.ndarray:
    """By a Gaussian process. Only the order of the scores counts, so no penalty or stall outweighs the others.

    Few settings matter, and a handful of trials cannot tell which. So it draws many sets of weights for them, and each
    has a say by how well it explains the scores.
    """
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


@dataclass(frozen=True)
class Observation:
    """A lower score is better. It is the logarithm of the objective, or None while the trial runs."""

    point: Point
    score: float | None


@dataclass(frozen=True)
class Search:
    space: list[Dimension]
    budget: int
    seed: int
    starts: list[Point]

    def next_point(self, seen: list[Observation]) -> Point | None:
        """None once the budget or the space is used up."""
        tried = [each.point for each in seen]
        if len(seen) >= self.budget:
            return None
        fresh = [point for point in self.starts if point not in tried]
        if fresh and len(seen) <= max(1, SHARE_FOR_STARTS * self.budget):
            return fresh[0]
        if self.budget - len(seen) <= SHARE_FOR_FINALS * self.budget and (final := self._final(seen)):
            return final
        if len({tuple(point.values()) for point in tried}) >= math.prod(len(each.levels) for each in self.space):
            return None
        return self._suggestion(seen, tried)

    def _suggestion(self, seen: list[Observation], tried: list[Point]) -> Point:
        generator = np.random.default_rng([self.seed, len(seen)])
        scored = [(each.point, each.score) for each in seen if each.score is not None]
        leaders = [point for point, _ in _ranking(seen)[:LEADERS]]
        candidates: list[Point] = []
        while not candidates:
            candidates = [point for point in self._candidates(leaders, generator) if point not in tried]
        if len(scored) < 2:
            return candidates[0]
        points, scores = [point for point, _ in scored], [score for _, score in scored]
        return candidates[int(expected_improvements(self.space, points, scores, candidates, generator).argmax())]

    def _candidates(self, leaders: list[Point], generator: np.random.Generator) -> list[Point]:
        """Points from anywhere, and the leaders with a few of their settings changed."""
        places = generator.integers([len(each.levels) for each in self.space], size=(CANDIDATES, len(self.space)))
        points = [{each.name: each.levels[at] for each, at in zip(self.space, row, strict=True)} for row in places]
        kept = generator.random(places.shape) > CHANGES_AT_ONCE / max(len(self.space), 2 * CHANGES_AT_ONCE)
        for number in range(CANDIDATES // 2 if leaders else CANDIDATES, CANDIDATES):
            leader = leaders[number % len(leaders)]
            points[number] |= {each.name: leader[each.name] for each in itertools.compress(self.space, kept[number])}
        return points

    def _final(self, seen: list[Observation]) -> Point | None:
        """The leader without the changes that seem not to matter; then the leaders again, in case it was luck."""
        tried, leaders = [each.point for each in seen], [point for point, _ in _ranking(seen)[:2]]
        if not leaders:
            return None
        changed = changes(self.space, leaders[0])
        names = sorted(changed, key=lambda name: -_merit(name, changed[name], seen))
        if len(names) > 2 and self.budget - len(seen) > 2:
            simpler = project(self.space, {name: changed[name] for name in names[: len(names) // 2]})
            if simpler not in tried:
                return simpler
        return next((point for point in leaders if tried.count(point) == 1), None)

    def winner(self, seen: list[Observation], tolerance: float) -> Point:
        """Of the points within `tolerance` of the best score, the one with the fewest changes."""
        ranking = _ranking(seen)
        equals = [point for point, score in ranking if score <= ranking[0][1] + tolerance]
        return min(equals, key=lambda point: len(changes(self.space, point)))


def _ranking(seen: list[Observation]) -> list[tuple[Point, float]]:
    scores: dict[tuple[tuple[str, str], ...], list[float]] = {}
    for each in seen:
        if each.score is not None:
            scores.setdefault(tuple(each.point.items()), []).append(each.score)
    return sorted(((dict(point), statistics.fmean(own)) for point, own in scores.items()), key=lambda pair: pair[1])


def _merit(name: str, level: str, seen: list[Observation]) -> float:
    """How many places higher the points with this level rank than the others."""
    places: dict[bool, list[int]] = {True: [], False: []}
    for place, (point, _) in enumerate(_ranking(seen)):
        places[point[name] == level].append(place)
    return statistics.fmean(places[False] or [0]) - statistics.fmean(places[True])
