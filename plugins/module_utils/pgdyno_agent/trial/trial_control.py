"""Starts a trial as a detached process, and waits for it."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import traceback
from collections.abc import Callable

from ..formats.bundle import Failure
from ..formats.errors import Cancelled, Dropped, Interrupted, LabError, ServerKilled
from ..formats.files import Json, last_lines
from ..host.job import Job, exclusive, host_lock
from ..system import processes
from . import driver, probe
from .trial import Trial
from .trial_folder import Phase, Status, TrialFolder

FAILURE_KINDS: dict[type[Exception], Failure] = {Dropped: "dropped", ServerKilled: "server_killed"}


def start(folder: TrialFolder, host: str, network: Json | None = None) -> Status:
    """Returns when the reset is done. Joins a trial that is running, and leaves a finished one alone."""
    if "probe" in folder.spec:
        return _start(folder, host, lambda job: probe.run(job, folder))
    return _start(folder, host, lambda job: Trial(job, folder).run(network))


def start_driving(folder: TrialFolder, host: str, password: str) -> Status:
    """Returns when the driver host is free."""
    return _start(folder, host, lambda job: driver.drive(job, folder, password))


def _start(folder: TrialFolder, host: str, work: Callable[[Job], None]) -> Status:
    status = folder.status()
    usable = status and (status.get("state") in ("done", "failed") or processes.is_alive(status["process"]))
    if not usable:
        _undo_leftovers(folder)
        shutil.rmtree(folder.path, ignore_errors=True)
        folder.create(host)
        detach(folder, work)
    return {"changed": not usable, "id": folder.manifest()["id"], **_await(folder, ("preparing",), every_s=0.02)}


def admit(folder: TrialFolder) -> Status:
    """Starts the server, and returns when it takes its driver's connections."""
    folder.open_gate()
    return _await(folder, leaving=("preparing", "ready"), every_s=0.02)


def wait(folder: TrialFolder, server: Json | None = None) -> Status:
    """A driver is told where the `server` is. The database host is waited for only after its driver."""
    folder.open_gate(server)
    folder.driver_finished.touch()
    return _await(folder, leaving=("preparing", "ready", "listening"), every_s=0.1)


def recover(folder: TrialFolder, witnessed: Json) -> Status:
    """Takes a trial up again after its host has come back from a power cut."""
    status = folder.status()
    if status and status["phase"] == "power_cut":
        if status["process"]["boot"] == processes.boot_id():
            processes.stop(status["process"], patience_s=60)
            _undo_leftovers(folder)
            folder.finish("failed", "the host's pgdyno_power_cut_command did not cut its power")
        else:
            detach(folder, lambda job: Trial(job, folder).finish_after_power_cut(witnessed), carry_on=True)
    return wait(folder)


def _await(folder: TrialFolder, leaving: tuple[Phase, ...], every_s: float) -> Status:
    def settled() -> bool:
        status = folder.status()
        return not status or status["phase"] not in leaving or not processes.is_alive(status["process"])

    processes.wait_until(settled, float("inf"), every_s)
    status = folder.status()
    if status and status["phase"] != "finished" and not processes.is_alive(status["process"]):
        _undo_leftovers(folder)
        if folder.status() == status:
            folder.finish("failed", "the trial's process was killed on the host", transient=True)
        status = folder.status()
    if not status:
        raise LabError("the trial was cleaned off the host while it ran")
    return status


def _undo_leftovers(folder: TrialFolder) -> None:
    with contextlib.suppress(BlockingIOError), host_lock(folder.lab, wait=False) as undo:
        undo.undo_all()


def detach(folder: TrialFolder, work: Callable[[Job], None], carry_on: bool = False) -> None:
    """Forks twice. All code is imported by now, so it does not matter that Ansible deletes the module."""
    started, tell_parent = os.pipe()
    if child := os.fork():
        os.close(tell_parent)
        os.waitpid(child, 0)
        if not os.read(started, 1):
            raise LabError(f"the trial's process did not start: {last_lines(folder.log.read_text())}")
        return
    try:
        os.setsid()
        if os.fork() == 0:
            os.chdir("/")
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for stream in (1, 2):
                os.dup2(os.open(folder.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), stream)
            folder.set_phase("preparing")
            os.write(tell_parent, b"!")
            os.closerange(3, 1024)
            _conclude(folder, work, carry_on)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _conclude(folder: TrialFolder, work: Callable[[Job], None], carry_on: bool) -> None:
    """Always leaves a bundle, unless the process is killed."""
    try:
        with exclusive(folder.lab, folder.spec["experiment"]["uid"], carry_on) as job:
            work(job)
    except Cancelled:
        folder.finish("cancelled")
    except (LabError, OSError) as error:
        # A full disk also reaches us as the words of another program.
        transient = isinstance(error, Interrupted) or os.strerror(errno.ENOSPC) in str(error)
        folder.finish("failed", str(error), transient, FAILURE_KINDS.get(type(error)))
    except Exception as error:
        traceback.print_exc()
        folder.finish("failed", f"pgdyno failed on the host ({error!r}); see agent.log")
    else:
        folder.finish("done")
