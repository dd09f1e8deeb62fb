"""One host's share of an experiment: a playbook for each trial, and each result stored as it ends."""

import json
import logging
import re
import shutil
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pgdyno.errors import BadInput, HomeFull, PgdynoError, Unreachable
from pgdyno.execution.playbook import Event, run_playbook
from pgdyno.execution.provisioning import provide
from pgdyno.execution.queue import MEASURING, Place
from pgdyno.model.plans import Plan
from pgdyno.model.records import ACTIVE_STATES, Result, Trial
from pgdyno.results.bundle import read_bundle
from pgdyno.results.result import result_of
from pgdyno.store.experiments import Host
from pgdyno.store.store import Store
from pgdyno.strategies.registry import strategy_of
from pgdyno_agent.formats.spec import TrialSpec

# The trial goes on without its connection, so the playbook can simply join it again.
RECONNECT_AFTER_S = (2, 10)
# The kernel, too, kills a server, when it is out of memory. That would happen every time.
MOST_RERUNS = 2
STANDING_BY_S = 1  # Each look asks the strategy again.


log = logging.getLogger(__name__)
ENOUGH_FAILURES = 3


@dataclass(frozen=True)
class Shift:
    """What all hosts' threads share. They were provided with `plan`, and `on_duty` loses a host that drops out."""

    plan: Plan
    on_duty: set[str]
    planning: threading.RLock = field(default_factory=threading.RLock)


def work_through_queue(home: Path, experiment_id: int, host: Host, shift: Shift) -> None:
    try:
        with Store(home) as store:
            HostWorker(store, experiment_id, host, shift).work()
    finally:
        shift.on_duty.discard(host.name)


