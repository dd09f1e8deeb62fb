"""Measures what the hypervisor, and processes that are not the job's own, take of the host."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from ..formats.bundle import Neighbours
from ..formats.files import read_optional
from ..system import processes
from . import facts

# Fields of a process's status. Its counters include those of the children that it has waited for.
FLAGS, USER_TIMES, SYSTEM_TIMES = 6, (11, 13), (12, 14)
KERNEL_THREAD = 0x00200000
IO_BYTES = re.compile(r"^(?:read|write)_bytes: (\d+)", re.MULTILINE)


class Reading(NamedTuple):
    time: float
    ticks: dict[str, int]
    own_user_ticks: int
    others_ticks: int
    others_io_bytes: int


def read() -> Reading:
    """The kernel's threads are nobody's: they mostly write back what the trial wrote."""
    own, statuses = {member["pid"] for member in processes.family(os.getpid())}, processes.statuses()
    others = [pid for pid, status in statuses.items() if pid not in own and not int(status[FLAGS]) & KERNEL_THREAD]
    return Reading(
        time.monotonic(),
        facts.cpu_ticks(),
        sum(int(statuses[pid][field]) for pid in own & statuses.keys() for field in USER_TIMES),
        sum(int(statuses[pid][field]) for pid in others for field in (*USER_TIMES, *SYSTEM_TIMES)),
        sum(int(count) for pid in others for count in IO_BYTES.findall(read_optional(Path(f"/proc/{pid}/io")) or "")),
    )


def since(before: Reading) -> Neighbours:
    """From inside a container other processes cannot be seen, but their time in user mode still shows."""
    after = read()
    ticks = {state: count - before.ticks[state] for state, count in after.ticks.items()}
    total = max(1, sum(ticks.values()))
    unexplained = ticks["user"] + ticks["nice"] - (after.own_user_ticks - before.own_user_ticks)
    return {
        "steal_share": ticks["steal"] / total,
        "cpu_share": min(1, max(0, after.others_ticks - before.others_ticks, unexplained) / total),
        "io_bytes_per_s": max(0, after.others_io_bytes - before.others_io_bytes) / (after.time - before.time),
    }
