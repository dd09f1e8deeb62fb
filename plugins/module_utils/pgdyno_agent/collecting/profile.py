"""Stacks of the server from perf, folded on the host. perf takes the CPU's clock where it has no counters."""

from __future__ import annotations

import os
import re
import signal
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..cluster.database import Session
from ..cluster.server import Server
from ..formats.collected import Profile
from ..formats.errors import LabError
from ..formats.files import last_lines
from ..formats.spec import TrialSpec
from ..host.lab import is_root
from ..system import commands, processes
from ..tools.tool import cpus
from .collector import Collector

# An engine has no frame pointers, so each sample holds a copy of the stack. They stay off the disk that is measured.
STACK_BYTES, MOST_SAMPLES, MOST_HERTZ = 16384, 12_000, 49
MEMORY = Path("/dev/shm")
MOST_STACKS, START_PATIENCE_S = 5000, 10
HEAD = re.compile(r"\s*(\d+)\s+(\d+\.\d+):\s+(?:PERF_RECORD_FORK\((\d+):\d+\):\((\d+):|([\w/-]+))")
COMPILERS_SUFFIX = re.compile(r"\.(isra|part|constprop|cold|lto_priv)\b.*|@.*")


def recording(hertz: int, output: Path) -> list[str]:
    options = [f"--freq={hertz}", f"--call-graph=dwarf,{STACK_BYTES}", "--clockid=monotonic", "--max-size=512M"]
    return ["perf", "record", *options, "--no-buildid", "--no-buildid-cache", "--no-bpf-event", f"--output={output}"]


class Stacks(Collector):
    def __init__(self, server: Server, session: Session, spec: TrialSpec) -> None:
        super().__init__(server, session, spec)
        if not commands.find("perf"):
            raise LabError("perf is not installed")
        self._family = {server.pid, *processes.children(server.pid)}
        folder = server.job.scratch_folder(MEMORY / f"pgdyno-profile-{server.pid}")
        self._data, self._log, self._opened, self._opened_by_perf = folder / "perf.data", folder / "log", 0.0, 0.0
        self._hertz = max(1, min(MOST_HERTZ, int(MOST_SAMPLES / cpus() / spec["expected_s"])))
        # Following processes costs something at each of their switches. Watching the CPUs does not, and needs root.
        whom = "--all-cpus" if is_root() else f"--pid={','.join(map(str, self._family))}"
        self._perf = server.job.spawn([*recording(self._hertz, self._data), whom], self._log, privileged=True)
        processes.wait_until(lambda: self._perf.poll() is not None or self._is_recording(), START_PATIENCE_S, 0.05)
        if self._perf.poll() is not None:
            server.job.end(self._perf)
            why = self._log.read_text(errors="replace")
            raise LabError(
                "kernel.perf_event_paranoid forbids it" if "paranoid" in why else f"perf failed: {last_lines(why, 2)}"
            )

    def _is_recording(self) -> bool:
        return self._data.exists() and self._data.stat().st_size > 0

    def open_window(self, now: float) -> None:
        self._opened, self._opened_by_perf = now, time.monotonic()

    def close(self, now: float) -> Profile:
        until = time.monotonic()
        self._perf.send_signal(signal.SIGINT)
        self._perf.wait()
        self.server.job.end(self._perf)
        options = [
            "--fields=pid,time,event,ip,sym",
            "--show-task-events",
            "--no-inline",
            "--force",
            f"--input={self._data}",
        ]
        printed = commands.run(["perf", "script", *options])
        os.unlink(self._data)
        stacks, event = fold(printed.splitlines(), self._family, (self._opened_by_perf, until))
        if not stacks:
            raise LabError("perf took no sample of the server")
        return {"seconds": now - self._opened, "hertz": self._hertz, "event": event, "stacks": stacks}


def fold(lines: Iterable[str], family: set[int], window: tuple[float, float]) -> tuple[dict[str, int], str]:
    """Of the rarest stacks, only the function that ran is kept."""
    family, event = set(family), ""
    samples: list[list[str]] = []
    frames: list[str] = []
    for line in lines:
        if line.startswith("\t"):
            frames.append(COMPILERS_SUFFIX.sub("", line.strip().partition(" ")[2]).replace(";", ":") or "[unknown]")
        elif head := HEAD.match(line):
            frames = []
            if head[3] and int(head[4]) in family:
                family.add(int(head[3]))
            elif (
                head[5]
                and not head[5].startswith("PERF_")
                and int(head[1]) in family
                and window[0] <= float(head[2]) <= window[1]
            ):
                samples.append(frames)
                event = head[5]
    counted = Counter(";".join(reversed(frames)) for frames in samples if frames)
    kept = Counter(dict(counted.most_common(MOST_STACKS)))
    for stack in counted.keys() - kept.keys():
        kept[f"[rare];{stack.rpartition(';')[2]}"] += counted[stack]
    return dict(kept), event
