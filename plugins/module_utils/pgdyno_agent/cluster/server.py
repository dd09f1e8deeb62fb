"""A private PostgreSQL server: no TCP port, and a socket that only the lab's user can reach."""

from __future__ import annotations

import re
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..engines.engine import Engine
from ..formats import conf
from ..formats.conf import DEFAULT_PORT, LAB_SETTINGS
from ..formats.errors import LabError
from ..formats.files import last_lines, read_optional
from ..host.job import Job
from ..system import commands
from .database import Database

READY_LINE = 7  # Of postmaster.pid.
LOCALES = "pgdyno_locales"  # In a cluster that needs some, so that the host's own stay as they are.


class Server(Database):
    def __init__(self, job: Job, engine: Engine, data: Path, log: Path) -> None:
        super().__init__(job, engine, str(job.temporary_folder()), DEFAULT_PORT)
        self.data = data
        self.log = log
        self._options: list[str] = []
        self._postmaster: subprocess.Popen[Any] | None = None

    def configure(self, settings: Mapping[str, object]) -> None:
        file = self.data / "postgresql.conf"
        file.write_text(conf.render({**settings, **LAB_SETTINGS}), encoding="utf-8")
        self.job.lab.hand_over(file)

    def listen(self, address: str, port: int, hba: str) -> None:
        """Opens a TCP port for this start only, to whom `hba` admits."""
        self.port = port
        self._options = ["-h", address, "-p", str(port), "-c", "tcp_keepalives_idle=10"]
        (self.data / "pg_hba.conf").write_text(hba)

    def own_environment(self) -> dict[str, str]:
        locales = self.data / LOCALES
        return {**commands.environment(), **({"LOCPATH": str(locales)} if locales.exists() else {})}

    def start(self) -> None:
        command = [self.engine.program("postgres"), "-D", self.data, "-k", self.host, *self._options]
        self._postmaster = self.job.spawn(command, self.log, stop_signal=signal.SIGQUIT, env=self.own_environment())
        while not self._is_ready(self._postmaster.pid):
            if not self.is_running():
                raise LabError(f"the server did not start: {self.complaint()}")
            time.sleep(0.01)

    def _is_ready(self, pid: int) -> bool:
        lines = (read_optional(self.data / "postmaster.pid") or "").splitlines()
        return len(lines) > READY_LINE and lines[0] == str(pid) and lines[READY_LINE].strip() == "ready"

    @property
    def pid(self) -> int:
        assert self._postmaster
        return self._postmaster.pid

    def is_running(self) -> bool:
        return self._postmaster is not None and self._postmaster.poll() is None

    def was_stopped_from_outside(self) -> bool:
        """A server that fails by itself ends with another signal, or without being asked to shut down."""
        killed = self._postmaster is not None and self._postmaster.poll() == -signal.SIGKILL
        return killed or bool(re.search(rb"\] LOG: +received \w+ shutdown request", self.log.read_bytes()))

    def complaint(self) -> str:
        text = self.log.read_text(errors="replace")
        for pattern in (r"PANIC: +(.*)", r"LOG: +(.* terminated by .*)", r"FATAL: +(.*)"):
            if complaint := re.search(pattern, text):
                return complaint[1]
        return last_lines(text, 3)

    def shut_down(self) -> None:
        """Stops with a checkpoint."""
        assert self._postmaster
        self._postmaster.send_signal(signal.SIGINT)
        if self._postmaster.wait() != 0:
            raise LabError(f"the server did not shut down cleanly: {self.complaint()}")
        self.halt()

    def halt(self) -> None:
        """Stops at once, for data that is about to be thrown away or recovered."""
        if self._postmaster:
            self._postmaster.send_signal(signal.SIGQUIT)
            self.job.end(self._postmaster)
