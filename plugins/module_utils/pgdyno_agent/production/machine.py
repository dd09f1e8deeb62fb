"""What a host's configuration depends on, under the names that `pgdyno configure` takes."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

from ..devices import blockdev
from ..engines.engine import system_bindir
from ..formats.applied import BEARING_ON_MEMORY, PATCHED_SIGN
from ..formats.bundle import disk_of
from ..formats.errors import LabError
from ..formats.files import Json, read_optional
from ..host import facts
from ..system import commands
from .live_server import LiveServer

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
USUAL_PLACE = "/var/lib"
# Hosts of one make differ by a few megabytes.
MEMORY_STEP = 64 << 20


def describe(params: Json) -> Json:
    """A server that runs gives its version, its connections, its workers and the place of its WAL."""
    limits = [int(text) for file in CONTAINER_LIMITS if (text := read_optional(Path(file)) or "").isdecimal()]
    memory = min([facts.memory()["MemTotal"], *limits]) // MEMORY_STEP * MEMORY_STEP
    found, place = Json(cpus=len(os.sched_getaffinity(0)), memory=memory), Path(USUAL_PLACE)
    with contextlib.suppress(LabError):
        found["version"] = int(re.findall(r"\d+", commands.run([system_bindir() / "postgres", "--version"]))[0])
    with contextlib.suppress(LabError):
        rows = (server := LiveServer(params)).rows()
        found |= {"version": server.places["version"], "connections": int(rows["max_connections"]["value"])}
        found["has"] = ",".join(f"{name}={rows[name]['value']}" for name in BEARING_ON_MEMORY if name in rows)
        found["patched"], place = PATCHED_SIGN in rows, Path(server.places["data"], "pg_wal").resolve()
    with contextlib.suppress(LabError, OSError):
        room = os.statvfs(place)
        found["disk_size"] = max(1, room.f_blocks * room.f_frsize >> 30) << 30
        found["disk"] = disk_of(blockdev.describe(place))
    return found
