"""The trials of one repeat, up at once and taking turns under load, so that they meet the same noise."""

from __future__ import annotations

import contextlib
import itertools
import os
import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...cluster.sampler import STATISTICS_DELAY_S
from ...formats.bundle import ClientUse, Window
from ...formats.errors import LabError
from ...formats.own_clock import OwnClock
from ...formats.spec import TrialSpec
from ...host import facts
from ...storage import demands
from ...system import processes
from ...tools.registry import TOOLS
from ...tools.tool import cpus
from ..trial import Load, Trial
from .fixed import children_cpu_s


def _send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Turns:
    """Times are the host's, in `spans`, and the trial's own, in `now`. The own clock starts with the first turn."""

    def __init__(self, servers: list[int]) -> None:
        self._servers = servers
        self.spans: list[tuple[float, float]] = []
        self.clients: list[subprocess.Popen[Any]] = []
        self._stopped: list[int] = []
        self._began: float | None = None
        self._spent_s = 0.0
        self._ticks: Counter[str] = Counter()
        self._ticks_at_start: dict[str, int] = {}
        # As pgbench does it, so that a step of the host's clock moves neither.
        self._epoch = time.time() - time.monotonic()

    def _moment(self) -> float:
        return self._epoch + time.monotonic()

    @property
    def elapsed_s(self) -> float:
        return self._spent_s + (self._moment() - self._began if self._began else 0)

    @property
    def launched(self) -> float:
        return self.spans[0][0] if self.spans else self._began or self._moment()

    def now(self) -> float:
        return self.launched + self.elapsed_s

    def cpu_ticks(self) -> dict[str, int]:
        """The host's, counted only during these turns."""
        current = facts.cpu_ticks() if self._began else self._ticks_at_start
        return {state: self._ticks[state] + count - self._ticks_at_start[state] for state, count in current.items()}

    def begin(self, tell: Callable[[float], None] = lambda _: None) -> None:
        """`tell` gets the length of all rests so far, before anything wakes."""
        if self._began is None:
            self._ticks_at_start, self._began = facts.cpu_ticks(), self._moment()
            tell(self._began - self.launched - self._spent_s)
            self.wake()

    def end(self) -> None:
        if self._began is not None:
            self.rest()
            self.spans.append((self._began, self._moment()))
            self._spent_s += self.spans[-1][1] - self._began
            self._ticks, self._began = Counter(self.cpu_ticks()), None

    def rest(self) -> None:
        """A stopped postmaster neither starts nor reaps a child, so their ids stay theirs until it wakes."""
        leaders = [*(client.pid for client in self.clients if client.returncode is None), *self._servers]
        _send(leaders, signal.SIGSTOP)
        children = [child for pid in self._servers for child in processes.children(pid)]
        _send(children, signal.SIGSTOP)
        self._stopped = [*leaders, *children]

    def wake(self) -> None:
        _send(reversed(self._stopped), signal.SIGCONT)
        self._stopped = []


class InTurns(Load):
    key = "paired"
    activity = "measuring in turns"
    has_partners = True

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        demands.check_turns(self.spec)
        self._turns, self._has_ended, self._cpu_s = Turns(trial.resting), False, 0.0

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "turns" in spec

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        if spec["crash"]:
            return "a crash_test needs the host to itself"
        if "driver" in spec:
            return "a host with a pgdyno_driver cannot take turns, since its load is not on the host"
        devices = {volume["device"] for volume in spec["storage"]["volumes"].values()}
        if "emulated" in devices:
            return "an emulated disk would work off its queue while its server rests"
        if scratch := min(devices - {"directory", "loop"}, default=None):
            return f"the scratch device {scratch} holds one trial at a time, and a pgdyno_state_dir on it several"
        return TOOLS[spec["workload"]["tool"]].against_rests(spec["workload"])

    def start(self) -> None:
        self.trial.tool.is_open_ended = True
        self.trial.tool.prepare()
        self._turns.rest()

    @classmethod
    def measure(cls, loads: Sequence[InTurns]) -> None:
        """Each round has a new order, so that no noise with a period of its own keeps step with one trial."""
        spec, at_work = loads[-1].spec, loads[0]
        generator, turn_s = random.Random(spec["seed"]), spec["turns"]["turn_s"]
        length_s = spec["workload"]["warmup_s"] + (spec["workload"]["duration_s"] or 0)
        for number in (
            itertools.count(1) if at_work.trial.tool.ends_by_itself else range(1, round(length_s / turn_s) + 1)
        ):
            if not (sound := [each for each in loads if not (each.trial.error or each._has_ended)]):
                break
            for load in generator.sample(sound, len(sound)):
                if load is not at_work:
                    at_work.trial.attempt(at_work._turns.end)
                at_work = load
                load.trial.attempt(load._run_until, number * turn_s + 1e-6)
        at_work.trial.attempt(at_work._turns.end)

    def _run_until(self, elapsed_s: float) -> None:
        """A turn that overran is made up for in the next, so that all get the same time."""
        turns, trial = self._turns, self.trial
        turns.begin(trial.tool.note_rests)
        if not turns.clients:
            self._sample()
            turns.clients = trial.tool.launch()
        if self.spec.get("collect"):
            time.sleep(max(0, elapsed_s - turns.elapsed_s) * random.random())
            trial.collectors.within_a_turn(turns.now())
        time.sleep(max(0, elapsed_s - turns.elapsed_s))
        if turns.elapsed_s >= len(trial.sampler.samples):
            self._sample()
        cpu_before = children_cpu_s()
        self._has_ended = any(client.poll() is not None for client in turns.clients)
        self._cpu_s += children_cpu_s() - cpu_before
        if self._has_ended and trial.tool.ends_by_itself:
            trial.collectors.close_window(turns.now())
        elif self._has_ended:
            trial.tool.window(turns.launched, turns.now(), max(abs(client.wait()) for client in turns.clients))
            raise LabError("the load ended before its time was up; see load.log")

    def _sample(self) -> None:
        self.trial.sampler.take_at(self._turns.now(), self._turns.cpu_ticks())

    def finish(self) -> None:
        turns, tool, cpu_before = self._turns, self.trial.tool, children_cpu_s()
        spans, ticks = list(turns.spans), turns.cpu_ticks()
        if not tool.ends_by_itself:
            tool.finish(turns.clients)
        turns.begin()
        exit_status = max(abs(client.wait()) for client in turns.clients)
        cores_used = (self._cpu_s + children_cpu_s() - cpu_before) / turns.elapsed_s
        time.sleep(STATISTICS_DELAY_S)
        self._sample()
        start = turns.launched + tool.workload["warmup_s"]
        end = start + (tool.workload["duration_s"] or 0)
        span = tool.window(turns.launched, end, exit_status)
        if not tool.ends_by_itself:
            span, tool.clock = {**span, "start": start, "count_from": start, "end": end}, OwnClock(spans)
        client = ClientUse(cpus=cpus(), cores_used=cores_used, before=dict.fromkeys(ticks, 0), after=ticks)
        window: Window = {**span, "launched": turns.launched, "exit_status": exit_status, "client": client}
        self.folder.keep("turns", {"spans": spans})
        self.folder.keep("window", window)

    def let_go(self) -> None:
        """Without their postmaster, nothing else would find a server's stopped processes."""
        self._turns.wake()

    def stop(self) -> None:
        for client in self._turns.clients:
            self.job.end(client)
