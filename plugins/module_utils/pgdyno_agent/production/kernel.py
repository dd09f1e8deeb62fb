"""The write-back sysctls of a change, and the file that keeps them for the next boot."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..formats import conf, spec
from ..formats.errors import Refused
from ..formats.files import read_optional
from ..system import sysctl
from ..system.edits import Edit

READ_LAST = Path("/etc/sysctl.conf")  # By `sysctl --system`.


def checked(values: Mapping[str, object]) -> dict[str, int]:
    for name, value in values.items():
        if name not in spec.WRITE_BACK_SYSCTLS or not str(value).isdecimal():
            raise Refused(f"pgdyno_apply_sysctls: {name} = {value} is not a write-back sysctl with a whole number")
    return {name: int(str(value)) for name, value in values.items()}


def _knob(name: str) -> str:
    """A limit is in bytes or a ratio, and setting one clears the other."""
    return re.sub(r"_(bytes|ratio)$", "", name)


def kept_in(file: Path) -> dict[str, int]:
    lines = re.findall(r"^\s*-?(vm[./]\w+)\s*=\s*(\d+)", read_optional(file) or "", re.MULTILINE)
    return {name.replace("/", "."): int(value) for name, value in lines}


def laid_over(kept: dict[str, int], wanted: dict[str, int]) -> dict[str, int]:
    others = {name: value for name, value in kept.items() if name in wanted or _knob(name) not in map(_knob, wanted)}
    return {**others, **wanted}


def edit(file: Path, values: dict[str, int]) -> Edit:
    return Edit.of(file, conf.render_sysctls(values).encode() or None)


def ways_back(names: Mapping[str, int]) -> dict[str, int]:
    return {way["name"]: way["value"] for way in map(sysctl.for_rollback, names)}


def overridden_at_boot(file: Path, wanted: dict[str, int]) -> Iterator[str]:
    later = [other for other in file.parent.glob("*.conf") if other.name > file.name and file.parent.name == "sysctl.d"]
    for other in [*later, READ_LAST]:
        for name, value in kept_in(other).items():
            if _knob(name) in map(_knob, wanted) and wanted.get(name) != value:
                when = "whenever `sysctl --system` runs" if other == READ_LAST else "at the next boot"
                yield f"{other} sets {name} = {value}, which overrides ours {when}. Remove it there."
