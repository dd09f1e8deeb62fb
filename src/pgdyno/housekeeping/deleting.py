"""Deletes experiments, by name or by their age and size."""

import shutil
import time
from collections.abc import Sequence
from typing import Annotated, TypedDict

from pydantic import Field

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution.experiments import current
from pgdyno.inputs.validation import BYTES, SECONDS, Schema, quantity
from pgdyno.model.records import Experiment, Named
from pgdyno.model.states import ACTIVE_STATES
from pgdyno.model.words import plural, size
from pgdyno.store.citations import Citation
from pgdyno.store.store import Store
from pgdyno_agent.formats.files import tree_size

AGES = {name: SECONDS[name] for name in ("s", "min", "h", "d")} | {"w": 7 * 86400, "y": 365 * 86400}
AGES |= {"days": AGES["d"], "weeks": AGES["w"]}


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


def prune(store: Store, asked: Pruning) -> Deletion:
    """The oldest go first. Those that run, and those that an applied change cites, stay."""
    if asked.older_than is None and asked.max_size is None:
        raise BadInput("give an age, such as --older-than 90d, or a size to come under, such as --max-size 10GB")
    stored = [(each, _doomed(store, each)) for each in store.experiments.newest_first()[::-1]]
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
    if state == "interrupted" and experiment.inventory:
        return "it was interrupted, and its hosts may still be at work"
    return f"it is {state}" if state in ACTIVE_STATES else None


def _carry_out(store: Store, doomed: list[Doomed], spared: list[Spared], dry_run: bool) -> Deletion:
    # A worker is queued in a transaction too, so none can start between the look and the deletion.
    with store.transaction():
        for each in doomed:
            if reason := _in_use(store, store.experiments.find(each["id"])):
                raise PgdynoError(f"nothing was deleted: cancel {each['name']} (#{each['id']}) first, since {reason}")
            if not dry_run:
                store.experiments.delete(each["id"])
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


def _remove_folders(store: Store) -> list[str]:
    """Also those that an interrupted deletion left. An id is never given twice."""
    with store.transaction():
        kept = {str(number) for number, _ in store.catalogue.newest(-1)}
        last = store.experiments.last_id()
        folders = [each for each in store.folder(0).parent.glob("[0-9]*") if each.name.isdigit()]
    left = [each for each in folders if each.name not in kept and int(each.name) <= last]
    for folder in left:
        shutil.rmtree(folder, ignore_errors=True)
    return [f"{folder} could not be removed." for folder in left if folder.exists()]
