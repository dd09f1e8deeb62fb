"""Starts processes that outlive an Ansible task, and ends them by identity, since a process id is reused."""

from __future__ import annotations

import contextlib
import logging
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from ..formats.errors import LabError
from ..formats.files import last_lines, read_optional

STATE, PARENT, THREADS, STARTED = 0, 1, 17, 19


class Process(TypedDict):
    """`started` is the kernel's count of ticks, and None for a process that had already gone."""

    pid: int
    started: str | None
    boot: str


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _status(pid: int) -> list[str] | None:
    text = read_optional(Path(f"/proc/{pid}/stat"))
    return text.rpartition(")")[2].split() if text else None


def identify(pid: int) -> Process:
    status = _status(pid)
    return {"pid": pid, "started": status[STARTED] if status else None, "boot": boot_id()}


def is_alive(process: Process) -> bool:
    status = _status(process["pid"])
    if status is None or process["boot"] != boot_id():
        return False
    # The state is the first thread's. The others hold the process's ports and files until the last has ended.
    return status[STARTED] == process["started"] and (status[STATE] != "Z" or int(status[THREADS]) > 1)


def wait_until(condition: Callable[[], object], timeout_s: float, every_s: float = 0.01) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(every_s)
    return True


def send(process: Process, number: int) -> None:
    if is_alive(process):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process["pid"], number)


def statuses() -> dict[int, list[str]]:
    """The fields of /proc/PID/stat that follow the name, for every process."""
    return {int(entry): status for entry in os.listdir("/proc") if entry.isdigit() and (status := _status(int(entry)))}


def children(pid: int) -> list[int]:
    """Quick enough to ask between two turns."""
    return list(map(int, (read_optional(Path(f"/proc/{pid}/task/{pid}/children")) or "").split()))


def family(pid: int) -> list[Process]:
    """The process and its descendants. PostgreSQL's children leave their process group."""
    offspring: dict[int, list[int]] = {}
    for each, status in statuses().items():
        offspring.setdefault(int(status[PARENT]), []).append(each)
    members = [pid]
    for member in members:
        members.extend(offspring.get(member, []))
    return [identify(member) for member in members]


def stop(process: Process, first_signal: int = signal.SIGTERM, patience_s: float = 5) -> bool:
    """Ends a process and its descendants, and says whether they are all gone."""
    if not is_alive(process):
        return True
    members = family(process["pid"])

    def all_gone() -> bool:
        return not any(is_alive(member) for member in members)

    for number, timeout_s in ((first_signal, patience_s), (signal.SIGKILL, 60)):
        for member in members:
            send(member, number)
            send(member, signal.SIGCONT)  # One that is at rest between turns would not act on it.
        if wait_until(all_gone, timeout_s):
            return True
    return False


def detach(log: Path, announce: Callable[[], None], work: Callable[[], None]) -> None:
    """Returns once the new process has called `announce`.

    It forks twice. All code is imported by now, so it does not matter that Ansible deletes the module.
    """
    started, tell_parent = os.pipe()
    if child := os.fork():
        os.close(tell_parent)
        os.waitpid(child, 0)
        if not os.read(started, 1):
            raise LabError(f"the job's process did not start: {last_lines(log.read_text())}")
        return
    try:
        os.setsid()
        if os.fork() == 0:
            os.chdir("/")
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for stream in (1, 2):
                os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), stream)
            logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", stream=sys.stderr, force=True)
            announce()
            os.write(tell_parent, b"!")
            os.closerange(3, 1024)
            work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
