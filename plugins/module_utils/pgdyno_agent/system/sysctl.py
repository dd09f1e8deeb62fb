"""The kernel's write-back settings."""

from __future__ import annotations

from pathlib import Path

from ..formats.errors import LabError
from ..formats.files import Json, read_optional
from ..formats.spec import WRITE_BACK_SYSCTLS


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


def for_rollback(name: str) -> Json:
    """The write that undoes a change. A limit is in bytes or a ratio, and setting one clears the other."""
    now, stem = read_all(), name.rpartition("_")[0]
    if f"{stem}_bytes" in now:
        name = f"{stem}_bytes" if now[f"{stem}_bytes"] else f"{stem}_ratio"
    return {"name": name, "value": now[name]}
