"""Picks the next point to try. It keeps no state: all follows from the trials so far, so a search can resume."""

import math
import random
import statistics
import warnings
from dataclasses import dataclass

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from pgdyno.tuning.space import Dimension, Point, changes, project

RANDOM_TRIALS = 5  # Counting the baseline and the starting points.
SHARE_FOR_STARTS, SHARE_FOR_FINALS = 1 / 3, 1 / 7
ASKS = 8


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
        point, generator = self._suggestion(seen, tried), random.Random(f"{self.seed} {len(seen)}")
        while point in tried:
            moved = generator.choice(self.space)
            point = {**point, moved.name: generator.choice(moved.levels)}
        return point

    def _suggestion(self, seen: list[Observation], tried: list[Point]) -> Point:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        shapes: dict[str, BaseDistribution] = {
            each.name: CategoricalDistribution(range(len(each.levels)))
            if each.unit is None
            else IntDistribution(0, len(each.levels) - 1)
            for each in self.space
        }
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_TRIALS, multivariate=True, seed=(self.seed * 1009 + len(seen)) % 2**32
            )
        study = optuna.create_study(sampler=sampler)
        for each in (each for each in seen if each.score is not None):
            places = {own.name: own.levels.index(each.point[own.name]) for own in self.space}
            study.add_trial(optuna.trial.create_trial(params=places, distributions=shapes, value=each.score))
        for _ in range(ASKS):
            places = study.ask(shapes).params
            if (point := {own.name: own.levels[places[own.name]] for own in self.space}) not in tried:
                break
        return point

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
