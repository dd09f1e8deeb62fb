"""Filesystems on devices that the tests make. They need root."""

import random
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from engine_account import hand_over
from engine_cluster import wait_for
from pgdyno_agent.devices import blockdev, filesystems


class LoopDisk:
    def __init__(self, device: Path, root: Path) -> None:
        self.device = device
        self.root = root

    def mount(self) -> None:
        filesystems.mount(self.device, self.root, "ext4", ["errors=remount-ro"])

    def unmount(self) -> None:
        filesystems.unmount(self.root)


class TearingDisk:
    """See tearing_plugin.py."""

    def __init__(self, loop: LoopDisk, folder: Path) -> None:
        self.root = loop.root
        self._loop = loop
        self._cut, self._was_cut = folder / "cut", folder / "was-cut"

    def cut_power(self, rng: random.Random, least_sectors: int) -> int:
        """Cuts in the middle of a flush, and says how many sectors were lost."""
        self._ask(rng, least_sectors)
        deadline = time.monotonic() + rng.choice([0, 0.3, 0.3])
        wait_for(lambda: self._was_cut.exists() or time.monotonic() > deadline, "a large flush")
        # Otherwise the kernel's own writeback is under way when the power goes.
        for least in (least_sectors, 0):
            if not self._was_cut.exists():
                self._ask(rng, least)
                subprocess.run(["sync", "--file-system", self.root], capture_output=True)
        wait_for(self._was_cut.exists, "the cut")
        return int(self._was_cut.read_text())

    def restore_power(self) -> None:
        self._loop.unmount()
        self._cut.unlink(missing_ok=True)
        self._was_cut.unlink()
        self._loop.mount()

    def _ask(self, rng: random.Random, least_sectors: int) -> None:
        draft = self._cut.with_suffix(".new")
        draft.write_text(f"{rng.getrandbits(32)} {least_sectors}")
        draft.replace(self._cut)


def _image(folder: Path) -> Path:
    with (folder / "disk.img").open("wb") as file:
        file.truncate(2**30)
    return folder / "disk.img"


@contextmanager
def formatted(device: Path, root: Path) -> Iterator[LoopDisk]:
    disk = LoopDisk(device, root)
    try:
        root.mkdir()
        # A superblock spans two sectors, so with a checksum it would not survive a tear.
        options = ["-q", "-b4096", "-O^metadata_csum", "-Elazy_itable_init=0,lazy_journal_init=0,nodiscard"]
        # The seed decides where a directory goes, and with that how far a disk seeks.
        options[-1] += f",hash_seed={uuid.UUID(int=1)}"
        subprocess.run(["mkfs.ext4", *options, disk.device], check=True)
        disk.mount()
        hand_over(root)
        yield disk
    finally:
        disk.unmount()


@contextmanager
def _attached(file: Path, root: Path, sector_bytes: int) -> Iterator[LoopDisk]:
    try:
        with formatted(blockdev.attach(file, sector_bytes), root) as disk:
            yield disk
    finally:
        blockdev.detach(file)


def loop_disk(folder: Path, sector_bytes: int):
    return _attached(_image(folder), folder / "disk", sector_bytes)


@contextmanager
def tearing_disk(folder: Path) -> Iterator[TearingDisk]:
    socket, point, plugin = folder / "nbd", folder / "fuse", Path(__file__).with_name("tearing_plugin.py")
    point.mkdir()
    with ExitStack() as stack:
        for command, made in (
            (["nbdkit", "--foreground", "--unix", socket, "python", plugin, f"file={_image(folder)}"], socket),
            (["nbdfuse", point / "disk", "--unix", socket], point / "disk"),
        ):
            server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(server.terminate)
            wait_for(made.exists, command[0], 30)
        stack.callback(filesystems.unmount, point)
        yield TearingDisk(stack.enter_context(_attached(point / "disk", folder / "disk", 512)), folder)
