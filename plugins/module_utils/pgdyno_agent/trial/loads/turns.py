"""One trial's turns. At rest its clients and its whole server are stopped, so they take nothing from the others."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ...host import facts
from ...system import processes


def _send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Turns:
    """Times are the host's, in `spans`, and the trial's own, in `now`. The own clock starts with the first turn."""

    postmaster: int

    def __init__(self) -> None:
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

    def begin(self) -> None:
        if self._began is None:
            self._ticks_at_start, self._began = facts.cpu_ticks(), self._moment()
            self.wake()

    def end(self) -> None:
        if self._began is not None:
            self.rest()
            self.spans.append((self._began, self._moment()))
            self._spent_s += self.spans[-1][1] - self._began
            self._ticks, self._began = Counter(self.cpu_ticks()), None

    def rest(self) -> None:
        """A stopped postmaster neither starts nor reaps a child, so their ids stay theirs until it wakes."""
        leaders = [*(client.pid for client in self.clients if client.returncode is None), self.postmaster]
        _send(leaders, signal.SIGSTOP)
        children = processes.children(self.postmaster)
        _send(children, signal.SIGSTOP)
        self._stopped = [*leaders, *children]

    def wake(self) -> None:
        _send(reversed(self._stopped), signal.SIGCONT)
        self._stopped = []
