"""A private PostgreSQL server: no TCP port, and a socket that only the lab's user can reach."""

from __future__ import annotations

import json
import re
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import conf
from .engine import Engine
from .errors import LabError, ServerGone
from .files import last_lines, read_optional
from .job import Job

SUPERUSER = "pgdyno"
DATABASE = "bench"
WITNESS_TABLE = "pgdyno_witness"  # For crash tests.
PORT = "5432"  # Only a part of the socket's name.
LAB_SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "unix_socket_permissions": "0700",
    "log_destination": "stderr",
    "logging_collector": "off",
    "log_line_prefix": "%n [%p] ",
    "log_checkpoints": "on",
    "lc_messages": "C",
    # A trial whose server crashed must fail, not carry on after recovery.
    "restart_after_crash": "off",
}
READY_LINE = 7  # Of postmaster.pid.


class Session:
    """One psql that answers queries, each with a single JSON value."""

    def __init__(self, server: Server) -> None:
        self._job = server.job
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self._psql = server.job.spawn(
            server.psql(), None, signal.SIGTERM, False, encoding="utf-8", errors="replace", **pipes
        )

    def ask(self, query: str) -> Any:
        psql = self._psql
        assert psql.stdin and psql.stdout and psql.stderr
        try:
            psql.stdin.write(query + ";\n")
            psql.stdin.flush()
            answer = psql.stdout.readline()
        except BrokenPipeError:
            answer = ""
        if not answer:
            raise ServerGone(f"the server stopped answering: {last_lines(psql.stderr.read(), 4)}")
        return json.loads(answer)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self._job.end(self._psql)


class Server:
    def __init__(self, job: Job, engine: Engine, data: Path, log: Path) -> None:
        self.job = job
        self.engine = engine
        self.data = data
        self.log = log
        self._socket_folder = job.temporary_folder()
        self._postmaster: subprocess.Popen[Any] | None = None

    def configure(self, settings: Mapping[str, object]) -> None:
        file = self.data / "postgresql.conf"
        file.write_text(conf.render({**settings, **LAB_SETTINGS}), encoding="utf-8")
        self.job.lab.hand_over(file)

    def connection(self) -> list[str]:
        return ["--host", str(self._socket_folder), "--port", PORT, "--username", SUPERUSER]

    def psql(self, database: str = DATABASE) -> list[object]:
        options = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
        return [self.engine.program("psql"), *options, *self.connection(), "--dbname", database]

    def execute(self, sql: str, log: Path, database: str = DATABASE, **variables: object) -> None:
        script = self._socket_folder / "script.sql"
        script.write_text(sql, encoding="utf-8")
        definitions = [f"--set={name}={value}" for name, value in variables.items()]
        self.job.run([*self.psql(database), *definitions, "--file", script], log)

    def start(self) -> None:
        command = [self.engine.program("postgres"), "-D", self.data, "-k", self._socket_folder]
        self._postmaster = self.job.spawn(command, self.log, stop_signal=signal.SIGQUIT)
        while not self._is_ready(self._postmaster.pid):
            if not self.is_running():
                raise LabError(f"the server did not start: {self.complaint()}")
            time.sleep(0.01)

    def _is_ready(self, pid: int) -> bool:
        lines = (read_optional(self.data / "postmaster.pid") or "").splitlines()
        return len(lines) > READY_LINE and lines[0] == str(pid) and lines[READY_LINE].strip() == "ready"

    def is_running(self) -> bool:
        return self._postmaster is not None and self._postmaster.poll() is None

    def complaint(self) -> str:
        text = self.log.read_text(errors="replace")
        for pattern in (r"PANIC: +(.*)", r"FATAL: +(.*)", r"LOG: +(.* terminated by .*)"):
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
