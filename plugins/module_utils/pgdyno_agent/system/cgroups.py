"""A control group that limits its processes' memory, the kernel's cache of their files included."""

from __future__ import annotations

import os
import re
import uuid
from pathlib import Path

from ..formats.errors import Refused
from ..formats.files import read_optional


def _own(controller: str) -> Path | None:
    """This process's group: in version 1 that controller's, or with none the one of version 2."""
    groups = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = next((path for _, names, path in groups if controller in names.split(",")), None)
    for line in Path("/proc/self/mountinfo").read_text().splitlines() if own else ():
        (_, _, _, root, point, *_), (kind, _, options) = (part.split() for part in line.split(" - ", 1))
        is_it = kind == "cgroup" and controller in options.split(",") if controller else kind == "cgroup2"
        if is_it and Path(str(own)).is_relative_to(root):
            return Path(point, Path(str(own)).relative_to(root))
    return None


def parent_for(limit: int) -> Path:
    """The process's own group, so that no outer limit is escaped. In version 2, one that has processes cannot limit
    others, so it is the nearest that can, and the limits between the two must allow this one.
    """
    own = _own("memory") or _own("")
    for group in (own, *own.parents) if own else ():
        most = read_optional(group / "memory.limit_in_bytes") or read_optional(group / "memory.max") or ""
        if most.isdecimal() and int(most) < limit:
            raise Refused(f"machine.memory: pgdyno itself is limited to {int(most) >> 20} MB on this host, by {group}")
        handed_down = (read_optional(group / "cgroup.subtree_control") or "").split()
        if (group / "memory.limit_in_bytes").exists() or "memory" in handed_down:
            if not os.access(group / "cgroup.procs", os.W_OK):
                raise Refused("root is needed for machine.memory. Run as root, or set ansible_become for this host")
            return group
    raise Refused("machine.memory: this host has no cgroup with the memory controller, so it cannot enforce the limit")


class MemoryGroup:
    def __init__(self, limit: int) -> None:
        self.path, self._limit = parent_for(limit) / f"pgdyno-{uuid.uuid4().hex[:12]}", limit
        self._is_old = (self.path.parent / "memory.limit_in_bytes").exists()
        self._file = self.path / ("memory.limit_in_bytes" if self._is_old else "memory.max")

    def create(self) -> None:
        self.path.mkdir()
        self._file.write_text(str(self._limit))
        for name in ("memory.swappiness", "memory.swap.max"):
            if (self.path / name).exists():
                (self.path / name).write_text("0")
        # Opened now, since a new process has given up its rights by the time that it enters.
        self._entrance = os.open(self.path / "cgroup.procs", os.O_WRONLY)

    def enter(self) -> None:
        """For a new process, between fork and exec."""
        os.write(self._entrance, b"0")

    def has(self, pid: int) -> bool:
        return str(pid) in (self.path / "cgroup.procs").read_text().split()

    @property
    def limit(self) -> int:
        return int(self._file.read_text())

    @property
    def kills(self) -> int:
        events = (self.path / ("memory.oom_control" if self._is_old else "memory.events")).read_text()
        return sum(map(int, re.findall(r"^oom_kill (\d+)", events, re.MULTILINE)))
