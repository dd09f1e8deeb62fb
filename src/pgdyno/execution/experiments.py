"""Submitting, resuming and cancelling experiments, and cleaning up after them."""

import dataclasses
import functools
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from pgdyno import paths
from pgdyno.errors import BadInput
from pgdyno.execution import background, preflight, taken_dumps, worker
from pgdyno.execution.playbook import run_playbook
from pgdyno.execution.worker import Afterwards
from pgdyno.inputs.connection_strings import for_libpq
from pgdyno.matrix import database
from pgdyno.model.plans import Plan
from pgdyno.model.records import ACTIVE_STATES, Experiment, ExperimentState, Json
from pgdyno.store.store import Store
from pgdyno.strategies.registry import strategy_of
from pgdyno.strategies.repeats import AutoRepeats, Extension, ExtensionPlan


def submit(store: Store, matrix: bytes, plan: Plan, inventory: Path, afterwards: Afterwards) -> Experiment:
    store.require_room()
    preflight.check(store.home, inventory, plan)
    matrix, address = database.without_address(matrix) if "inputs" in plan else (matrix, None)
    with store.transaction():
        experiment = store.experiments.add(plan["experiment"], "queued", plan["kind"], str(inventory))
        store.experiments.save_plan(
            experiment.id, matrix, {**plan, "trials": [], "at_first": (len(plan["engines"]), len(plan["datasets"]))}
        )
        for spec in plan["trials"]:
            store.trials.append(experiment.id, spec)
    if address:
        taken_dumps.announce(store.folder(experiment.id), for_libpq(address))
    _start_worker(store, experiment, afterwards)
    return experiment


def resume(store: Store, experiment: Experiment, afterwards: Afterwards, inventory: Path | None = None) -> None:
    """Does nothing to an experiment that is finished or still running."""
    if not experiment.is_the_labs:
        raise BadInput("only an experiment that the lab ran can be resumed")
    unfinished = any(each.state in ACTIVE_STATES or each.failed_by_chance for each in store.trials.of(experiment.id))
    # It may have been stopped between two batches.
    may_go_on = experiment.state != "done" and strategy_of(store, experiment).is_open_ended
    if unfinished or may_go_on or experiment.state in ACTIVE_STATES:
        _start_worker(store, experiment, afterwards, inventory)


def _repeats_of(store: Store, experiment: Experiment) -> AutoRepeats:
    if not experiment.is_the_labs:
        raise BadInput("an imported experiment has no matrix to run; import more runs under its name")
    return AutoRepeats(store, experiment)


def plan_extension(store: Store, experiment: Experiment, asked: Extension) -> ExtensionPlan:
    return (repeats := _repeats_of(store, experiment)).cost_of(repeats.count_of(asked))


def extend(
    asked: Extension, store: Store, experiment: Experiment, afterwards: Afterwards, inventory: Path | None = None
) -> None:
    count = (repeats := _repeats_of(store, experiment)).count_of(asked)
    if not _start_worker(store, experiment, afterwards, inventory, lambda: repeats.add(count)):
        raise BadInput(f"experiment {experiment.id} is still running; extend it when it has ended")


def _start_worker(
    store: Store,
    experiment: Experiment,
    afterwards: Afterwards,
    inventory: Path | None = None,
    add_trials: Callable[[], None] = lambda: None,
) -> bool:
    def queue() -> None:
        store.require_room()
        with store.transaction():
            store.bookings.remove_all(experiment.id)
            store.experiments.set_cancel_requested(experiment.id, False)
            store.experiments.set_state(experiment.id, "queued")
            for trial in store.trials.of(experiment.id):
                if trial.failed_by_chance:
                    store.trials.run_again(experiment.id, trial)
            add_trials()
            if inventory:
                store.experiments.set_inventory(experiment.id, str(inventory))

    return background.start(
        store.folder(experiment.id), functools.partial(worker.work, store.home, experiment.id, afterwards), queue
    )


def current(store: Store, experiment: Experiment) -> Experiment:
    """The experiment now. One that should be active but has lost its worker is `interrupted`."""
    alive = background.is_alive(store.folder(experiment.id))
    experiment = store.experiments.find(experiment.id)
    if experiment.state in ACTIVE_STATES and not alive:
        return dataclasses.replace(experiment, state="interrupted", phase=None)
    return experiment


def cancel(store: Store, experiment: Experiment) -> bool:
    """Returns once the hosts are clean, and says whether there was anything to stop."""
    state = current(store, experiment).state
    if state not in (*ACTIVE_STATES, "interrupted"):
        return False
    store.experiments.set_cancel_requested(experiment.id, True)
    background.wait(store.folder(experiment.id))
    if current(store, experiment).state == "interrupted":
        if experiment.inventory:
            clean_hosts(store, Path(experiment.inventory), [experiment.uid])
        store.trials.requeue_running(experiment.id)
        store.experiments.set_state(experiment.id, "cancelled")
    return True


def discard_the_rest(store: Store, experiment: Experiment) -> None:
    """Makes a cancelled experiment one that is done, with the trials that it has."""
    with store.transaction():
        if current(store, experiment).state != "cancelled":
            return
        if "done" not in store.trials.counts(experiment.id):
            raise BadInput(f"experiment {experiment.id} has no finished trial to keep; delete it instead")
        store.trials.discard_queued(experiment.id)
        store.experiments.set_state(experiment.id, "done")


def clean(store: Store, inventory: Path, everything: bool) -> Json:
    """Stops this home's experiments on the inventory's hosts, and says what was undone on each host."""
    experiments = store.experiments.newest_first()
    stopped = [e.name for e in experiments if e.inventory == str(inventory) and cancel(store, e)]
    idle = [
        e.uid for e in experiments if (e.state != "done" or e.notes) and current(store, e).state not in ACTIVE_STATES
    ]
    if everything:
        taken_dumps.remove_all_but([each.uid for each in experiments])
        shutil.rmtree(paths.cache() / "made", ignore_errors=True)
    return {"cancelled": stopped, "hosts": clean_hosts(store, inventory, idle, everything)}


def clean_hosts(store: Store, inventory: Path, uids: list[str], everything: bool = False) -> Json:
    log = store.home / "clean.log"
    outcome = run_playbook("clean", inventory, {"pgdyno_experiments": uids, "pgdyno_clean_everything": everything}, log)
    outcome.raise_for_failures(log)
    return {host: outcome.reported(host, "cleaned")[0] for host in outcome.reports}


def active(store: Store) -> list[Experiment]:
    return list(map(store.experiments.find, in_states(store, store.catalogue.matching(), ACTIVE_STATES)))


def in_states(store: Store, stored: dict[int, ExperimentState], wanted: Collection[str]) -> list[int]:
    """Only its worker's lock tells whether an experiment that is stored as active was interrupted."""

    def state_now(number: int, state: str) -> str:
        return current(store, store.experiments.find(number)).state if state in ACTIVE_STATES else state

    return [number for number, state in stored.items() if state_now(number, state) in wanted]
