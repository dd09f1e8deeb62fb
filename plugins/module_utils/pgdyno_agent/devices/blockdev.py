"""What the kernel says about filesystems and the block devices under them, and loop devices."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from ..formats.bundle import VolumeFacts
from ..formats.errors import LabError
from ..formats.files import read_optional
from ..system import commands, processes

DEVICES = Path("/sys/class/block")
SECTOR = 512  # In sysfs, whatever the device's own sector size.
VIRTUAL_MODELS = re.compile("qemu|vmware|vbox|virtual|elastic block|persistentdisk|nvme_card-pd", re.IGNORECASE)
READ_SECTORS, WRITTEN_SECTORS, FLUSHES = 2, 6, 15


class Mount(NamedTuple):
    point: str
    number: str
    filesystem: str
    source: str
    options: list[str]


def mounts() -> list[Mount]:
    found = []
    for line in Path("/proc/self/mountinfo").read_text(errors="surrogateescape").splitlines():
        head, tail = (part.split(" ") for part in line.split(" - ", 1))
        point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), head[4])
        options = list(dict.fromkeys(f"{head[5]},{tail[2]}".split(",")))
        found.append(Mount(point, head[2], tail[0], tail[1], options))
    return found


def mount_of(path: Path) -> Mount:
    above = [mount for mount in mounts() if path.resolve().is_relative_to(mount.point)]
    return max(reversed(above), key=lambda mount: len(mount.point))


def name_of(node: Path) -> str | None:
    """The kernel's name for a device node; None if it is not a block device."""
    try:
        status = node.stat()
    except OSError:
        return None
    if not stat.S_ISBLK(status.st_mode):
        return None
    return Path(f"/sys/dev/block/{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}").resolve().name


def device_of(mount: Mount) -> str | None:
    """btrfs has device numbers of its own, so its source is asked; overlays and tmpfs have no device."""
    by_number = Path("/sys/dev/block") / mount.number
    return by_number.resolve().name if by_number.exists() else name_of(Path(mount.source))


def sysfs(device: str) -> Path:
    return (DEVICES / device).resolve()


def whole_disk(device: str) -> str:
    folder = sysfs(device)
    return folder.parent.name if (folder / "partition").exists() else device


def attribute(device: str, name: str) -> str | None:
    return read_optional(sysfs(whole_disk(device)) / name) or None


def size(device: str) -> int:
    return int((sysfs(device) / "size").read_text()) * SECTOR


def _product_data(device: str, page: str) -> bytes:
    """A SCSI or SATA disk's vital product data, without the page's header."""
    try:
        return (sysfs(whole_disk(device)) / "device" / f"vpd_pg{page}").read_bytes()[4:]
    except OSError:
        return b""


def serial(device: str) -> str | None:
    found = attribute(device, "serial") or attribute(device, "device/serial")
    return found or _product_data(device, "80").decode(errors="replace").strip(" \0") or None


def rpm(device: str) -> int | None:
    """What the disk says of itself: 0 if it does not turn. queue/rotational is only the kernel's guess."""
    rate = int.from_bytes(_product_data(device, "b1")[:2], "big")
    return 0 if rate == 1 or device.startswith("nvme") else rate if 1024 < rate < 65535 else None


def _is_virtual(device: str) -> bool:
    name = f"{attribute(device, 'device/vendor')} {attribute(device, 'device/model')}"
    return device.startswith(("vd", "xvd", "loop", "nbd", "rbd")) or bool(VIRTUAL_MODELS.search(name))


def physical_disks(device: str) -> list[str]:
    """The disks that a device's blocks end up on, through partitions, RAID, LVM and loop files."""
    disk = whole_disk(device)
    if backing_file := attribute(disk, "loop/backing_file"):
        below = device_of(mount_of(Path(backing_file)))
        return physical_disks(below) if below else [disk]
    members = [member.name for member in (sysfs(disk) / "slaves").glob("*")]
    return sorted({name for member in members for name in physical_disks(member)}) or [disk]


def disks_with_serial(wanted: str) -> list[str]:
    """Each path to an NVMe namespace is a hidden disk with the serial of the subsystem, beside the one to use."""
    names = sorted(entry.name for entry in DEVICES.iterdir() if whole_disk(entry.name) == entry.name)
    return [name for name in names if serial(name) == wanted and attribute(name, "hidden") != "1"]


def _flushed_disks(device: str) -> set[str]:
    """LVM, md and multipath pass a flush on without counting it. The disks under them do count it."""
    disk = whole_disk(device)
    below = [member.name for member in (sysfs(disk) / "slaves").glob("*")]
    if namespace := re.fullmatch(r"(nvme\d+)(n\d+)", disk):
        below += [path.name for path in DEVICES.glob(f"{namespace[1]}c*{namespace[2]}")]
    return {name for member in below for name in _flushed_disks(member)} or {disk}


def counters(device: str) -> dict[str, int]:
    fields = [int(field) for field in (sysfs(device) / "stat").read_text().split()]
    counted = {"read_bytes": fields[READ_SECTORS] * SECTOR, "write_bytes": fields[WRITTEN_SECTORS] * SECTOR}
    # Flushes are counted since Linux 5.5, and for whole disks only.
    disks = [(attribute(disk, "stat") or "").split() for disk in _flushed_disks(device)]
    if all(len(own) > FLUSHES for own in disks):
        counted["flushes"] = sum(int(own[FLUSHES]) for own in disks)
    return counted


def describe(path: Path) -> VolumeFacts:
    mount = mount_of(path)
    device = device_of(mount)
    facts = VolumeFacts(filesystem=mount.filesystem, mount_options=mount.options, device=device)
    if mount.filesystem == "zfs" and commands.find("zfs"):
        facts["zfs_sync"] = commands.attempt(["zfs", "get", "-H", "-o", "value", "sync", mount.source]).stdout.strip()
    if device:
        facts |= {
            "model": attribute(device, "device/model"),
            "serial": serial(device),
            "size_bytes": size(device),
            "sector_bytes": int(attribute(device, "queue/logical_block_size") or SECTOR),
            "rpm": rpm(device),
            "virtual": _is_virtual(device),
            "scheduler": attribute(device, "queue/scheduler"),
            "physical_disks": physical_disks(device),
        }
    return facts


def attach(file: Path, sector_size: int) -> Path:
    """With direct I/O, or the host's page cache would stand between the device and the disk."""
    command = ["losetup", "--find", "--show", "--direct-io=on", f"--sector-size={sector_size}", file]
    return Path(commands.run(command).strip())


def backed_by(file: Path) -> list[str]:
    links = Path("/sys/block").glob("loop*/loop/backing_file")
    return [link.parts[3] for link in links if read_optional(link) in (str(file), f"{file} (deleted)")]


def detach(file: Path) -> None:
    for device in backed_by(file):
        commands.attempt(["losetup", "--detach", f"/dev/{device}"])
    if not processes.wait_until(lambda: not backed_by(file), 20):
        raise LabError(f"{backed_by(file)[0]} is still in use")
