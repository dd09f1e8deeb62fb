"""A filesystem and a write cache's state that a playbook sets up to stay. The guards are those of a trial's volume."""

from __future__ import annotations

import contextlib
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypedDict

from ..devices import blockdev, filesystems, scratch, write_cache
from ..formats.boot_files import fstab_line, udev_rule
from ..formats.errors import Refused
from ..formats.spec import is_plain_mount_option
from ..host.job import exclusive
from ..host.lab import Lab, is_root
from ..system import commands
from ..system.edits import Edit

LABEL = "pgdyno-kept"
PLAIN_PATH = re.compile(r"(/[\w.+-]+)+")
Step = tuple[str, Callable[[], object]]


class KeptVolume(TypedDict):
    device: str
    path: str
    filesystem: str
    mount_options: list[str]
    write_cache: str
    fstab: str
    udev_folder: str


def keep(lab: Lab, wanted: KeptVolume, check_only: bool) -> list[str]:
    """Returns what it did, or would do. Every refusal comes before the first change."""
    if not is_root():
        raise Refused("root is needed to set up a volume. Run as root, or set ansible_become for this host")
    if not PLAIN_PATH.fullmatch(wanted["path"]):
        raise Refused(f"{wanted['path']!r} is not an absolute path of letters, digits, '.', '_', '+' and '-'")
    for option in (option for option in wanted["mount_options"] if not is_plain_mount_option(option)):
        raise Refused(f"{option!r} is not an option that the lab mounts with")
    with contextlib.nullcontext() if check_only else exclusive(lab, "kept-volume"):
        entry = scratch.entry(lab.scratch_devices, wanted["device"])
        device = scratch.locate(entry)
        steps = [*_cache_steps(device, wanted), *_filesystem_steps(device, entry.get("wipe", False), wanted)]
        for _, step in [] if check_only else steps:
            step()
    return [what for what, _ in steps]


def _cache_steps(device: str, wanted: KeptVolume) -> Iterator[Step]:
    state = wanted["write_cache"]
    if state == "unchanged":
        return
    write_cache.require_switch(device)
    serial = blockdev.serial(device) or ""
    if not re.fullmatch(r"[\w.:-]+", serial):
        raise Refused(f"/dev/{device} has no plain serial, so its cache cannot be set again after a reboot")
    if write_cache.ask_device(device) != state:
        yield f"turn the write cache {state}", lambda: write_cache.switch(device, state)
    rule = udev_rule(str(write_cache.bus_of(device)), serial, state)
    file = Edit.of(Path(wanted["udev_folder"], f"60-pgdyno-write-cache-{serial}.rules"), f"{rule}\n".encode())
    if file.before != file.after:
        yield f"write {file.path}", lambda: file.write(file.after)


def _filesystem_steps(device: str, wipe: bool, wanted: KeptVolume) -> Iterator[Step]:
    node, point, filesystem = Path("/dev", device), Path(wanted["path"]).resolve(), wanted["filesystem"]
    found = dict(
        re.findall(r"^(\w+)=(.*)", commands.attempt(["blkid", "--probe", "--output=export", node]).stdout, re.MULTILINE)
    )
    is_made = (found.get("LABEL"), found.get("TYPE")) == (LABEL, filesystem)
    is_mounted = is_made and filesystems.is_mounted(point) and blockdev.device_of(blockdev.mount_of(point)) == device
    if not is_mounted:
        scratch.require_free(device, wipe or is_made)
        if filesystems.is_mounted(point) or (point.exists() and any(point.iterdir())):
            raise Refused(f"{point} is not empty, or has something mounted on it")
    identifier = found["UUID"] if is_made else str(uuid.uuid4())
    fstab = _fstab_with(Path(wanted["fstab"]), identifier, point, wanted, found.get("UUID"))
    if not is_made:
        yield f"erase {node}", lambda: scratch.erase(device)
        yield f"make {filesystem}", lambda: commands.run(filesystems.make_command(filesystem, node, identifier, LABEL))
    # The kernel leaves default options out of what it shows, so the line in fstab is what tells of a change.
    if is_mounted and fstab.before != fstab.after:
        yield f"unmount {point}", lambda: filesystems.unmount(point)
    if not point.exists():
        yield f"make the directory {point}", lambda: point.mkdir(parents=True)
    if not is_mounted or fstab.before != fstab.after:
        yield f"mount {point}", lambda: filesystems.mount(node, point, filesystem, wanted["mount_options"])
    if fstab.before != fstab.after:
        yield f"write {fstab.path}", lambda: fstab.write(fstab.after)


def _fstab_with(file: Path, identifier: str, point: Path, wanted: KeptVolume, old_identifier: str | None) -> Edit:
    """With `nofail`, a host whose scratch disk has gone still boots."""
    own = fstab_line(identifier, str(point), wanted["filesystem"], [*wanted["mount_options"], "nofail"]).encode()
    lines = file.read_bytes().splitlines() if file.exists() else []
    kept = [line for line in lines if line == own or line.split()[:1] != [f"UUID={old_identifier}".encode()]]
    for line in kept:
        if line != own and not line.lstrip().startswith(b"#") and line.split()[1:2] == [bytes(point)]:
            raise Refused(f"{file} mounts something else on {point}")
    if own not in kept:
        kept.append(own)
    return Edit.of(file, b"".join(line + b"\n" for line in kept), file.stat() if file.exists() else None)
