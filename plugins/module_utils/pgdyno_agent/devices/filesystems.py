"""Makes, mounts and crashes the lab's own filesystems."""

from __future__ import annotations

import errno
import fcntl
import os
import struct
from pathlib import Path

from ..formats.errors import LabError
from ..system import commands, processes
from . import blockdev

# Nothing is left to be initialised in the background, during a trial. Few inodes keep that quick.
_EXT = "-q -F -b 4096 -N 100000 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard -U {uuid}"
FILESYSTEMS = {
    "ext3": f"mkfs.ext3 {_EXT}",
    "ext4": f"mkfs.ext4 {_EXT}",
    "xfs": "mkfs.xfs -q -f -K -m uuid={uuid}",
    "btrfs": "mkfs.btrfs -q -f -K -U {uuid}",
}
SHUTDOWN_IOCTL = 0x8004587D
WITHOUT_FLUSHING_THE_LOG = 2
NO_SUCH_FLAG = 99
UNMOUNT_PATIENCE_S = 20


def make_command(filesystem: str, device: Path, uuid: str, label: str = "pgdyno") -> list[str]:
    return [*FILESYSTEMS[filesystem].format(uuid=uuid).split(), "-L", label, str(device)]


def mount(device: Path, point: Path, filesystem: str, options: list[str]) -> None:
    command = ["mount", "--types", filesystem, "--options", ",".join(options) or "defaults", device, point]
    result = commands.attempt(command)
    if result.returncode != 0:
        reason = " ".join(result.stderr.split()).replace(f"{point}: ", "")
        raise LabError(f"cannot mount {filesystem} with {','.join(options) or 'default options'}: {reason}")
    if (found := blockdev.mount_of(point)).point != str(point) or found.filesystem != filesystem:
        raise LabError(f"storage.filesystem did not take: asked for {filesystem}, found {found.filesystem}")


def is_mounted(point: Path) -> bool:
    return any(mount.point == str(point) for mount in blockdev.mounts())


def unmount(point: Path) -> None:
    """Tries again for a while: a process that was just killed may still hold a file."""

    def gone() -> bool:
        return not is_mounted(point) or commands.attempt(["umount", "--no-canonicalize", point]).returncode == 0

    if not processes.wait_until(gone, UNMOUNT_PATIENCE_S, 0.2):
        commands.run(["umount", "--no-canonicalize", point])


def can_shut_down(point: Path) -> bool:
    """Asks with a flag that does not exist. A filesystem that knows the request refuses the flag, and does nothing."""
    descriptor = os.open(point, os.O_RDONLY)
    try:
        fcntl.ioctl(descriptor, SHUTDOWN_IOCTL, struct.pack("I", NO_SUCH_FLAG))
    except OSError as error:
        return error.errno == errno.EINVAL
    finally:
        os.close(descriptor)
    return True


def shut_down(point: Path) -> None:
    """Drops whatever has not reached the device, as a crash of the kernel would."""
    if not is_mounted(point):
        raise LabError(f"{point} is not a filesystem of the lab's own")
    descriptor = os.open(point, os.O_RDONLY)
    try:
        fcntl.ioctl(descriptor, SHUTDOWN_IOCTL, struct.pack("I", WITHOUT_FLUSHING_THE_LOG))
    except OSError as error:
        raise LabError(f"this kernel cannot shut down {blockdev.mount_of(point).filesystem}: {error}") from error
    finally:
        os.close(descriptor)


def find(uuid: str) -> Path:
    """The device that holds a filesystem, whatever it is called after a reboot."""
    result = commands.attempt(["blkid", "--cache-file=/dev/null", "--output=device", f"--match-token=UUID={uuid}"])
    if not result.stdout.strip():
        raise LabError("the filesystem itself did not survive")
    return Path(result.stdout.split()[0])
