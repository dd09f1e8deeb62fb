"""The process that owns one experiment's queue: it provisions, keeps each host busy, and cleans up."""

import json
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.model.hosts import kind_of
from pgdyno.model.records import Experiment, Json
from pgdyno.runner import workers
from pgdyno.runner.playbook import Outcome, run_playbook
from pgdyno.store.experiments import Host
from pgdyno.store.store import Store
from pgdyno.usecases.shift import work_through_queue


class Worker:
    def __init__(self, store: Store, experiment_id: int) -> None:
        self.store = store
        self.experiment = store.experiments.find(experiment_id)
        self.id = experiment_id
        self.inventory = Path(str(self.experiment.inventory))
        self.folder = store.folder(experiment_id)
        self.log = self.folder / "ansible.log"
        self.signalled = False

    def cancelled(self) -> bool:
        if self.signalled:
            self.store.experiments.set_cancel_requested(self.id, True)
        return bool(self.store.experiments.find(self.id).cancel_requested)

    def run(self) -> None:
        problem: PgdynoError | None = None
        self._wait_for_turn()
        if not self.cancelled():
            self.store.experiments.set_state(self.id, "running")
            try:
                self._measure(self._provision())
            except PgdynoError as error:
                problem = error
            finally:
                leftovers = self._clean_up()
            problem = problem or leftovers
        self._finish(problem)

    def _wait_for_turn(self) -> None:
        def is_ahead(other: Experiment) -> bool:
            earlier = other.state == "running" or (other.state == "queued" and other.id < self.id)
            return (
                earlier
                and other.inventory == self.experiment.inventory
                and workers.is_alive(self.store.folder(other.id))
            )

        while not self.cancelled():
            ahead = [
                other for other in self.store.experiments.newest_first() if other.id != self.id and is_ahead(other)
            ]
            if not ahead:
                return
            self.store.experiments.set_phase(self.id, f"waiting for experiment {ahead[0].id}")
            time.sleep(1)

    def _provision(self) -> list[Host]:
        plan = self.folder / "plan.json"
        plan.write_text(json.dumps(self.store.experiments.plan(self.id)))

        def show_task(event: Json) -> None:
            if event["event"] == "task":
                self.store.experiments.set_phase(self.id, event["task"])

        outcome = run_playbook(
            "provision", self.inventory, {"pgdyno_plan": plan}, self.log, None, show_task, self.cancelled
        )
        if outcome.stopped:
            return []
        outcome.raise_for_failures(self.log)
        self.store.experiments.set_phase(self.id, None)
        return [self._register(name, outcome) for name in sorted(outcome.reports)]

    def _register(self, name: str, outcome: Outcome) -> Host:
        (facts,) = outcome.reported(name, "host")
        engines = {engine["name"]: engine["id"] for engine in outcome.reported(name, "engine")}
        known = self.store.experiments.hosts(self.id)
        if name in known and known[name].engines != engines:
            raise BadInput(f"an engine on {name} has changed since this experiment began; run the matrix anew")
        host = known.get(name) or Host(name, kind_of(facts, {h.kind: h.facts for h in known.values()}), facts, engines)
        self.store.experiments.add_host(self.id, host)
        return host

    def _measure(self, hosts: list[Host]) -> None:
        if not hosts:
            return
        self.store.trials.share_out(self.id, list(dict.fromkeys(host.kind for host in hosts)))
        with ThreadPoolExecutor(len(hosts)) as pool:
            shifts = [pool.submit(work_through_queue, self.store.home, self.id, host) for host in hosts]
            while wait(shifts, timeout=0.5).not_done:
                self.cancelled()  # Passes a signal on to the threads.
        for shift in shifts:
            shift.result()

    def _clean_up(self) -> PgdynoError | None:
        self.store.experiments.set_phase(self.id, "cleaning up")
        outcome = run_playbook("clean", self.inventory, {"pgdyno_experiments": [self.experiment.uid]}, self.log)
        try:
            outcome.raise_for_failures(self.log)
        except PgdynoError as error:
            return PgdynoError(f"could not clean up: {error}")
        return None

    def _finish(self, problem: PgdynoError | None) -> None:
        self.store.trials.requeue_running(self.id)
        counts = self.store.trials.counts(self.id)
        if problem:
            self.store.experiments.set_state(self.id, "failed", str(problem), isinstance(problem, BadInput))
        elif "queued" in counts and self.cancelled():
            self.store.experiments.set_state(self.id, "cancelled")
        elif "queued" in counts:
            self.store.experiments.set_state(self.id, "failed", "some trials belong to hosts that the inventory lacks")
        elif "done" in counts:
            self.store.experiments.set_state(self.id, "done")
        else:
            self.store.experiments.set_state(self.id, "failed", "every trial failed")


def main(home: str, experiment_id: str) -> None:
    with Store(Path(home)) as store:
        worker = Worker(store, int(experiment_id))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(worker, "signalled", True))
        worker.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
