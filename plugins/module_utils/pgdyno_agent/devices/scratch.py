"""Real devices that the inventory gives to the lab, and the checks that stand before formatting one."""

from __future__ import annotations

import contextlib
import errno
import os
from pathlib import Path
from typing import TypedDict, cast

from ..formats.errors import Refused
from ..formats.files import Json
from ..system import commands, processes
from . import blockdev

ENTRY_KEYS = ("path", "serial", "wipe", "battery", "rpm")
MEGABYTE = 1 << 20
STAMP = b"This scratch device is free for pgdyno to use.\n".ljust(4096, b"\0")
# A smaller device is read whole, and a larger one in this many places.
MEGABYTES_SAMPLED = 2048


class ScratchEntry(TypedDict, total=False):
    """One of the inventory's pgdyno_scratch_devices. It has a `path` or a `serial`."""

    path: str
    serial: str
    wipe: bool
    battery: bool
    rpm: int


class DeviceIdentity(TypedDict):
    name: str
    serial: str | None
    sequence: str | None


def entry(devices: dict[str, Json], name: str) -> ScratchEntry:
    if name not in devices:
        listed = ", ".join(devices) or "none"
        raise Refused(
            f"storage: {name!r} is not directory, loop or emulated, nor one of this host's "
            f"pgdyno_scratch_devices ({listed})"
        )
    given = devices[name] if isinstance(devices[name], dict) else {"path": devices[name]}
    if given.keys() - ENTRY_KEYS or ("path" in given) == ("serial" in given):
        raise Refused(f"pgdyno_scratch_devices.{name}: give a path or a serial, and optionally wipe, battery and rpm")
    # The text "false" must not be taken for permission.
    if not all(isinstance(given.get(key, False), bool) for key in ("wipe", "battery")):
        raise Refused(f"pgdyno_scratch_devices.{name}: wipe and battery are true or false, without quotes")
    return cast(ScratchEntry, given)


def locate(given: ScratchEntry) -> str:
    """The kernel's present name for the device."""
    if "path" in given:
        if device := blockdev.name_of(Path(given["path"])):
            return device
        raise Refused(f"scratch device {given['path']} is not a block device")
    disks = blockdev.disks_with_serial(str(given["serial"]))
    if len(disks) != 1:
        raise Refused(f"{len(disks)} disks have the serial {given['serial']}, and a scratch device must be exactly one")
    return disks[0]


def identity(device: str) -> DeviceIdentity:
    serial = blockdev.serial(device) if blockdev.whole_disk(device) == device else None
    return {"name": device, "serial": serial, "sequence": blockdev.attribute(device, "diskseq")}


def find_again(known: DeviceIdentity, same_boot: bool) -> str | None:
    """The same device, or None: names move between boots, and a loop device's goes to the next file."""
    if same_boot:
        return (
            str(known["name"]) if blockdev.sysfs(known["name"]).exists() and identity(known["name"]) == known else None
        )
    with contextlib.suppress(Refused):
        return locate({"serial": known["serial"]}) if known["serial"] else None
    return None


def require_free(device: str, wipe: bool) -> None:
    """`wipe` gives up the content. It never takes a device away from something that is using it."""
    if reason := _in_use(device):
        raise Refused(f"scratch device /dev/{device} {reason}, so the lab leaves it alone")
    if not wipe and (content := _content(device)):
        raise Refused(
            f"scratch device /dev/{device} holds {content} that the lab did not make. "
            "If that may be destroyed, add `wipe: true` to the device's entry in the inventory"
        )


def _in_use(device: str) -> str | None:
    related = {device, *(part.parent.name for part in blockdev.sysfs(device).glob("*/partition"))}
    for mount in blockdev.mounts():
        if blockdev.device_of(mount) in related:
            return f"is mounted on {mount.point}"
    if (blockdev.sysfs(device) / "ro").read_text().strip() == "1":
        return "is read-only"
    try:
        os.close(os.open(f"/dev/{device}", os.O_RDONLY | os.O_EXCL))
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return "is in use (as swap, in RAID or LVM, or mounted in another namespace)"
    nodes = {f"/dev/{name}" for name in (*related, blockdev.whole_disk(device))}
    # udev opens a device for a moment after each change.
    if not processes.wait_until(lambda: not _users(nodes), 2, 0.2):
        return f"is in use by {', '.join(_users(nodes))}"
    return None


def _users(nodes: set[str]) -> list[str]:
    users = [loop for node in nodes for loop in blockdev.backed_by(Path(node))]
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if any(os.readlink(link) in nodes for link in (process / "fd").iterdir()):
                users.append(f"process {process.name}")
    return users


def _signatures(device: str, column: str) -> list[str]:
    return commands.run(["wipefs", "--noheadings", "--output", column, f"/dev/{device}"]).split()


def _content(device: str) -> str | None:
    if signatures := _signatures(device, "TYPE"):
        return f"data ({', '.join(dict.fromkeys(signatures))})"
    with open(f"/dev/{device}", "rb", buffering=0) as raw:
        if raw.read(MEGABYTE) == STAMP.ljust(MEGABYTE, b"\0"):
            return None
        size = blockdev.size(device)
        step = MEGABYTE * max(1, -(-size // MEGABYTE // MEGABYTES_SAMPLED))
        for offset in (*range(0, size, step), max(0, size - MEGABYTE)):
            block = os.pread(raw.fileno(), MEGABYTE, offset)
            if block != bytes(len(block)):
                return "data (of no known kind)"
    return None


def erase(device: str) -> bool:
    """Removes signatures and trims, so that no trial inherits from the last. Says whether it could trim."""
    commands.run(["wipefs", "--all", "--quiet", f"/dev/{device}"])
    if blockdev.attribute(device, "queue/discard_max_bytes") in (None, "0"):
        return False
    return commands.attempt(["blkdiscard", f"/dev/{device}"]).returncode == 0


def release(device: str, uuid: str, same_boot: bool) -> None:
    """Marks the device as free, unless somebody has put something else on it since the lab's mkfs."""
    ours = set(_signatures(device, "UUID")) == {uuid} or (same_boot and not _signatures(device, "TYPE"))
    if ours and not _in_use(device):
        commands.run(["wipefs", "--all", "--quiet", f"/dev/{device}"])
        with open(f"/dev/{device}", "r+b", buffering=0) as raw:
            raw.write(STAMP.ljust(MEGABYTE, b"\0"))
            os.fsync(raw.fileno())
