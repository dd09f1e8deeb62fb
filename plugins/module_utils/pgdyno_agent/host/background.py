"""Long work as a detached process, so that whoever waits for it can be told how far it has come."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from typing import TypedDict

from ..formats.bundle import Progress
from ..formats.errors import LabError, Refused
from ..formats.files import read_json, write_json
from ..system import processes
from ..system.processes import Process
from .lab import Lab

Tell = Callable[[str, "float | None"], None]  # What it is doing, and the share of that which is done.
TELLING_EVERY_S = 0.5


class _Status(TypedDict, total=False):
    process: Process
    progress: Progress
    ended: bool
    error: str
    refused: bool


class Background:
    def __init__(self, lab: Lab, experiment: str, name: str) -> None:
        self._lab, self._file = lab, lab.experiment(experiment) / f"{name}.json"
        self._activity, self._since, self._told = "", 0.0, 0.0

    @property
    def has_begun(self) -> bool:
        return self._file.exists()

    def advance(self, work: Callable[[Tell], object], patience_s: float) -> Progress | None:
        """Starts the work if need be, and waits a while. Gives None once it is done, and raises what it raised."""
        if not self.has_begun:
            self._lab.passable_folder(self._file.parent)
            processes.detach(self._file.with_suffix(".log"), self._record, lambda: self._run(work))
        process = read_json(self._file)["process"]
        has_ended = processes.wait_until(lambda: not processes.is_alive(process), patience_s, 0.05)
        status: _Status = read_json(self._file)
        if not has_ended:
            return status.get("progress") or Progress(activity="Waiting for the host", share=None, seconds_left=None)
        self._file.unlink()
        if "error" in status:
            raise (Refused if status["refused"] else LabError)(status["error"])
        if not status.get("ended"):
            raise LabError(f"the work's process died on the host; see {self._file.with_suffix('.log')}")
        return None

    def _record(self, **outcome: object) -> None:
        write_json(self._file, {"process": processes.identify(os.getpid()), **outcome}, durable=False)

    def _tell(self, activity: str, share: float | None) -> None:
        now = time.monotonic()
        if activity != self._activity:
            self._activity, self._since, self._told = activity, now, 0
        if now - self._told > TELLING_EVERY_S:
            self._told, left = now, (now - self._since) * (1 - share) / share if share and share > 0.05 else None
            with contextlib.suppress(OSError):  # The work itself will say that the disk is full.
                self._record(progress={"activity": activity, "share": share, "seconds_left": left})

    def _run(self, work: Callable[[Tell], object]) -> None:
        try:
            work(self._tell)
        except (LabError, OSError) as error:
            self._record(error=str(error), refused=isinstance(error, Refused))
        else:
            self._record(ended=True)
