"""Planning, submitting, resuming and cancelling experiments, and cleaning up after them."""

import dataclasses
import os
import time
from collections.abc import Callable, Collection
from pathlib import Path

from pgdyno import paths
from pgdyno.errors import BadInput
from pgdyno.execution import preflight, taken_dumps, workers
from pgdyno.execution.playbook import check_inventory, run_playbook
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import read_file
from pgdyno.matrix import database
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno.model.plans import Plan
from pgdyno.model.records import Experiment, Json
from pgdyno.model.states import ACTIVE_STATES, ExperimentState
from pgdyno.store.store import Store


def _plan(content: bytes, folder: Path) -> Plan:
    return make_plan(parse(content, folder))


def read_matrix(name: str, plan: Callable[[bytes, Path], Plan] = _plan) -> tuple[bytes, Plan]:
    """The text and the plan of a file, or of a shipped matrix such as `demo`."""
    file = Path(name) if os.path.isfile(name) else paths.shipped_matrices().get(name, Path(name))
    content = read_file(file, "matrix", yaml_text.MAX_BYTES)
    try:
        return content, plan(content, file.absolute().parent)
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None


def usable_inventory(inventory: Path | None) -> Path:
    if inventory is None:
        return paths.default_inventory()
    check_inventory(inventory)
    return inventory.absolute()


def submit(store: Store, matrix: bytes, plan: Plan, inventory: Path) -> Experiment:
    store.require_room()
    preflight.check(store.home, inventory, plan)
    matrix, address = database.without_address(matrix) if "inputs" in plan else (matrix, None)
    with store.transaction():
        experiment = store.experiments.add(plan["experiment"], "queued", str(inventory))
        store.experiments.save_plan(experiment.id, matrix, {**plan, "trials": []})
        for spec in plan["trials"]:
            store.trials.append(experiment.id, spec)
    if address:
        taken_dumps.announce(store.folder(experiment.id), address)
    _start_worker(store, experiment)
    return experiment


def resume(store: Store, experiment: Experiment, inventory: Path | None = None) -> Experiment:
    """Does nothing to an experiment that is finished or still running."""
    trials = store.trials.of(experiment.id)
    unfinished = any(trial.state in ACTIVE_STATES or trial.failed_by_chance for trial in trials)
    # It may have been stopped between two automatic repeats.
    may_go_on = experiment.state != "done" and store.experiments.budget_s(experiment.id)
    if experiment.inventory and (unfinished or may_go_on or experiment.state in ACTIVE_STATES):
        _start_worker(store, experiment, inventory and usable_inventory(inventory))
    return experiment


def extend(
    store: Store, experiment: Experiment, repeats: int | None, time: str | None, inventory: Path | None = None
) -> Experiment:
    """Adds that many repeats, or as many as fit in that time, or else as many as the advice asks for."""
    from pgdyno.execution import repeating  # SciPy is slow to import.

    if not experiment.inventory:
        raise BadInput("an imported experiment has no matrix to run; import more runs under its name")
    count = repeating.repeats_to_add(store, experiment, repeats, time)
    hosts = inventory and usable_inventory(inventory)
    if not _start_worker(store, experiment, hosts, lambda: repeating.add_repeats(store, experiment, count)):
        raise BadInput(f"experiment {experiment.id} is still running; extend it when it has ended")
    return experiment


def _start_worker(
    store: Store, experiment: Experiment, inventory: Path | None = None, add_trials: Callable[[], None] = lambda: None
) -> bool:
    def queue() -> None:
        store.require_room()
        with store.transaction():
            store.experiments.set_cancel_requested(experiment.id, False)
            store.experiments.set_state(experiment.id, "queued")
            for trial in store.trials.of(experiment.id):
                if trial.failed_by_chance:
                    store.trials.run_again(experiment.id, trial)
            add_trials()
            if inventory:
                store.experiments.set_inventory(experiment.id, str(inventory))

    arguments = [str(store.home), str(experiment.id)]
    return workers.start(store.folder(experiment.id), "pgdyno.execution.worker", arguments, queue)


def current(store: Store, experiment: Experiment) -> Experiment:
    """The experiment now. One that should be active but has lost its worker is `interrupted`."""
    alive = workers.is_alive(store.folder(experiment.id))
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
    while workers.is_alive(store.folder(experiment.id)):
        time.sleep(0.1)
    if current(store, experiment).state == "interrupted":
        if experiment.inventory:
            clean_hosts(store, Path(experiment.inventory), [experiment.uid])
        store.trials.requeue_running(experiment.id)
        store.experiments.set_state(experiment.id, "cancelled")
    return True


def clean(store: Store, inventory: Path | None, everything: bool) -> Json:
    """Stops this home's experiments on the inventory's hosts, and says what was undone on each host."""
    inventory = usable_inventory(inventory)
    experiments = store.experiments.newest_first()
    stopped = [e.name for e in experiments if e.inventory == str(inventory) and cancel(store, e)]
    idle = [
        e.uid for e in experiments if (e.state != "done" or e.notes) and current(store, e).state not in ACTIVE_STATES
    ]
    if everything:
        taken_dumps.remove_all_but([each.uid for each in experiments])
    return {"cancelled": stopped, "hosts": clean_hosts(store, inventory, idle, everything)}


def clean_hosts(store: Store, inventory: Path, uids: list[str], everything: bool = False) -> Json:
    log = store.home / "clean.log"
    outcome = run_playbook("clean", inventory, {"pgdyno_experiments": uids, "pgdyno_clean_everything": everything}, log)
    outcome.raise_for_failures(log)
    return {host: outcome.reported(host, "cleaned")[0] for host in outcome.reports}


def in_states(store: Store, stored: dict[int, ExperimentState], wanted: Collection[str]) -> list[int]:
    """Only its worker's lock tells whether an experiment that is stored as active was interrupted."""

    def state_now(number: int, state: str) -> str:
        return current(store, store.experiments.find(number)).state if state in ACTIVE_STATES else state

    return [number for number, state in stored.items() if state_now(number, state) in wanted]