class HostWorker:
    def __init__(self, store: Store, experiment_id: int, host: Host, shift: Shift) -> None:
        self.store, self.id, self.host, self.shift = store, experiment_id, host, shift
        self.folder, self.experiment = store.folder(experiment_id), store.experiments.find(experiment_id)
        self.strategy = strategy_of(store, self.experiment)
        self.place = Place(store, experiment_id, host.with_helpers, MEASURING)
        self.datasets = {each["key"] for each in shift.plan["datasets"]}

    def refill(self) -> bool:
        with self.shift.planning:
            if batch := self.strategy.next_batch(self.host.kind):
                log.info("queueing %d more trials", len(batch.trials))
                with self.store.transaction():
                    self.store.experiments.add_to_plan(self.id, batch.engines, batch.datasets)
                    for note in batch.notes:
                        self.store.experiments.add_note(self.id, note)
                    for spec in batch.trials:
                        self.store.trials.append(self.id, spec, self.host.kind)
            return bool(batch)

    def _provide_for(self, specs: list[TrialSpec]) -> None:
        """A data set is made for one engine, so a trial that has its data has that too."""
        if wanted := {spec["dataset"] for spec in specs} - self.datasets:
            plan = self.store.experiments.plan(self.id)
            plan["datasets"] = [each for each in plan["datasets"] if each["key"] in wanted]
            plan["engines"] = [each for each in plan["engines"] if each["name"] in {spec["engine"] for spec in specs}]
            provide(
                self.store, self.experiment, plan, self.host.with_helpers, self.cancelled, f".more-{specs[0]['key']}"
            )
            self.datasets |= wanted

    def cancelled(self) -> bool:
        return bool(self.store.experiments.find(self.id).cancel_requested)

    def work(self) -> None:
        trials = self.store.trials
        while not self.cancelled():
            self.store.require_room()
            if coming := trials.next_for(self.id, self.host.name, self.host.kind):
                expected_s, has_begun = coming
                if not ((has_begun and self.place.is_held) or self.place.wait(expected_s, self.cancelled)):
                    return
            if coming and (trial := trials.claim(self.id, self.host.name, self.host.kind)):
                try:
                    self._run(trial)
                except HomeFull:
                    raise
                except PgdynoError as error:
                    self.store.require_room()
                    self.store.experiments.add_note(self.id, f"A host dropped out in trial {trial.id}. {error}")
                    self.place.leave()
                    return
                may_give_up = not self.strategy.expects_failures and "done" not in trials.counts(self.id)
                if may_give_up and (why := hopeless(trials.of(self.id))):
                    raise PgdynoError(why)
                # Even if it was just cancelled: an empty queue would pass for a finished experiment.
                if not any(each.state in ACTIVE_STATES for each in trials.of_block(trial.id)):
                    self.refill()
                continue
            # With nothing of its own left, a host stands by for the repeats of any that drops out.
            with self.shift.planning:
                if self.refill():
                    continue
                unfinished = trials.unfinished_blocks(self.id, self.host.kind)
                for block, host in unfinished:
                    if host not in self.shift.on_duty:
                        trials.release_block(self.id, block, host)
            if not unfinished:
                return  # It keeps the host for the cleaning.
            self.place.leave()
            time.sleep(STANDING_BY_S if self.strategy.is_open_ended else 0.2)

    def _run(self, trial: Trial) -> None:
        trials = self.store.trials
        partners = [each for each in trials.with_partners(trial) if each.id != trial.id]
        trials.start_with(trial, partners)
        bundles = {t.id: self.folder / "bundles" / self.host.name / f"{t.id:05d}" for t in (trial, *partners)}
        # A worker that was killed may have left the bundles without storing them. Partners' must be of one run.
        if not all(map(Path.exists, bundles.values())):
            for bundle in filter(Path.exists, bundles.values()):
                shutil.rmtree(bundle)
            self._fetch(trial, bundles)
        if all(map(Path.exists, bundles.values())):
            self._store(bundles)
            for number in bundles:
                self._run_again_if_killed(trials.get(number))

    def _store(self, bundles: dict[int, Path]) -> None:
        results: dict[int, Result | BadInput] = {}
        for number, bundle in bundles.items():
            try:
                results[number] = result_of(read_bundle(bundle))
            except BadInput as error:
                results[number] = error
        with self.store.transaction():
            for number, result in results.items():
                if isinstance(result, BadInput):
                    self.store.trials.fail(number, str(result))
                else:
                    self.store.trials.record(number, result, bundles[number])

    def _run_again_if_killed(self, trial: Trial) -> None:
        if trial.setup.get("failure") != "server_killed":
            return
        own = trial.block, trial.combination, trial.stage
        tries = [each for each in self.store.trials.of(self.id) if (each.block, each.combination, each.stage) == own]
        if len(tries) <= MOST_RERUNS:
            self.store.trials.run_again(self.id, trial)

    def _fetch(self, trial: Trial, bundles: dict[int, Path]) -> None:
        """Has the host run the trial and its partners. Raises if a bundle is missing, unless it was cancelled."""
        plan, output = self.folder / f".trial-{trial.id}.json", self.folder / "ansible.log"
        specs = [self.store.trials.spec(number) | {"key": bundle.name} for number, bundle in bundles.items()]
        try:
            self._provide_for(specs)
        except PgdynoError as error:
            if isinstance(error, Unreachable | HomeFull) or not self.strategy.expects_failures:
                raise
            self.store.experiments.set_phase(self.id, None)
            for number in bundles:
                self.store.trials.fail(number, str(error))
            return
        plan.write_text(json.dumps({"trials": specs}))
        variables = {"pgdyno_plan": plan, "pgdyno_bundles": self.folder / "bundles"}
        inventory = Path(str(self.experiment.inventory))

        def show_task(event: Event) -> None:
            if phase := event.get("phase"):
                for number in bundles:
                    self.store.trials.set_phase(number, phase)

        for pause_s in (*RECONNECT_AFTER_S, None):
            outcome = run_playbook("trial", inventory, variables, output, self.host.name, show_task, self.cancelled)
            if pause_s is None or not outcome.unreachable(self.host.name):
                break
            self.store.trials.set_phase(trial.id, "reconnecting")
            until = time.monotonic() + pause_s
            while time.monotonic() < until and not self.cancelled():
                time.sleep(0.2)
        plan.unlink()
        if any(failure.get("home_full") for failure in outcome.failures.values()):
            raise HomeFull(self.store.home)
        if not all(map(Path.exists, bundles.values())) and not self.cancelled():
            outcome.raise_for_failures(output)
            raise PgdynoError(f"{self.host.name}: the trial was cancelled on the host")


def hopeless(trials: list[Trial]) -> str | None:
    """The reason to stop, if nothing has been measured and the failures do not depend on what is varied."""
    failed = [trial for trial in trials if trial.state == "failed"]
    waiting = [trial for trial in trials if trial.state in ACTIVE_STATES]
    if len(failed) < ENOUGH_FAILURES or not waiting or any(trial.state == "done" for trial in trials):
        return None
    causes = {trial.id: re.sub(r"\d+", "0", trial.error or "") for trial in failed}
    shared = set.intersection(*(set(trial.factors.items()) | {("", trial.host_kind)} for trial in failed))
    might_differ = any(not shared <= {*trial.factors.items(), ("", trial.host_kind)} for trial in waiting)
    tries = Counter((trial.combination, trial.host_kind, causes[trial.id]) for trial in failed)
    twice = {(combination, kind) for (combination, kind, _), count in tries.items() if count > 1}
    if (len(set(causes.values())) == 1 and not might_differ) or all(
        (t.combination, t.host_kind) in twice for t in waiting
    ):
        return f"stopped early, since the first {len(failed)} trials failed and the rest would too: {failed[-1].error}"
    return None
