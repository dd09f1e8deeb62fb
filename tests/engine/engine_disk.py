"""A filesystem that can lose whatever was not flushed, as in a power cut. Needs root."""

import fcntl
import os
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine_account import hand_over

_EXT4_IOC_SHUTDOWN = 0x8004587D
_NO_LOG_FLUSH = 2


class LoopDisk:
    def __init__(self, device: str, root: Path) -> None:
        self.device = device
        self.root = root

    def mount(self) -> None:
        subprocess.run(["mount", self.device, self.root], check=True)

    def unmount(self) -> None:
        if self.root.is_mount():
            subprocess.run(["umount", self.root], check=True)

    def cut_power(self) -> None:
        """From now until the next mount, nothing more reaches the device."""
        folder = os.open(self.root, os.O_RDONLY)
        try:
            fcntl.ioctl(folder, _EXT4_IOC_SHUTDOWN, struct.pack("I", _NO_LOG_FLUSH))
        finally:
            os.close(folder)


@contextmanager
def loop_disk(folder: Path, sector_bytes: int = 512) -> Iterator[LoopDisk]:
    image = folder / "disk.img"
    with image.open("wb") as file:
        file.truncate(2**30)
    attach = ["losetup", "--find", "--show", f"--sector-size={sector_bytes}", image]
    disk = LoopDisk(subprocess.check_output(attach, text=True).strip(), folder / "disk")
    try:
        disk.root.mkdir()
        subprocess.run(["mkfs.ext4", "-q", "-b4096", disk.device], check=True)
        disk.mount()
        hand_over(disk.root)
        yield disk
    finally:
        disk.unmount()
        subprocess.run(["losetup", "--detach", disk.device], check=True)
