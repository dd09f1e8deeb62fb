"""The process that owns one experiment's queue: it provisions, keeps each host busy, and cleans up."""

import contextlib
import logging
import os
import signal
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from pgdyno.errors import BadInput, HomeFull, PgdynoError
from pgdyno.execution.host_worker import Shift, work_through_queue
from pgdyno.execution.playbook import hosts_of, run_playbook
from pgdyno.execution.provisioning import provide
from pgdyno.execution.queue import MEASURING, PROVISIONING, Place
from pgdyno.model.records import Experiment
from pgdyno.store.experiments import Host
from pgdyno.store.home import is_full
from pgdyno.store.store import Store
from pgdyno.strategies.registry import strategy_of
from pgdyno_agent.formats.spec import TrialSpec
from pgdyno_agent.trial import life_cycle

RESUMED_LATER = "PGDYNO_RESUMED_LATER"
log = logging.getLogger(__name__)
Afterwards = Callable[[Store, Experiment], None]  # It must pickle.


class Worker:
    def __init__(self, store: Store, experiment_id: int) -> None:
        self.store = store
        self.experiment = store.experiments.find(experiment_id)
        self.id = experiment_id
        self.inventory = Path(str(self.experiment.inventory))
        self.folder = store.folder(experiment_id)
        self.log = self.folder / "ansible.log"
        self.plan = store.experiments.plan(experiment_id)
        if first := self.plan.get("at_first"):
            self.plan |= {"engines": self.plan["engines"][: first[0]], "datasets": self.plan["datasets"][: first[1]]}
        self.signalled = False

    def cancelled(self) -> bool:
        if self.signalled:
            self.store.experiments.set_cancel_requested(self.id, True)
        return bool(self.store.experiments.find(self.id).cancel_requested)

    def run(self) -> None:
        problem: PgdynoError | None = None
        names = self.plan.get("hosts", [])
        place = Place(self.store, self.id, names or self._inventory_hosts(), PROVISIONING)
        if place.wait(0, self.cancelled):
            self.store.experiments.set_state(self.id, "running")
            try:
                self._measure(provide(self.store, self.experiment, self.plan, names, self.cancelled), place)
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

    def _inventory_hosts(self) -> list[str]:
        with contextlib.suppress(BadInput):  # Provisioning says what is wrong with it.
            return hosts_of(self.inventory)
        return []

    def _measure(self, hosts: list[Host], provisioning: Place) -> None:
        if not hosts:
            return
        kinds = list(dict.fromkeys(host.kind for host in hosts))
        if len(kinds) > 1 and not strategy_of(self.store, self.experiment).takes_unlike_hosts:
            raise BadInput(f"a search is for one kind of host, and the inventory has these: {'; '.join(kinds)}")
        others: dict[str, TrialSpec] = {"driver": {"driver": {}}, "standby": {"standby_host": {}}}  # type: ignore[typeddict-item]
        for other in (keys for name, keys in others.items() if any(host.facts.get(name) for host in hosts)):
            for trial in {each.combination: each for each in self.store.trials.of(self.id)}.values():
                if found := life_cycle.obstacle(self.store.trials.spec(trial.id) | other):
                    raise BadInput(found[1], found[0])
        self.store.trials.share_out(self.id, kinds)
        shift = Shift(self.plan, {host.name for host in hosts})
        for host in hosts:  # Before the hosts are given up, or it would wait for a whole repeat of somebody else's.
            Place(self.store, self.id, host.with_helpers, MEASURING).ask()
        provisioning.leave()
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
        self.store.bookings.remove_all(self.id)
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


def work(home: Path, experiment_id: int, afterwards: Afterwards) -> None:
    with Store(home) as store:
        worker = Worker(store, experiment_id)
        # A shutdown sends SIGTERM to all that is left of a service. That must interrupt the work, and not cancel it.
        for number in (signal.SIGINT,) if os.environ.get(RESUMED_LATER) else (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(worker, "signalled", True))
        worker.run()
        afterwards(store, store.experiments.find(experiment_id))
