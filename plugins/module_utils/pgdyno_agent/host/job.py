"""A job is any long piece of work on a host: a build, a load, a trial.

One job runs at a time, so that nothing disturbs a measurement. It can be cancelled with SIGTERM, has
a deadline, and undoes its changes however it ends. Its processes end with it, even if it is killed.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import signal
import socket
import subprocess
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict

from ..formats.errors import Cancelled, DeadlinePassed, LabError
from ..formats.files import last_lines, read_json, write_json
from ..system import barrier, commands, processes
from ..system.processes import Process
from .lab import Lab
from .undo import UndoLog
from .watchdog import Watchdog

CHORE_DEADLINE_S = 4 * 3600
MACHINE_LOCK = "\0pgdyno-host-lock"
SIGNAL_AT_PARENTS_DEATH = 1  # For prctl.


class Job:
    def __init__(self, lab: Lab, undo: UndoLog, watchdog: Watchdog) -> None:
        self.lab = lab
        self.undo = undo
        self._watchdog = watchdog
        self._children: dict[int, Path] = {}

    def set_deadline(self, seconds: float, activity: str, spent_s: float = 0) -> None:
        """Of the `seconds`, `spent_s` have passed already. With 0 seconds there is none."""

        def expire(*_: object) -> None:
            raise DeadlinePassed(f"{activity} passed its deadline of {seconds:.0f} s")

        signal.signal(signal.SIGALRM, expire)
        left_s = seconds and max(0.001, seconds - spent_s)
        signal.setitimer(signal.ITIMER_REAL, left_s)
        self._watchdog.expect_within(left_s)

    def scratch_folder(self, path: Path) -> Path:
        """A private folder that lasts as long as the job."""
        self.undo.record("folder", f"folder {path}", path=str(path))
        return self.lab.private_folder(path)

    def temporary_folder(self) -> Path:
        """A scratch folder with a short name: a socket's path holds only about 100 bytes."""
        return self.scratch_folder(Path(f"/tmp/pgdyno-{uuid.uuid4().hex[:12]}"))

    def spawn(
        self,
        command: commands.Command,
        log: Path | None = None,
        stop_signal: int = signal.SIGTERM,
        privileged: bool = False,
        confines: Sequence[Callable[[], object]] = (),
        **options: Any,
    ) -> subprocess.Popen[Any]:
        """Starts a process, as the lab's user unless privileged, that ends with the job at the latest.

        It calls its `confines` first, which then hold for whatever it starts too.
        """

        def set_up() -> None:
            barrier.LIBC.prctl(SIGNAL_AT_PARENTS_DEATH, ctypes.c_ulong(signal.SIGKILL if privileged else stop_signal))
            for enter in confines:
                enter()

        words = [str(word) for word in command]
        credentials = {} if privileged else self.lab.credentials()
        defaults = {"env": commands.environment(), "cwd": "/", "stdin": subprocess.DEVNULL, **credentials}
        defaults.update(preexec_fn=set_up, pass_fds=[self._watchdog.inherited])
        with contextlib.ExitStack() as stack:
            if log:
                defaults.update(stdout=stack.enter_context(log.open("ab")), stderr=subprocess.STDOUT)
            try:
                child = subprocess.Popen(words, start_new_session=True, **{**defaults, **options})
            except OSError as error:
                raise LabError(f"cannot run {words[0]}: {error.strerror}") from error
        process, what = processes.identify(child.pid), f"process {child.pid} ({Path(words[0]).name})"
        try:
            self._children[child.pid] = self.undo.record("process", what, process=process, signal=int(stop_signal))
        except BaseException:
            # A full disk, or a cancel at this very moment: without a record nothing else would end it.
            processes.stop(process, stop_signal)
            raise
        return child

    def end(self, child: subprocess.Popen[Any]) -> None:
        entry = self._children.pop(child.pid, None)
        if entry and entry.exists():
            self.undo.undo(entry)
        child.wait()

    def run(self, command: commands.Command, log: Path, **options: Any) -> None:
        """Runs a long command to its end, adding its output to the log."""
        already_logged = log.stat().st_size if log.exists() else 0
        child = self.spawn(command, log, **options)
        status = child.wait()
        self.end(child)
        if status != 0:
            output = log.read_bytes()[already_logged:].decode(errors="replace")
            raise LabError(f"{Path(str(command[0])).name} failed: {last_lines(output, 15)}")


def _cancel(*_: object) -> None:
    _stop_listening()
    raise Cancelled("cancelled")


def _stop_listening() -> None:
    """Nothing may interrupt the undoing. A handler, unlike SIG_IGN, is not inherited by commands."""
    signal.setitimer(signal.ITIMER_REAL, 0)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)


class LiveJob(TypedDict):
    experiment: str
    process: Process


def live_jobs(lab: Lab) -> list[LiveJob]:
    jobs = []
    for path in (lab.state / "jobs").glob("[0-9]*.json"):
        with contextlib.suppress(FileNotFoundError, ValueError):
            job = read_json(path)
            if processes.is_alive(job["process"]):
                jobs.append(job)
                continue
        path.unlink(missing_ok=True)
    return jobs


@contextlib.contextmanager
def host_lock(lab: Lab, wait: bool = True) -> Iterator[UndoLog]:
    """Raises BlockingIOError if the host is busy and the caller will not wait."""
    with (lab.state / "host.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield UndoLog(lab.state / "undo")


@contextlib.contextmanager
def _machine_lock() -> Iterator[None]:
    """Keeps out other users too, whose state folders differ. A socket's abstract name needs no shared file."""
    with socket.socket(socket.AF_UNIX) as lock:

        def acquired() -> bool:
            try:
                lock.bind(MACHINE_LOCK)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                return False
            return True

        processes.wait_until(acquired, float("inf"), 0.2)
        yield


@contextlib.contextmanager
def exclusive(lab: Lab, experiment: str, carry_on: bool = False) -> Iterator[Job]:
    """`carry_on` takes over what the last job left, in place of undoing it first."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, _cancel)
    os.umask(0o022)
    registration = lab.passable_folder(lab.state / "jobs") / f"{os.getpid()}.json"
    write_json(registration, {"experiment": experiment, "process": processes.identify(os.getpid())}, False)
    try:
        with _machine_lock(), host_lock(lab) as undo, contextlib.closing(Watchdog(lab)) as watchdog:
            if not carry_on:
                undo.undo_all()
            try:
                yield Job(lab, undo, watchdog)
            finally:
                _stop_listening()
                watchdog.expect_within(0)
                undo.undo_all()
    finally:
        registration.unlink(missing_ok=True)
