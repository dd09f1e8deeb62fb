"""One host's share of an experiment: a playbook for each trial, and each result stored as it ends."""

import json
from collections.abc import Callable
from pathlib import Path

from pgdyno.analysis.result import result_of
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.model.records import Json, Trial
from pgdyno.readers.bundle import read_bundle
from pgdyno.runner.playbook import run_playbook
from pgdyno.store.experiments import Host
from pgdyno.store.store import Store

# The tasks of the role pgdyno_trial.
PHASES = {
    "Reset the cluster": "resetting",
    "Measure": "measuring",
    "Cut the power": "crash test",
    "Recover": "recovering",
    "Collect the bundle": "collecting",
}


def work_through_queue(home: Path, experiment_id: int, host: Host) -> None:
    with Store(home) as store:

        def cancelled() -> bool:
            return bool(store.experiments.find(experiment_id).cancel_requested)

        while not cancelled() and (trial := store.trials.claim(experiment_id, host.name, host.kind)):
            _run_trial(store, experiment_id, trial, cancelled)


def _run_trial(store: Store, experiment_id: int, trial: Trial, cancelled: Callable[[], bool]) -> None:
    folder, key = store.folder(experiment_id), f"{trial.id:05d}"
    bundle, log = folder / "bundles" / str(trial.host) / key, folder / "ansible.log"

    def show_task(event: Json) -> None:
        if event["event"] == "task" and event["task"] in PHASES:
            store.trials.set_phase(trial.id, PHASES[event["task"]])

    # A worker that was killed may have left the bundle without storing it.
    if not bundle.exists():
        plan = folder / f".trial-{key}.json"
        plan.write_text(json.dumps({"trials": [{**store.trials.spec(trial.id), "key": key}]}))
        variables = {"pgdyno_plan": plan, "pgdyno_bundles": folder / "bundles"}
        inventory = Path(str(store.experiments.find(experiment_id).inventory))
        outcome = run_playbook("trial", inventory, variables, log, trial.host, show_task, cancelled)
        plan.unlink()
        if not bundle.exists():
            if outcome.stopped:
                return
            outcome.raise_for_failures(log)
            raise PgdynoError(f"{trial.host}: the trial was cancelled on the host")
    try:
        store.trials.record(trial.id, result_of(read_bundle(bundle)), bundle)
    except BadInput as error:
        store.trials.fail(trial.id, str(error))
