"""The plain load: one run of the tool, with something to do at every second of it."""

from __future__ import annotations

import itertools
import resource
import threading
import time
from collections.abc import Callable

from ...formats.bundle import ClientUse, Window
from ...host import facts
from ...tools.tool import Tool, cpus
from ..trial import Load
from .dropping import Referee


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
    def run(self) -> None:
        tool = self.trial.tool
        self.folder.keep("window", run_tool(tool, tool.get_ready(), self.trial.sampler.take))
