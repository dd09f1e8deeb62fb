"""Deletes experiments, by name or by their age and size."""

import shutil
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypedDict

from pydantic import Field

from pgdyno.errors import BadInput, HomeFull, PgdynoError, option
from pgdyno.execution import taken_dumps
from pgdyno.execution.experiments import current
from pgdyno.inputs.validation import BYTES, SECONDS, Schema, quantity
from pgdyno.model.records import ACTIVE_STATES, Experiment, Named
from pgdyno.model.words import plural, size
from pgdyno.store.citations import Citation
from pgdyno.store.home import is_full, obstacle
from pgdyno.store.store import Store
from pgdyno_agent.formats.files import tree_size

DELETED = ".deleted-"  # With its uid, marks the folder of an experiment that is being deleted.
AGES = {name: SECONDS[name] for name in ("s", "min", "h", "d")} | {"w": 7 * 86400, "y": 365 * 86400}
AGES |= {"month": 30 * 86400}
AGES |= {
    f"{name}{s}": AGES[name if name in AGES else name[0]]
    for name in ("day", "week", "month", "year")
    for s in ("", "s")
}


class Doomed(Named):
    """`cited_by` has the applied changes that name it as their evidence."""

    created: float
    trials: int
    bytes: int
    cited_by: list[Citation]


class Spared(Named):
    reason: str


class Deletion(TypedDict):
    """With `dry_run`, nothing was deleted."""

    dry_run: bool
    experiments: list[Doomed]
    spared: list[Spared]
    bytes: int
    warnings: list[str]
    summary: str


class Pruning(Schema):
    """`only` holds it to the ids that a dry run showed."""

    older_than: Annotated[float, quantity(AGES, None, "d"), Field(ge=0)] | None = None
    max_size: Annotated[float, quantity(BYTES, None, "B"), Field(ge=0)] | None = None
    dry_run: bool = False
    only: list[int] | None = None


def delete(store: Store, experiments: Sequence[Experiment], dry_run: bool = False) -> Deletion:
    """All or nothing."""
    doomed = [_doomed(store, each) for each in {each.id: each for each in experiments}.values()]
    return _carry_out(store, doomed, [], dry_run)


def prune(store: Store, asked: Pruning, among: list[Experiment]) -> Deletion:
    """The oldest go first. Those that run, and those that an applied change cites, stay."""
    if asked.older_than is None and asked.max_size is None:
        raise BadInput(
            f"give {option('older_than', '90d')} for an age, or {option('max_size', '10GB')} for a size to come under"
        )
    stored = [(each, _doomed(store, each)) for each in among]
    left, doomed, spared = sum(own["bytes"] for _, own in stored), [], []
    for experiment, own in stored:
        is_old = (
            asked.older_than is not None and _last_change(store, experiment) < time.time() - asked.older_than * 86400
        )
        if not (is_old or (asked.max_size is not None and left > asked.max_size)):
            continue
        if reason := _in_use(store, experiment) or "an applied change cites it" * bool(own["cited_by"]):
            spared.append(Spared(id=own["id"], name=own["name"], reason=reason))
        elif asked.only is None or own["id"] in asked.only:
            doomed.append(own)
            left -= own["bytes"]
    done = _carry_out(store, doomed, spared, asked.dry_run)
    if doomed and not asked.dry_run:
        store.shrink()
    return done


def _last_change(store: Store, experiment: Experiment) -> float:
    """One that was extended is as old as its newest trial."""
    return max([experiment.created, *(trial.finished or 0 for trial in store.trials.of(experiment.id))])


def _doomed(store: Store, experiment: Experiment) -> Doomed:
    folder = store.folder(experiment.id)
    return {
        "id": experiment.id,
        "name": experiment.name,
        "created": experiment.created,
        "trials": sum(store.trials.counts(experiment.id).values()),
        "bytes": store.experiments.stored_bytes(experiment.id) + (tree_size(folder) if folder.is_dir() else 0),
        "cited_by": store.citations.of(experiment.id),
    }


def _in_use(store: Store, experiment: Experiment) -> str | None:
    state = current(store, experiment).state
    if state == "interrupted" and experiment.is_the_labs:
        return "it was interrupted, and its hosts may still be at work"
    return f"it is {state}" if state in ACTIVE_STATES else None


def _carry_out(store: Store, doomed: list[Doomed], spared: list[Spared], dry_run: bool) -> Deletion:
    for each in doomed:
        _require_idle(store, each)
    if doomed and not dry_run:
        _delete_rows(store, doomed)
    warnings = [
        f"A change that is applied on {', '.join(dict.fromkeys(cited['host'] for cited in each['cited_by']))} cites "
        f"{each['name']} (#{each['id']}). It stays in force and can be undone, but its trials cannot be looked up."
        for each in doomed
        if each["cited_by"]
    ]
    warnings += [] if dry_run else _remove_folders(store)
    total, trials = sum(each["bytes"] for each in doomed), sum(each["trials"] for each in doomed)
    what = f"{doomed[0]['name']} (#{doomed[0]['id']})" if len(doomed) == 1 else plural(len(doomed), "experiment")
    summary = (
        f"{'This would delete' if dry_run else 'Deleted'} {what}, with {plural(trials, 'trial')} and {size(total)}."
    )
    return {
        "dry_run": dry_run,
        "experiments": doomed,
        "spared": spared,
        "bytes": total,
        "warnings": warnings,
        "summary": summary if doomed else "There is nothing to delete.",
    }


def _require_idle(store: Store, doomed: Doomed) -> Experiment:
    if reason := _in_use(store, experiment := store.experiments.find(doomed["id"])):
        raise PgdynoError(f"nothing was deleted: cancel {doomed['name']} (#{doomed['id']}) first, since {reason}")
    return experiment


def _delete_rows(store: Store, doomed: list[Doomed]) -> None:
    def attempt() -> None:
        # A worker is queued in a transaction too, so none can start between the look and the deletion.
        with store.transaction():
            for experiment in [_require_idle(store, each) for each in doomed]:
                if (folder := store.folder(experiment.id)).is_dir():
                    (folder / f"{DELETED}{experiment.uid}").touch()
                store.experiments.delete(experiment.id)

    if is_full(store.home):
        store.use_reserve()
    try:
        attempt()
    except (sqlite3.OperationalError, OSError):
        if not isinstance(obstacle(store.home), HomeFull):
            raise
        # Only their own files can make the room now.
        for each in doomed:
            _remove(store.folder(each["id"]), store.experiments.find(each["id"]).uid)
        store.use_reserve()
        attempt()


def _remove(folder: Path, uid: str) -> None:
    taken_dumps.remove(uid, taken_dumps.cache_of(folder))
    shutil.rmtree(folder / "bundles", ignore_errors=True)  # While the mark is still there.
    shutil.rmtree(folder, ignore_errors=True)


def _remove_folders(store: Store) -> list[str]:
    """Also those that an interrupted deletion left. One without its mark may be all that is left of a lost database."""
    marks = list(store.folder(0).parent.glob(f"[0-9]*/{DELETED}*"))
    kept = {str(number) for number, _ in store.catalogue.newest(-1)}
    left = {mark.parent: mark.name.removeprefix(DELETED) for mark in marks if mark.parent.name not in kept}
    for folder, uid in left.items():
        _remove(folder, uid)
    return [f"{folder} could not be removed." for folder in left if folder.exists()]
