"""One host's share of an experiment: a playbook for each trial, and each result stored as it ends."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from pgdyno.errors import BadInput, HomeFull, PgdynoError
from pgdyno.execution.playbook import Event, run_playbook
from pgdyno.model.records import Trial
from pgdyno.results.bundle import read_bundle
from pgdyno.results.result import result_of
from pgdyno.store.experiments import Host
from pgdyno.store.store import Store

# The trial goes on without its connection, so the playbook can simply join it again.
RECONNECT_AFTER_S = (2, 10)
# The kernel, too, kills a server, when it is out of memory. That would happen every time.
MOST_RERUNS = 2


def work_through_queue(home: Path, experiment_id: int, host: Host, on_duty: set[str]) -> None:
    """`on_duty` is shared by all hosts' threads, and loses a host when it drops out."""
    try:
        with Store(home) as store:
            HostWorker(store, experiment_id, host).work(on_duty)
    finally:
        on_duty.discard(host.name)


class HostWorker:
    def __init__(self, store: Store, experiment_id: int, host: Host) -> None:
        self.store = store
        self.id = experiment_id
        self.host = host
        self.folder = store.folder(experiment_id)
        self.refill: Callable[[], bool] = lambda: False
        if store.experiments.tuning(experiment_id):
            from pgdyno.tuning import queueing  # Slow to import.

            self.refill = lambda: queueing.refill(store, experiment_id)

    def cancelled(self) -> bool:
        return bool(self.store.experiments.find(self.id).cancel_requested)

    def work(self, on_duty: set[str]) -> None:
        trials = self.store.trials
        while not self.cancelled():
            self.store.require_room()
            if trial := trials.claim(self.id, self.host.name, self.host.kind):
                try:
                    self._run(trial)
                except HomeFull:
                    raise
                except PgdynoError as error:
                    self.store.require_room()
                    self.store.experiments.add_note(self.id, f"A host dropped out in trial {trial.id}. {error}")
                    return
                # Even if it was just cancelled: an empty queue would pass for a finished search.
                self.refill()
                continue
            # With nothing of its own left, a host stands by for the repeats of any that drops out.
            with self.store.transaction():
                if self.refill():
                    continue
                unfinished = trials.unfinished_blocks(self.id, self.host.kind)
                for block, host in unfinished:
                    if host not in on_duty:
                        trials.release_block(self.id, block, host)
            if not unfinished:
                return
            time.sleep(0.2)

    def _run(self, trial: Trial) -> None:
        bundle = self.folder / "bundles" / self.host.name / f"{trial.id:05d}"
        # A worker that was killed may have left the bundle without storing it.
        if not bundle.exists():
            self._fetch(trial, bundle)
        if bundle.exists():
            try:
                self.store.trials.record(trial.id, result_of(read_bundle(bundle)), bundle)
            except BadInput as error:
                self.store.trials.fail(trial.id, str(error))
            self._run_again_if_killed(self.store.trials.get(trial.id))

    def _run_again_if_killed(self, trial: Trial) -> None:
        if trial.setup.get("failure") != "server_killed":
            return
        own = trial.block, trial.combination, trial.stage
        tries = [each for each in self.store.trials.of(self.id) if (each.block, each.combination, each.stage) == own]
        if len(tries) <= MOST_RERUNS:
            self.store.trials.queue_again(self.id, trial, trial.host)

    def _fetch(self, trial: Trial, bundle: Path) -> None:
        """Has the host run the trial. Raises if there is no bundle, unless the experiment was cancelled."""
        plan, log = self.folder / f".trial-{bundle.name}.json", self.folder / "ansible.log"
        plan.write_text(json.dumps({"trials": [{**self.store.trials.spec(trial.id), "key": bundle.name}]}))
        variables = {"pgdyno_plan": plan, "pgdyno_bundles": self.folder / "bundles"}
        inventory = Path(str(self.store.experiments.find(self.id).inventory))

        def show_task(event: Event) -> None:
            if phase := event.get("phase"):
                self.store.trials.set_phase(trial.id, phase)

        for pause_s in (*RECONNECT_AFTER_S, None):
            outcome = run_playbook("trial", inventory, variables, log, self.host.name, show_task, self.cancelled)
            if pause_s is None or not outcome.unreachable(self.host.name):
                break
            self.store.trials.set_phase(trial.id, "reconnecting")
            until = time.monotonic() + pause_s
            while time.monotonic() < until and not self.cancelled():
                time.sleep(0.2)
        plan.unlink()
        if any(failure.get("home_full") for failure in outcome.failures.values()):
            raise HomeFull(self.store.home)
        if not bundle.exists() and not self.cancelled():
            outcome.raise_for_failures(log)
            raise PgdynoError(f"{self.host.name}: the trial was cancelled on the host")
