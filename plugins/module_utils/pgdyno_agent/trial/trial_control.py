"""Starts a trial as a detached process, and waits for it."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Optional

from ..formats.bundle import Failure
from ..formats.errors import Cancelled, Dropped, Interrupted, LabError, Refused, ServerKilled
from ..formats.files import Json
from ..host.job import Job, exclusive, host_lock
from ..system import processes
from . import life_cycle, probe
from .nodes import driver, standby
from .trial_folder import Phase, Status, TrialFolder

FAILURE_KINDS: dict[type[Exception], Failure] = {Dropped: "dropped", ServerKilled: "server_killed"}
# Trials that share a job fail one by one, so their work returns the errors.
Work = Callable[[Job], Optional[Mapping[TrialFolder, Exception]]]


def start(folder: TrialFolder, host: str, network: Json | None = None, partners: Sequence[TrialFolder] = ()) -> Status:
    """Returns when the reset is done. Joins a trial that is running, and leaves a finished one alone.

    Its process runs its `partners` too.
    """
    if "probe" in folder.spec:
        return _start([folder], host, lambda job: probe.run(job, folder))
    specs = {each: each.spec for each in (folder, *partners)}
    if network:
        specs[folder] = folder.spec | ({"standby_host": network} if network.get("is_standby") else {"driver": network})
    if found := life_cycle.obstacle(specs[folder]):
        raise Refused(": ".join(found))
    return _start(list(specs), host, lambda job: life_cycle.run(job, specs))


def start_driving(folder: TrialFolder, host: str, password: str, is_standby: bool) -> Status:
    """Returns when the host of the driver, or of the standby, is free."""
    return _start([folder], host, lambda job: (standby.follow if is_standby else driver.drive)(job, folder, password))


def _start(folders: list[TrialFolder], host: str, work: Work) -> Status:
    folder = folders[0]
    usable = all(
        status and (status.get("state") in ("done", "failed") or processes.is_alive(status["process"]))
        for status in (each.status() for each in folders)
    )
    if not usable:
        _undo_leftovers(folder)
        for each in folders:
            shutil.rmtree(each.path, ignore_errors=True)
            each.create(host, [other.spec["key"] for other in folders[1:] if each is folder])
        detach(folder, work, partners=folders[1:])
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
            detach(folder, lambda job: life_cycle.after_power_cut(job, folder, witnessed), carry_on=True)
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
            for each in (*folder.partners(), folder):
                each.finish("failed", "the trial's process was killed on the host", transient=True)
        status = folder.status()
    if not status:
        raise LabError("the trial was cleaned off the host while it ran")
    return status


def _undo_leftovers(folder: TrialFolder) -> None:
    with contextlib.suppress(BlockingIOError), host_lock(folder.lab, wait=False) as undo:
        undo.undo_all()


def detach(folder: TrialFolder, work: Work, carry_on: bool = False, partners: Sequence[TrialFolder] = ()) -> None:
    folders = [*partners, folder]  # The one that is watched is the last to finish.

    def announce() -> None:
        for each in folders:
            each.set_phase("preparing")

    processes.detach(folder.log, announce, lambda: _conclude(folders, work, carry_on))


def _conclude(folders: list[TrialFolder], work: Work, carry_on: bool) -> None:
    """Always leaves the bundles, unless the process is killed."""
    errors: Mapping[TrialFolder, Exception]
    try:
        with exclusive(folders[0].lab, folders[0].spec["experiment"]["uid"], carry_on) as job:
            errors = work(job) or {}
    except (LabError, OSError) as error:
        errors = dict.fromkeys(folders, error)
    except Exception as error:
        traceback.print_exc()
        errors = dict.fromkeys(folders, LabError(f"pgdyno failed on the host ({error!r}); see agent.log"))
    for folder in folders:
        _finish(folder, errors.get(folder))


def _finish(folder: TrialFolder, error: Exception | None) -> None:
    if error is None or isinstance(error, Cancelled):
        folder.finish("cancelled" if error else "done")
        return
    # A full disk also reaches us as the words of another program.
    transient = isinstance(error, Interrupted) or os.strerror(errno.ENOSPC) in str(error)
    folder.finish("failed", str(error), transient, FAILURE_KINDS.get(type(error)))
