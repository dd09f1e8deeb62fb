"""Remembers what was worked out from an experiment until it changes, since readers ask for the same again."""

import functools
import threading
from collections.abc import Callable
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar, cast

import cachetools

from pgdyno.model.records import Experiment
from pgdyno.store.store import Store

MOST_REMEMBERED = 5000
MOST_TRIALS_REMEMBERED = 300_000  # Counted again in each thing that is remembered of their experiment.
T = TypeVar("T")
P = ParamSpec("P")


class _Remembered(NamedTuple):
    value: object
    trials: int


def _weight(entry: _Remembered) -> int:
    return max(entry.trials, MOST_TRIALS_REMEMBERED // MOST_REMEMBERED)


@cachetools.cached(
    cachetools.LRUCache(MOST_TRIALS_REMEMBERED, _weight), key=lambda key, _: key, condition=threading.Condition()
)
def _recall(key: object, work: Callable[[], _Remembered]) -> _Remembered:
    return work()


def remembered(work: Callable[Concatenate[Store, Experiment, P], T]) -> Callable[Concatenate[Store, Experiment, P], T]:
    """Readers who ask at once wait for one of them to do the work. Nobody may change the value."""

    @functools.wraps(work)
    def recall(store: Store, experiment: Experiment, /, *arguments: P.args, **named: P.kwargs) -> T:
        def anew() -> _Remembered:
            value = work(store, experiment, *arguments, **named)
            return _Remembered(value, sum(store.trials.counts(experiment.id).values()))

        edition = store.catalogue.revision(experiment.id), repr((experiment.goal, experiment.notes))
        return cast(T, _recall((store.home, experiment.uid, edition, work, repr((arguments, named))), anew).value)

    return recall
