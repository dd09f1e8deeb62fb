"""The host's undo records: one file for each change, written before the change is made.

Whoever next holds the host's lock plays them back, newest first, so a job that was killed leaves
nothing behind for long. Every action can be played twice, and before its change was made.
"""

from __future__ import annotations

import contextlib
import shutil
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from ..devices import blockdev, filesystems, scratch, write_cache
from ..devices.scratch import DeviceIdentity
from ..formats.errors import LabError
from ..formats.files import read_json, read_optional, write_json
from ..system import processes, sysctl
from ..system.processes import Process


class UndoRecord(TypedDict, total=False):
    """Each `kind` has those of the later keys that its action reads."""

    kind: str
    what: str
    boot: str
    process: Process
    signal: int
    path: str
    point: str
    file: str
    name: str
    value: int
    device: DeviceIdentity
    state: str
    uuid: str


def _end_process(record: UndoRecord) -> None:
    if not processes.stop(record["process"], record["signal"]):
        raise LabError(f"process {record['process']['pid']} does not end")


def _remove_folder(record: UndoRecord) -> None:
    folder = Path(record["path"])
    if any(Path(mount.point).is_relative_to(folder) for mount in blockdev.mounts()):
        raise LabError("something is still mounted in it")
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder)


def _remove_cgroup(record: UndoRecord) -> None:
    group = Path(record["path"])
    for pid in (read_optional(group / "cgroup.procs") or "").split():
        processes.stop(processes.identify(int(pid)), signal.SIGKILL)

    def is_removed() -> bool:
        with contextlib.suppress(OSError):  # It is busy until its last process has been reaped.
            group.rmdir()
        return not group.exists()

    if not processes.wait_until(is_removed, 10):
        raise LabError("it still has processes")


def _same_boot(record: UndoRecord) -> bool:
    return bool(record["boot"] == processes.boot_id())


def _restore_sysctl(record: UndoRecord) -> None:
    if _same_boot(record):
        sysctl.write(record["name"], record["value"])


def _restore_write_cache(record: UndoRecord) -> None:
    device = scratch.find_again(record["device"], _same_boot(record))
    if device and write_cache.ask_device(device) != record["state"]:
        write_cache.switch(device, record["state"])


def _release_device(record: UndoRecord) -> None:
    if device := scratch.find_again(record["device"], _same_boot(record)):
        scratch.release(device, record["uuid"], _same_boot(record))


ACTIONS: dict[str, Callable[[UndoRecord], None]] = {
    "process": _end_process,
    "folder": _remove_folder,
    "cgroup": _remove_cgroup,
    "mount": lambda record: filesystems.unmount(Path(record["point"])),
    "loop": lambda record: blockdev.detach(Path(record["file"])),
    "sysctl": _restore_sysctl,
    "write_cache": _restore_write_cache,
    "device": _release_device,
}


class UndoLog:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self.folder = folder

    def entries(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.json"))

    def record(self, kind: str, what: str, **details: object) -> Path:
        entries = self.entries()
        entry = self.folder / f"{int(entries[-1].stem) + 1 if entries else 1:06d}.json"
        record = {"kind": kind, "what": what, "boot": processes.boot_id(), **details}
        # A process does not outlive a crash of the host, so its record need not either.
        write_json(entry, record, durable=kind != "process")
        return entry

    def undo(self, entry: Path) -> str:
        try:
            record = read_json(entry)
        except ValueError:
            record = None  # A process record that a power cut tore.
        if record:
            try:
                ACTIONS[record["kind"]](record)
            except (OSError, LabError) as error:
                raise LabError(f"cannot undo {record['what']}: {error}. Mend that, then run `pgdyno clean`") from error
        entry.unlink()
        return str(record["what"]) if record else "a torn record"

    def undo_all(self) -> list[str]:
        """One failure does not keep the rest from being undone. Its record stays, to be tried again."""
        undone, failures = [], []
        for entry in reversed(self.entries()):
            try:
                undone.append(self.undo(entry))
            except LabError as error:
                failures.append(error)
        if failures:
            raise failures[0]
        return undone
