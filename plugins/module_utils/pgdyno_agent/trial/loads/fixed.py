"""The plain load: one run of the tool, with something to do at every second of it."""

from __future__ import annotations

import contextlib
import itertools
import resource
import threading
import time
from collections.abc import Callable
from pathlib import Path

from ...formats.bundle import ClientUse, Window
from ...formats.errors import Dropped
from ...host import facts
from ...tools.tool import Tool, cpus
from ..trial import Load

DROPPED = "dropped early"
GLANCE_BYTES = 32 << 10
SHARE_BEFORE_JUDGING = 1 / 3
FEW_TRANSACTIONS = 10
LINES_IN_A_BUFFER = 200  # A tool writes its log 4 kB at a time, which at a low rate is minutes apart.


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.time()))


def every_second(tick: Callable[[], object], launched: float, wait: Callable[[], object]) -> float:
    """Ticks on each whole second after `launched`, and once more when `wait` returns. Says when that was."""
    ended: list[float] = []

    def watch() -> None:
        wait()
        ended.append(time.time())

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    for second in itertools.count(1):
        watcher.join(max(0, launched + second - time.time()))
        over = bool(ended)
        tick()
        if over:
            break
    return ended[0]


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_tool(tool: Tool, launch_at: float, tick: Callable[[], object]) -> Window:
    sleep_until(launch_at)
    tick()
    cpu_before, ticks_before, launched = children_cpu_s(), facts.cpu_ticks(), time.time()
    clients, referee = tool.launch(), Referee(tool, launched)

    def tick_and_tend() -> None:
        tick()
        tool.tend()
        referee.check()

    ended = every_second(tick_and_tend, launched, lambda: [client.wait() for client in clients])
    cores_used = (children_cpu_s() - cpu_before) / (ended - launched)
    client = ClientUse(cpus=cpus(), cores_used=cores_used, before=ticks_before, after=facts.cpu_ticks())
    exit_status = max(abs(each.returncode) for each in clients)
    window = tool.window(launched, ended, exit_status)
    return {**window, "launched": launched, "exit_status": exit_status, "client": client}


class Fixed(Load):
    def start(self) -> None:
        self.trial.tool.prepare()

    def run(self) -> None:
        tool = self.trial.tool
        self.folder.keep("window", run_tool(tool, tool.get_ready(), self.trial.sampler.take))


class Referee:
    """Reads only the newest lines of each log every second, so that it takes next to nothing from the load."""

    def __init__(self, tool: Tool, launched: float) -> None:
        self._tool = tool
        self._rule = tool.spec.get("drop") if tool.workload["duration_s"] else None
        self._start = launched + tool.workload["warmup_s"]
        self._positions: dict[Path, int] = {}
        self._count = self._late = 0.0

    def check(self) -> None:
        if not self._rule:
            return
        elapsed = time.time() - self._start
        for file in self._tool.logs():
            self._glance(file, self._rule.get("latency_ms", 0), measured=elapsed > 0.5)
        done = elapsed / (self._tool.seconds - self._tool.workload["warmup_s"])
        if not SHARE_BEFORE_JUDGING <= done < 0.9:
            return
        unseen = 0 if self._tool.logs_histograms else LINES_IN_A_BUFFER * max(1, len(self._positions))
        most = self._count + unseen + FEW_TRANSACTIONS
        if most / elapsed < self._rule.get("tps", 0):
            raise Dropped(f"{DROPPED}, after {elapsed:.0f} s: under {most / elapsed:,.0f} tps is too slow")
        # Against the whole trial's count: even if no further one were late, the percentile would be lost.
        if "share" in self._rule and self._late > self._rule["share"] * most / done:
            raise Dropped(
                f"{DROPPED}, after {elapsed:.0f} s: about {self._late:,.0f} transactions "
                f"took over {self._rule['latency_ms']:.3g} ms"
            )

    def _glance(self, file: Path, late_ms: float, measured: bool) -> None:
        before, size = self._positions.get(file, 0), file.stat().st_size
        self._positions[file] = size
        with file.open("rb") as log:
            # Histograms are few and of unequal weight, so all are read.
            is_whole = self._tool.logs_histograms
            log.seek(before if is_whole else max(before, size - GLANCE_BYTES))
            lines = log.read(size - log.tell()).splitlines(keepends=True) if measured else []
        lines = lines if is_whole else lines[1:-1]
        weight = (size - before) / max(1, sum(map(len, lines)))
        for line in lines:
            with contextlib.suppress(ValueError, IndexError):
                for latency_ms, times in self._tool.latencies_ms(line).items():
                    self._late += weight * times * (latency_ms > late_ms)
                    self._count += weight * times
