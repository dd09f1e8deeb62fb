"""An experiment's trials and advice, remembered until they change, since readers ask for the same again."""

import dataclasses
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from pgdyno.model.records import Experiment, Json, Trial
from pgdyno.store.store import Store
from pgdyno.usecases import advising, history, tuning

MOST_REMEMBERED = 1000
MOST_TRIALS_REMEMBERED = 100_000
T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    """One condition's advice. `trials` has the ids for each row of its comparison, the baseline's first."""

    advice: Json
    trials: list[list[int]]


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    stamp: object = None
    weight: int = 0
    value: Any = None


_entries: dict[object, _Entry] = {}  # The least recently used first.
_entries_lock = threading.Lock()


def remembered(store: Store, experiment: Experiment, what: object, work: Callable[[], T]) -> T:
    """Readers who ask at once wait for one of them to do the work. Nobody may change the value."""
    key, stamp = (store.home, experiment.uid, what), (store.catalogue.revision(experiment.id), experiment.goal)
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


def trials_of(store: Store, experiment: Experiment) -> dict[int, Trial]:
    """By id, and without their `setup`, which is most of their size."""

    def read() -> dict[int, Trial]:
        return {trial.id: dataclasses.replace(trial, setup={}) for trial in store.trials.of(experiment.id)}

    return remembered(store, experiment, "trials", read)


def findings_of(store: Store, experiment: Experiment, goal_keys: Json | None = None) -> list[Finding]:
    def advise() -> list[Finding]:
        return [
            Finding(advising.advice_document(advice), [[t.id for t in row.configuration.trials] for row in advice.rows])
            for advice in advising.advice_for(store, experiment, goal_keys or None)
        ]

    return remembered(store, experiment, json.dumps(goal_keys or {}, sort_keys=True), advise)


def tuning_of(store: Store, experiment: Experiment) -> Json | None:
    return remembered(store, experiment, "tuning", lambda: tuning.progress(store, experiment))


def history_of(store: Store, experiment: Experiment) -> Json | None:
    return remembered(store, experiment, "history", lambda: history.history_of(store, experiment))
