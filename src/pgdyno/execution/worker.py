"""The process that owns one experiment's queue: it provisions, keeps each host busy, and cleans up."""

import contextlib
import logging
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from pgdyno.errors import BadInput, HomeFull, PgdynoError
from pgdyno.execution import background
from pgdyno.execution.host_worker import Shift, work_through_queue
from pgdyno.execution.playbook import run_playbook
from pgdyno.execution.provisioning import provide
from pgdyno.model.records import Experiment
from pgdyno.store.experiments import Host
from pgdyno.store.home import is_full
from pgdyno.store.store import Store
from pgdyno.strategies.registry import strategy_of
from pgdyno_agent.trial import life_cycle

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, store: Store, experiment_id: int) -> None:
        self.store = store
        self.experiment = store.experiments.find(experiment_id)
        self.id = experiment_id
        self.inventory = Path(str(self.experiment.inventory))
        self.folder = store.folder(experiment_id)
        self.log = self.folder / "ansible.log"
        self.plan = store.experiments.plan(experiment_id)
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
                self._measure(
                    provide(self.store, self.experiment, self.plan, self.plan.get("hosts", []), self.cancelled)
                )
            except PgdynoError as error:
                problem = error
            except (OSError, sqlite3.Error) as error:
                problem = PgdynoError(f"cannot store results: {error}")
            finally:
                leftovers = self._clean_up()
            problem = problem or leftovers
        if problem and is_full(self.store.home):
            problem = HomeFull(self.store.home)
        self._finish(problem)

    def _wait_for_turn(self) -> None:
        def is_ahead(other: Experiment) -> bool:
            earlier = other.state == "running" or (other.state == "queued" and other.id < self.id)
            return (
                earlier
                and other.inventory == self.experiment.inventory
                and background.is_alive(self.store.folder(other.id))
            )

        while not self.cancelled():
            ahead = [
                other for other in self.store.experiments.newest_first() if other.id != self.id and is_ahead(other)
            ]
            if not ahead:
                return
            self.store.experiments.set_phase(self.id, f"waiting for experiment {ahead[0].id}")
            time.sleep(1)

    def _measure(self, hosts: list[Host]) -> None:
        if not hosts:
            return
        kinds = list(dict.fromkeys(host.kind for host in hosts))
        if len(kinds) > 1 and not strategy_of(self.store, self.experiment).takes_unlike_hosts:
            raise BadInput(f"a search is for one kind of host, and the inventory has these: {'; '.join(kinds)}")
        if any(host.facts.get("driver") for host in hosts):
            for trial in {each.combination: each for each in self.store.trials.of(self.id)}.values():
                if found := life_cycle.obstacle(self.store.trials.spec(trial.id) | {"driver": {}}):
                    raise BadInput(found[1], found[0])
        self.store.trials.share_out(self.id, kinds)
        shift = Shift(self.plan, {host.name for host in hosts})
        with ThreadPoolExecutor(len(hosts)) as pool:
            at_work = [pool.submit(work_through_queue, self.store.home, self.id, host, shift) for host in hosts]
            while wait(at_work, timeout=0.5).not_done:
                self.cancelled()  # Passes a signal on to the threads.
        for each in at_work:
            each.result()

    def _clean_up(self) -> PgdynoError | None:
        """A trial that is still marked as running may have finished unseen, so its host keeps it for a resume."""
        keep_data = bool(self.store.trials.running(self.id)) and not self.cancelled()
        variables = {"pgdyno_experiments": [self.experiment.uid], "pgdyno_clean_keep_data": keep_data}
        with contextlib.suppress(sqlite3.Error):
            self.store.experiments.set_phase(self.id, "cleaning up")
        outcome = run_playbook("clean", self.inventory, variables, self.log, ",".join(self.plan.get("hosts", [])))
        for host in filter(outcome.unreachable, outcome.failures):
            self.store.experiments.add_note(self.id, f"{host} was not cleaned up: run `pgdyno clean` when it is back")
        failures = [
            f"{host}: {each['message']}" for host, each in outcome.failures.items() if not outcome.unreachable(host)
        ]
        return PgdynoError(f"could not clean up {'; '.join(failures)}") if failures else None

    def _finish(self, problem: PgdynoError | None) -> None:
        log.info("experiment %d has ended", self.id, exc_info=problem)
        self.store.trials.requeue_running(self.id)
        counts = self.store.trials.counts(self.id)
        if problem:
            self.store.experiments.set_state(self.id, "failed", str(problem), isinstance(problem, BadInput))
        elif "queued" in counts and self.cancelled():
            self.store.experiments.set_state(self.id, "cancelled")
        elif "queued" in counts:
            self.store.experiments.set_state(
                self.id, "failed", f"no host is left for {counts['queued']} trials; `pgdyno resume {self.id}` runs them"
            )
        elif "done" in counts:
            self.store.experiments.set_state(self.id, "done")
        else:
            self.store.experiments.set_state(self.id, "failed", "every trial failed")


def work(home: Path, experiment_id: int) -> None:
    with Store(home) as store:
        worker = Worker(store, experiment_id)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(worker, "signalled", True))
        worker.run()
