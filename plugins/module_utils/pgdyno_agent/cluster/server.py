"""A private PostgreSQL server: no TCP port, and a socket that only the lab's user can reach."""

from __future__ import annotations

import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..engines.engine import Engine
from ..formats import conf, server_log
from ..formats.conf import DEFAULT_PORT, LAB_SETTINGS
from ..formats.errors import LabError
from ..formats.files import last_lines, read_optional
from ..host.job import Job
from ..system import barrier, commands
from .database import Database

READY_LINE = 7  # Of postmaster.pid.
LOCALES = "pgdyno_locales"  # In a cluster that needs some, so that the host's own stay as they are.


class Server(Database):
    def __init__(self, job: Job, engine: Engine, data: Path, log: Path, is_cut_off: bool) -> None:
        """One that `is_cut_off` can open no connection."""
        super().__init__(job, engine, str(job.temporary_folder()), DEFAULT_PORT)
        self.data = data
        self.log = log
        self.is_cut_off, self.is_halted = is_cut_off, False
        self.confines: list[Callable[[], object]] = []
        if is_cut_off:
            barrier.require()
            self.confines.append(barrier.enter)
        self._options: list[str] = []
        self._postmaster: subprocess.Popen[Any] | None = None

    def configure(self, settings: Mapping[str, object]) -> None:
        if self.is_cut_off and str(settings.get("io_method")).lower() == "io_uring":
            raise barrier.refusal("io_method = io_uring would give it a way round the filter")
        file = self.data / "postgresql.conf"
        file.write_text(conf.render({**settings, **LAB_SETTINGS}), encoding="utf-8")
        self.job.lab.hand_over(file)

    def listen(self, address: str, port: int, hba: str) -> None:
        """Opens a TCP port for this start only, to whom `hba` admits."""
        self.address, self.port = address, port
        self._options = ["-h", address, "-p", str(port), "-c", "tcp_keepalives_idle=10"]
        (self.data / "pg_hba.conf").write_text(hba)

    def encrypt(self) -> None:
        """With a key for this start only. Nobody need trust it, since SCRAM's channel binding proves who has it."""
        key, certificate = Path(self.host, "server.key"), Path(self.host, "server.crt")
        command = ["openssl", "req", "-new", "-x509", "-nodes", "-subj", "/CN=pgdyno", "-newkey", "ec", "-sha256"]
        command += ["-pkeyopt", "ec_paramgen_curve:prime256v1", "-keyout", str(key), "-out", str(certificate)]
        commands.run(command, **self.job.lab.credentials())
        key.chmod(0o600)
        self._options += ["--ssl=on", f"--ssl_key_file={key}", f"--ssl_cert_file={certificate}"]

    def _own_environment(self) -> dict[str, str]:
        locales = self.data / LOCALES
        return {**commands.environment(), **({"LOCPATH": str(locales)} if locales.exists() else {})}

    def spawn(self, arguments: list[object], log: Path, **options: Any) -> subprocess.Popen[Any]:
        """Every run of `postgres` on the cluster goes through here."""
        command = [self.engine.program("postgres"), *arguments]
        return self.job.spawn(
            command, log, signal.SIGQUIT, confines=self.confines, env=self._own_environment(), **options
        )

    def start(self) -> None:
        self.is_halted = False
        self._postmaster = self.spawn(["-D", self.data, "-k", self.host, *self._options], self.log)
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
        return killed or any(re.match(r"received \w+ shutdown request", each.message) for each in self.logged())

    def logged(self) -> list[server_log.Entry]:
        return list(server_log.of_file(self.log))

    def complaint(self) -> str:
        entries = self.logged()
        causes = [each for each in entries if each.severity == "PANIC"]
        causes += [each for each in entries if each.severity == "LOG" and " terminated by " in each.message]
        causes += [each for each in entries if each.severity == "FATAL"]
        return causes[0].message.partition("\n")[0] if causes else last_lines(self.log.read_text(errors="replace"), 3)

    def shut_down(self) -> None:
        """Stops with a checkpoint."""
        assert self._postmaster
        self._postmaster.send_signal(signal.SIGINT)
        if self._postmaster.wait() != 0:
            raise LabError(f"the server did not shut down cleanly: {self.complaint()}")
        self.halt()

    def strike(self) -> None:
        """The start of a halt, which waits for nothing."""
        self.is_halted = True
        if self._postmaster:
            self._postmaster.send_signal(signal.SIGQUIT)

    def halt(self) -> None:
        """Stops at once, for data that is about to be thrown away or recovered."""
        self.strike()
        if self._postmaster:
            self.job.end(self._postmaster)
