"""Remembers what was worked out from an experiment until it changes, since readers ask for the same again."""

import contextlib
import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar, cast

import cachetools

from pgdyno.model.records import Experiment
from pgdyno.store.store import Store
from pgdyno_agent.formats.files import fingerprint, read_json, write_json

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


def _edition(store: Store, experiment: Experiment) -> str:
    """Pooled advice rests on other experiments too."""
    revision = store.catalogue.whole_revision() if experiment.goal.pooled else store.catalogue.revision(experiment.id)
    return repr((experiment.uid, revision, experiment.name, experiment.goal, experiment.notes))


def remembered(work: Callable[Concatenate[Store, Experiment, P], T]) -> Callable[Concatenate[Store, Experiment, P], T]:
    """Readers who ask at once wait for one of them to do the work. Nobody may change the value."""

    @functools.wraps(work)
    def recall(store: Store, experiment: Experiment, /, *arguments: P.args, **named: P.kwargs) -> T:
        def anew() -> _Remembered:
            value = work(store, experiment, *arguments, **named)
            return _Remembered(value, sum(store.trials.counts(experiment.id).values()))

        key = store.home, _edition(store, experiment), work, repr((arguments, named))
        return cast(T, _recall(key, anew).value)

    return recall


@functools.cache
def _code_edition() -> str:
    return fingerprint(sorted(file.stat().st_mtime for file in Path(__file__).parents[1].rglob("*.py")))


def outlasting_a_restart(work: Callable[[Store, Experiment], T]) -> Callable[[Store, Experiment], T]:
    """For a small JSON value. Its file counts only until the experiment or pgdyno's code changes, and may be lost."""

    @functools.wraps(work)
    def recall(store: Store, experiment: Experiment) -> T:
        file = store.folder(experiment.id) / f".{work.__name__.strip('_')}.json"
        edition = f"{_code_edition()} {_edition(store, experiment)}"
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            return cast(T, read_json(file)[edition])
        value = work(store, experiment)
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_json(file, {edition: value})
        return value

    return recall
