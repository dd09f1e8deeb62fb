"""An experiment's trials and advice, remembered until they change, since readers ask for the same again."""

import dataclasses
import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from pgdyno.matrix import goal
from pgdyno.model.records import Experiment, Goal, Json, Trial
from pgdyno.store.store import Store
from pgdyno.usecases import advising, history, tuning

MOST_REMEMBERED = 5000
MOST_TRIALS_REMEMBERED = 300_000  # Counted again in each thing that is remembered of their experiment.
T = TypeVar("T")
P = ParamSpec("P")


@dataclass(frozen=True, repr=False)
class Finding:
    """One condition's advice. `trials` has the ids for each row of its comparison, the baseline's first."""

    advice: Json
    trials: list[list[int]]
    wanted: Goal

    def __repr__(self) -> str:
        """Tells it from the experiment's other findings, in the key of what is worked out from it."""
        return f"Finding({self.trials[0][0]}, {self.wanted})"


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    stamp: object = None
    weight: int = 0
    value: Any = None


_entries: dict[object, _Entry] = {}  # The least recently used first.
_entries_lock = threading.Lock()


def remembered(work: Callable[Concatenate[Store, Experiment, P], T]) -> Callable[Concatenate[Store, Experiment, P], T]:
    """Readers who ask at once wait for one of them to do the work. Nobody may change the value."""

    @functools.wraps(work)
    def recall(store: Store, experiment: Experiment, /, *arguments: P.args, **named: P.kwargs) -> T:
        what = work, repr(arguments), repr(named)
        return _recall(store, experiment, what, lambda: work(store, experiment, *arguments, **named))

    return recall


def _recall(store: Store, experiment: Experiment, what: object, work: Callable[[], T]) -> T:
    key, stamp = (
        (store.home, experiment.uid, what),
        (store.catalogue.revision(experiment.id), experiment.goal, experiment.notes),
    )
    with _entries_lock:
        entry = _entries[key] = _entries.pop(key, _Entry())
    with entry.lock:
        if entry.stamp != stamp:
            entry.value, entry.stamp = work(), stamp
            entry.weight = sum(store.trials.counts(experiment.id).values())
            _forget_the_oldest()
        return cast(T, entry.value)


def _forget_the_oldest() -> None:
    with _entries_lock:
        weight = sum(entry.weight for entry in _entries.values())
        while len(_entries) > MOST_REMEMBERED or (weight > MOST_TRIALS_REMEMBERED and len(_entries) > 1):
            weight -= _entries.pop(next(iter(_entries))).weight


@remembered
def trials_of(store: Store, experiment: Experiment) -> dict[int, Trial]:
    """By id, and without their `setup`, which is most of their size."""
    return {trial.id: dataclasses.replace(trial, setup={}) for trial in store.trials.of(experiment.id)}


@remembered
def _findings(store: Store, experiment: Experiment, wanted: Goal) -> list[Finding]:
    return [
        Finding(
            advising.advice_document(advice), [[t.id for t in row.configuration.trials] for row in advice.rows], wanted
        )
        for advice in advising.advice_for(store, dataclasses.replace(experiment, goal=wanted))
    ]


def findings_of(store: Store, experiment: Experiment, goal_keys: Json | None = None) -> list[Finding]:
    return _findings(store, experiment, goal.override(experiment.goal, goal_keys))


recommendations_of = remembered(advising.recommend)
tuning_of = remembered(tuning.progress)
history_of = remembered(history.history_of)
