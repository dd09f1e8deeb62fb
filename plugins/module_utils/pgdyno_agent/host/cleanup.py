"""Stops experiments on a host and puts the host back as it was."""

from __future__ import annotations

import contextlib
import fcntl
import shutil
import signal
from typing import TypedDict

from ..system import processes
from ..system.processes import Process
from . import kept_tables
from .job import host_lock, live_jobs
from .lab import MARKER, Lab

# Unmounting a slow disk has to write out what is cached for it.
PATIENCE_S = 120


class Cleaned(TypedDict):
    undone: list[str]
    busy: bool


def clean(lab: Lab, experiments: list[str], everything: bool, keep_data: bool, check_only: bool = False) -> Cleaned:
    """Jobs of other experiments are left to run, unless everything is asked for."""
    if not (lab.state / MARKER).exists():
        return {"undone": [], "busy": False}
    # Otherwise a second cleaning would take the first for a job, and remove folders from under it.
    with (lab.state / MARKER).open() as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        return _clean(lab, experiments, everything, keep_data, check_only)


def _clean(lab: Lab, experiments: list[str], everything: bool, keep_data: bool, check_only: bool) -> Cleaned:
    undone = []
    for job in live_jobs(lab):
        if everything or job["experiment"] in experiments:
            if not check_only:
                _cancel(job["process"])
            undone.append(f"job {job['process']['pid']}")
    busy = False
    try:
        with host_lock(lab, wait=False) as undo:
            undone += [f"the change in {entry}" for entry in undo.entries()] if check_only else undo.undo_all()
    except BlockingIOError:
        busy = True  # That job undid any leftovers when it began.
    for folder in (lab.state / "experiments").glob("*"):
        if not keep_data and (everything or folder.name in experiments):
            if not check_only:
                shutil.rmtree(folder)
            undone.append(f"directory {folder}")
    if everything and not keep_data and lab.kept.exists():
        if not check_only:
            shutil.rmtree(lab.kept)
        undone.append(f"directory {lab.kept}")
    if not check_only:
        with contextlib.suppress(BlockingIOError), host_lock(lab, wait=False):
            kept_tables.make_room(lab)
    return {"undone": undone, "busy": busy}


def _cancel(process: Process) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        processes.send(process, number)
        if processes.wait_until(lambda: not processes.is_alive(process), PATIENCE_S):
            return
