"""Picks the next point to try. It keeps no state: all follows from the trials so far, so a search can resume."""

import itertools
import math
import statistics
from dataclasses import dataclass

import numpy as np

from pgdyno.tuning.space import Dimension, Point, changes, project
from pgdyno.tuning.surrogate import expected_improvements

SHARE_FOR_STARTS, SHARE_FOR_FINALS = 1 / 3, 1 / 7
CANDIDATES, LEADERS, CHANGES_AT_ONCE = 400, 3, 2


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
