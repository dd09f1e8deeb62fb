"""The kernel's write-back settings."""

from __future__ import annotations

from pathlib import Path

from .errors import LabError
from .files import Json, read_optional

WRITE_BACK_SYSCTLS = (
    "vm.dirty_background_bytes",
    "vm.dirty_background_ratio",
    "vm.dirty_bytes",
    "vm.dirty_ratio",
    "vm.dirty_expire_centisecs",
    "vm.dirty_writeback_centisecs",
    "vm.dirtytime_expire_seconds",
    "vm.swappiness",
    "vm.vfs_cache_pressure",
)


def _file(name: str) -> Path:
    if name not in WRITE_BACK_SYSCTLS:
        raise LabError(f"kernel.{name} is not a sysctl that the lab sets")
    return Path("/proc/sys", *name.split("."))


def read_all() -> dict[str, int]:
    return {name: int(text) for name in WRITE_BACK_SYSCTLS if (text := read_optional(_file(name)))}


def write(name: str, value: int) -> None:
    try:
        if read_all().get(name) != value:
            _file(name).write_text(str(value))
    except OSError as error:
        raise LabError(f"kernel.{name}: the kernel refuses {value}: {error.strerror}") from error
    if (found := read_all()[name]) != value:
        raise LabError(f"kernel.{name} did not take: asked for {value}, the kernel has {found}")


def way_back(name: str) -> Json:
    """The write that undoes a change. A limit is in bytes or a ratio, and setting one clears the other."""
    now, stem = read_all(), name.rpartition("_")[0]
    if f"{stem}_bytes" in now:
        name = f"{stem}_bytes" if now[f"{stem}_bytes"] else f"{stem}_ratio"
    return {"name": name, "value": now[name]}
