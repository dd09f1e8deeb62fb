"""The trials of one repeat, up at once and taking turns under load, so that they meet the same noise."""

from __future__ import annotations

import contextlib
import random
import time
from collections.abc import Callable

from ..cluster.database import Session
from ..cluster.sampler import STATISTICS_DELAY_S, Sampler
from ..collecting.collectors import Collectors
from ..formats.bundle import ClientUse, Window
from ..formats.errors import Cancelled, DeadlinePassed, LabError
from ..formats.own_clock import OwnClock
from ..host import neighbours
from ..host.job import CHORE_DEADLINE_S, Job
from ..storage import demands
from ..tools.load import cpus
from .measure import children_cpu_s
from .trial import Trial, blaming_a_dead_server
from .trial_folder import TrialFolder
from .turns import Turns


class _Member:
    """One of the trials. Each method is a step, which all take before any takes the next."""

    def __init__(self, job: Job, folder: TrialFolder) -> None:
        self.job, self.folder = job, folder
        self.error: LabError | OSError | None = None
        self._turns: Turns | None = None

    def prepare(self) -> None:
        self._trial = Trial(self.job, self.folder)
        volumes, self._server = self._trial.prepare(None)
        described = {volume.role: volume.describe() for volume in volumes}
        self.folder.keep("storage", described)
        # The counters of a device that the trials share cannot be told apart.
        own = {role: volume for role, volume in described.items() if volume["kind"] != "directory"}
        self._devices = {role: volume["device"] for role, volume in own.items() if volume["device"]}

    def start(self) -> None:
        self._server.start()
        self._turns = Turns(self._server.pid)
        self._session, self._load = Session(self._server), self._trial.load(self._server)
        self._trial.get_ready(self._server, self._session)
        self._collectors = Collectors(
            self._server, self._session, self._trial.spec, self._trial.dataset.login, is_paired=True
        )
        self._sampler = Sampler(self._session, self._trial.engine.major, self._devices, self._collectors.on_sample)
        self._turns.rest()

    @property
    def prepared_s(self) -> float:
        return self._trial.prepared_s

    @property
    def turns(self) -> Turns:
        assert self._turns
        return self._turns

    def run_until(self, elapsed_s: float) -> None:
        """A turn that overran is made up for in the next, so that all get the same time."""
        turns = self.turns
        turns.begin()
        if not turns.clients:
            self._sample()
            turns.clients = self._load.launch()
        if self._trial.spec.get("collect"):
            time.sleep(max(0, elapsed_s - turns.elapsed_s) * random.random())
            self._collectors.within_a_turn(turns.now())
        time.sleep(max(0, elapsed_s - turns.elapsed_s))
        if turns.elapsed_s >= len(self._sampler.samples):
            self._sample()
        if any(client.poll() is not None for client in turns.clients):
            self._load.window(turns.launched, turns.now(), max(abs(client.wait()) for client in turns.clients))
            raise LabError("the load ended before its time was up; see load.log")

    def _sample(self) -> None:
        self._sampler.take_at(self.turns.now(), self.turns.cpu_ticks())

    def finish(self) -> None:
        turns, workload, cpu_before = self.turns, self._trial.workload, children_cpu_s()
        spans, ticks = list(turns.spans), turns.cpu_ticks()
        self._load.finish(turns.clients)
        turns.begin()
        exit_status = max(abs(client.wait()) for client in turns.clients)
        cores_used = (children_cpu_s() - cpu_before) / turns.elapsed_s
        time.sleep(STATISTICS_DELAY_S)
        self._sample()
        self._trial.keep_collected(self._collectors)
        self._server.halt()
        start = turns.launched + workload["warmup_s"]
        end = start + (workload["duration_s"] or 0)
        window = Window(
            launched=turns.launched,
            start=start,
            count_from=start,
            end=end,
            threads=self._load.window(turns.launched, end, exit_status)["threads"],
            exit_status=exit_status,
            client=ClientUse(cpus=cpus(), cores_used=cores_used, before=dict.fromkeys(ticks, 0), after=ticks),
        )
        self._load.clock = OwnClock(spans)
        parts = {"turns": {"spans": spans}, "samples": self._sampler.samples, "window": window}
        for name, part in {**parts, "transactions": self._load.reduce(window)}.items():
            self.folder.keep(name, part)
        self._trial.hand_on_segments(self._server)

    def attempt(self, step: Callable[..., None], *arguments: float) -> None:
        """A failure ends this trial alone."""
        try:
            with blaming_a_dead_server(self._server) if self._turns else contextlib.nullcontext():
                step(*arguments)
        except (Cancelled, DeadlinePassed):
            raise
        except (LabError, OSError) as error:
            self.error = error
            if self._turns:
                self._turns.wake()
                for client in self._turns.clients:
                    self.job.end(client)
                self._server.halt()

    def wake(self) -> None:
        if self._turns:
            self._turns.wake()


def run(job: Job, folders: list[TrialFolder]) -> dict[TrialFolder, LabError | OSError]:
    """Returns why trials failed. Ansible watches the first folder, so its trial is the last to get ready."""
    lead, spec = folders[0], folders[0].spec
    demands.check_turns(spec)
    members = [_Member(job, folder) for folder in reversed(folders)]

    def sound() -> list[_Member]:
        return [member for member in members if not member.error]

    try:
        for member in members:
            member.attempt(member.prepare)
        for member in sound():
            member.attempt(member.start)
        lead.announce_ready()
        lead.wait_for_quiet()
        job.set_deadline(len(members) * spec["deadline_s"], "the load", sum(each.prepared_s for each in sound()))
        before = neighbours.read()
        _take_turns(sound, spec["workload"]["warmup_s"] + (spec["workload"]["duration_s"] or 0), lead)
        seen = neighbours.since(before)
        job.set_deadline(CHORE_DEADLINE_S, "reading the transaction logs")
        for member in sound():
            member.folder.keep("neighbours", seen)
            member.attempt(member.finish)
    finally:
        for member in members:
            member.wake()  # Without their postmaster, nothing else would find a server's stopped processes.
    return {member.folder: member.error for member in members if member.error}


def _take_turns(sound: Callable[[], list[_Member]], length_s: int, lead: TrialFolder) -> None:
    """Each round has a new order, so that no noise with a period of its own keeps step with one trial."""
    generator, turn_s = random.Random(lead.spec["seed"]), lead.spec["turns"]["turn_s"]
    at_work: _Member | None = None
    for number in range(1, round(length_s / turn_s) + 1):
        for member in generator.sample(sound(), len(sound())):
            if at_work and at_work is not member and not at_work.error:
                at_work.turns.end()
            at_work = member
            member.attempt(member.run_until, number * turn_s + 1e-6)
    if at_work and not at_work.error:
        at_work.turns.end()
