"""The process that owns one experiment's queue: it provisions, keeps each host busy, and cleans up."""

import contextlib
import json
import math
import signal
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from pgdyno.errors import BadInput, HomeFull, PgdynoError
from pgdyno.execution import taken_dumps, workers
from pgdyno.execution.host_worker import work_through_queue
from pgdyno.execution.playbook import Event, Outcome, run_playbook
from pgdyno.model.hosts import kind_of
from pgdyno.model.rates import MAX_RATE
from pgdyno.model.records import Experiment
from pgdyno.model.words import duration
from pgdyno.store.experiments import Host
from pgdyno.store.home import is_full
from pgdyno.store.store import Store
from pgdyno_agent.formats.bundle import Progress
from pgdyno_agent.formats.spec import NO_SEARCH_WITH_A_DRIVER, NO_TURNS_WITH_A_DRIVER


def _in_words(progress: Progress) -> str:
    share, left_s = progress["share"], progress["seconds_left"]
    left = f", about {duration(10 * math.ceil(left_s / 10))} left" if left_s else ""
    return progress["activity"] + ("" if share is None else f": {share:.0%}{left}")


class Worker:
    def __init__(self, store: Store, experiment_id: int) -> None:
        self.store = store
        self.experiment = store.experiments.find(experiment_id)
        self.id = experiment_id
        self.inventory = Path(str(self.experiment.inventory))
        self.folder = store.folder(experiment_id)
        self.log = self.folder / "ansible.log"
        self.limit = ",".join(store.experiments.plan(experiment_id).get("hosts", [])) or None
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

        def show_task(event: Event) -> None:
            if event["event"] == "task":
                self.store.experiments.set_phase(self.id, event["task"])
            elif event["event"] == "progress":
                self.store.experiments.set_phase(self.id, _in_words(event["progress"]), event["progress"]["share"])

        address = self.folder / taken_dumps.ADDRESS_FILE
        variables = {"pgdyno_plan": plan, "pgdyno_input_dsn_file": address}
        if (self.folder / taken_dumps.CACHE_FILE).exists():
            variables["pgdyno_input_controller_cache"] = taken_dumps.cache_of(self.folder)
        outcome = run_playbook("provision", self.inventory, variables, self.log, self.limit, show_task, self.cancelled)
        if not outcome.stopped:
            address.unlink(missing_ok=True)
        if outcome.stopped:
            return []
        facts = {
            name: outcome.reported(name, "host")[0] for name in sorted(outcome.reports) if name not in outcome.failures
        }
        usable = [name for name, each in facts.items() if not each["is_driver"] and each["driver"] in (None, *facts)]
        # A host that is down costs only its share. A refusal means that the matrix itself needs mending.
        if not usable or not all(map(outcome.unreachable, outcome.failures)):
            outcome.raise_for_failures(self.log)
            raise BadInput("the inventory has no host that is not a driver, or that was picked along with its driver")
        for name, failure in outcome.failures.items():
            self.store.experiments.add_note(self.id, f"{name} could not be reached: {failure['message']}")
        self.store.experiments.set_phase(self.id, None)
        return [self._register(name, outcome) for name in usable]

    def _register(self, name: str, outcome: Outcome) -> Host:
        (facts,) = outcome.reported(name, "host")
        engines = {engine["name"]: engine["id"] for engine in outcome.reported(name, "engine")}
        known = self.store.experiments.hosts(self.id)
        engines |= {f"input {each['key']}": each["fingerprint"] for each in outcome.reported(name, "input")}
        for key in (key for key in engines if name in known and known[name].engines.get(key) != engines[key]):
            what = "the dump or the log" if key.startswith("input ") else f"an engine on {name}"
            raise BadInput(f"{what} has changed since this experiment began; run the matrix anew")
        host = known.get(name) or Host(name, kind_of(facts, {h.kind: h.facts for h in known.values()}), facts, engines)
        self.store.experiments.add_host(self.id, host)
        return host

    def _measure(self, hosts: list[Host]) -> None:
        if not hosts:
            return
        kinds = list(dict.fromkeys(host.kind for host in hosts))
        if len(kinds) > 1 and self.store.experiments.tuning(self.id):
            raise BadInput(f"a search is for one kind of host, and the inventory has these: {'; '.join(kinds)}")
        if any(host.facts.get("driver") for host in hosts):
            if any("turns" in demand for demand in self.store.experiments.plan(self.id)["demands"]):
                raise BadInput(NO_TURNS_WITH_A_DRIVER)
            if self.experiment.goal.objective == MAX_RATE:
                raise BadInput(NO_SEARCH_WITH_A_DRIVER)
        self.store.trials.share_out(self.id, kinds)
        on_duty = {host.name for host in hosts}
        with ThreadPoolExecutor(len(hosts)) as pool:
            at_work = [pool.submit(work_through_queue, self.store.home, self.id, host, on_duty) for host in hosts]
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
        outcome = run_playbook("clean", self.inventory, variables, self.log, self.limit)
        for host in filter(outcome.unreachable, outcome.failures):
            self.store.experiments.add_note(self.id, f"{host} was not cleaned up: run `pgdyno clean` when it is back")
        failures = [
            f"{host}: {each['message']}" for host, each in outcome.failures.items() if not outcome.unreachable(host)
        ]
        return PgdynoError(f"could not clean up {'; '.join(failures)}") if failures else None

    def _finish(self, problem: PgdynoError | None) -> None:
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


def main(home: str, experiment_id: str) -> None:
    with Store(Path(home)) as store:
        worker = Worker(store, int(experiment_id))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(worker, "signalled", True))
        worker.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
