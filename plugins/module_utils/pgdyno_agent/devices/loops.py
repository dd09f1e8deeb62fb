"""Loop devices, known by the file behind them: their numbers are given out again."""

from __future__ import annotations

from pathlib import Path

from ..formats.errors import LabError
from ..formats.files import read_optional
from ..system import commands, processes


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
