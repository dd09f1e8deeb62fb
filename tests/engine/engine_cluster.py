"""A private PostgreSQL cluster that listens only on a socket in its own folder."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from engine_account import attempt, hand_over, run, spawn
from engine_build import Build

# Every mechanism of the series at once. The test suites turn fsync off, which would disable half of them.
ALL_ON = {
    "fsync": "on",
    "wal_write_chunk_size": 512,
    "checkpoint_sort_writes": "off",
    "checkpoint_write_method": "sync",
    "checkpoint_write_combine_limit": 1024,
    "checkpoint_write_batch_limit": 2,
    "checkpoint_immediate_batch_limit": 64,
    "checkpointer_write_delay": "10ms",
    "checkpoint_smooth_target": 0.3,
    "checkpoint_smooth_margin": 0.1,
    "checkpointer_fsync_delay_threshold": 0,
    "checkpointer_fsync_delay_ratio": 0.5,
    "adaptive_commit_delay": "on",
    "wal_preallocate": "on",
}
STEADY = {"fsync": "on", "wal_write_chunk_size": -1, "checkpoint_write_method": "steady"}
STEADY |= {"adaptive_commit_delay": "on", "wal_preallocate": "on"}
QUIET = {"autovacuum": "off", "bgwriter_lru_maxpages": 0}
PACED_CHECKPOINT = "SELECT pg_backup_start('paced', fast => false)"


def conf_text(settings: dict) -> str:
    return "".join(f"{name} = '{value}'\n" for name, value in settings.items())


def segments_recycled(log: str) -> int:
    return sum(map(int, re.findall(r"(\d+) recycled", log)))


def wait_for(condition: Callable[[], object], what: str, timeout_s: float = 180) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


class Cluster:
    def __init__(self, build: Build, home: Path, data: Path | None = None) -> None:
        self.build = build
        self.home = home
        self.data = data or home / "data"
        self.env = {"PGHOST": str(home), "PGDATABASE": "postgres", "PGDATA": str(self.data)}
        self._process: subprocess.Popen | None = None

    def tool(self, name: str, *arguments, **options) -> str:
        return run([self.build.program(name), *arguments], env=self.env, **options)

    def initialise(self, *options: str) -> None:
        self.tool("initdb", "--auth=trust", "--data-checksums", *options)

    def psql_command(self) -> list:
        return [self.build.program("psql"), "-XAtq", "--set=ON_ERROR_STOP=1"]

    def sql(self, script: str) -> str:
        return run(self.psql_command(), feed=script, env=self.env).strip()

    def sql_in_background(self, script: str, output: Path) -> subprocess.Popen:
        with output.open("w") as file:
            streams = {"stdin": subprocess.PIPE, "stdout": file, "stderr": subprocess.DEVNULL}
            process = spawn(self.psql_command(), env=self.env, text=True, **streams)
        process.stdin.write(script + "\n")
        process.stdin.close()
        return process

    def log(self) -> str:
        """What the server has logged since its last launch."""
        return (self.home / "log").read_text(errors="replace")

    def launch(self, settings: dict | None = None, wrapper: tuple = ()) -> None:
        """Starts the server with these settings and no others, and does not wait for it."""
        private = {"listen_addresses": "", "unix_socket_directories": self.home, "restart_after_crash": "off"}
        conf = self.data / "postgresql.auto.conf"
        conf.write_text(conf_text(private | (settings or {})))
        hand_over(conf)
        with (self.home / "log").open("w") as log:
            command = [*wrapper, self.build.program("postgres")]
            self._process = spawn(command, env=self.env, stdout=log, stderr=log)

    def start(self, settings: dict | None = None, wrapper: tuple = ()) -> None:
        self.launch(settings, wrapper)
        wait_for(lambda: self.is_ready() or not self.is_running(), "the server to start")
        assert self.is_running(), f"the server did not start:\n{self.log()}"

    def is_running(self) -> bool:
        return self._process.poll() is None

    def is_ready(self) -> bool:
        return "database system is ready to accept" in self.log()

    def stop(self) -> None:
        """A fast shutdown. pg_ctl would notice its end only at the next tenth of a second."""
        self.tool("pg_ctl", "stop", "--mode=fast", "--no-wait")
        wait_for(lambda: not self.is_running(), "the server to stop", 300)
        assert self._process.returncode == 0, self.log()

    def kill(self) -> None:
        """Ends every process of the server at once, with no chance to write anything."""
        if self._process.poll() is not None:
            return
        family = _freeze(self._process.pid)
        for pid in family:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._process.wait()
        wait_for(lambda: all(_state(pid) in "ZX" for pid in family), "the server's processes to end")

    def close(self) -> None:
        if self._process and self._process.poll() is None:
            # Unlike a kill, this releases the shared memory.
            attempt([self.build.program("pg_ctl"), "stop", "--mode=immediate"], env=self.env)
            self.kill()

    def check_integrity(self, *selection: str) -> None:
        """pg_amcheck fails on any corruption, and also if it finds nothing to check."""
        self.tool("pg_amcheck", "--install-missing", "--heapallindexed", "--parent-check", *selection)


def _freeze(pid: int) -> list[int]:
    """Stops a process, so that it can start no more, and returns it with its children."""
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: _state(pid) in "TtZX", "the server to stand still")
    others = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
    return [pid, *(other for other in others if _stat(other)[1] == str(pid))]


def _state(pid: int) -> str:
    return _stat(pid)[0]


def _stat(pid: int) -> list[str]:
    """The process's state letter and parent, then more; X stands for one that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return ["X", "0"]
