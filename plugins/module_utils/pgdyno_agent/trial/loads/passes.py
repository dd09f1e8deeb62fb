"""Passes over a suite of queries, each of which runs in every pass."""

from __future__ import annotations

import random
import time
from collections.abc import Sequence
from typing import cast

from ...cluster.sampler import STATISTICS_DELAY_S
from ...formats.bundle import ClientUse
from ...formats.spec import TrialSpec
from ...storage import demands
from ...tools.queries import Queries
from ...tools.tool import cpus
from ..trial import Load, Trial
from .fixed import children_cpu_s
from .in_turns import InTurns, Turns


class Passes(Load):
    key = "workload.tool"

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self._turns = Turns(trial.resting)

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return spec["workload"]["tool"] == "queries"

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        if "driver" in spec:
            return "queries run on the server's own host, and this one has a pgdyno_driver"
        return "queries are rolled back, so a crash_test has nothing to lose" if spec["crash"] else None

    @property
    def _tool(self) -> Queries:
        return cast(Queries, self.trial.tool)

    def start(self) -> None:
        self._began = time.monotonic()
        self._tool.launch()
        self._tool.client.tick = self._tick
        self._rest()

    def _rest(self) -> None:
        if self.has_partners:
            self._turns.rest()

    @classmethod
    def measure(cls, loads: Sequence[Passes]) -> None:
        """Trials that share the job take a turn for each query, in a new order each time."""
        generator, first = random.Random(loads[-1].spec["seed"]), loads[0]._tool
        for load in loads:
            load.trial.attempt(load._warm_up)
        while sound := [each for each in loads if not each.trial.error]:
            for number in range(len(first.queries)):
                for load in generator.sample(sound, len(sound)):
                    load.trial.attempt(load._run, number)
            is_over = max(each._turns.elapsed_s for each in sound) >= first.workload["least_s"]
            if is_over or first.workload["cache"] == "cold":
                break
        for load in loads:
            load.trial.attempt(load._turns.end)

    def _warm_up(self) -> None:
        self._turns.wake()
        self._tool.warm_up()
        self._rest()

    def _run(self, number: int) -> None:
        self._turns.begin()
        if not self.trial.sampler.samples:
            self._sample()
        results = self._tool.run(number)
        self._tool.note(number, results, self._turns.now())
        self._tick()
        if self.has_partners:
            self._turns.end()

    def _tick(self) -> None:
        if taken := len(self.trial.sampler.samples):
            if self.has_partners:
                self.trial.collectors.within_a_turn(self._turns.now())
            if self._turns.elapsed_s >= taken:
                self._sample()

    def _sample(self) -> None:
        self.trial.sampler.take_at(self._turns.now(), self._turns.cpu_ticks())

    def finish(self) -> None:
        turns, cpu_before = self._turns, children_cpu_s()
        turns.wake()
        self.stop()
        cores_used, ticks = (children_cpu_s() - cpu_before) / (time.monotonic() - self._began), turns.cpu_ticks()
        time.sleep(STATISTICS_DELAY_S)
        self._sample()
        client = ClientUse(cpus=cpus(), cores_used=cores_used, before=dict.fromkeys(ticks, 0), after=ticks)
        span = self._tool.window(turns.launched, turns.now(), 0)
        self.folder.keep("window", {**span, "launched": turns.launched, "exit_status": 0, "client": client})
        if self.has_partners:
            self.folder.keep("turns", {"spans": turns.spans})

    def let_go(self) -> None:
        self._turns.wake()

    def stop(self) -> None:
        if hasattr(self.trial, "entrance") and hasattr(self._tool, "client"):
            self.job.end(self._tool.client.process)


class PassesInTurns(Passes):
    key, activity, has_partners = InTurns.key, InTurns.activity, True

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        demands.check_turns(self.spec)

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return Passes.is_in(spec) and InTurns.is_in(spec)
