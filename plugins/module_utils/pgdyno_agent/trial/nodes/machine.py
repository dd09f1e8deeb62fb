"""A machine that is smaller than the host. Only the server is held to it."""

from __future__ import annotations

import functools
import os

from ...formats import conf
from ...formats.errors import LabError
from ...formats.spec import MachineSpec, TrialSpec
from ...host import facts
from ...storage import demands
from ...system.cgroups import MemoryGroup
from ..trial import Part


class Machine(Part):
    key = "machine"
    _group: MemoryGroup | None = None

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "machine" in spec

    def set_up(self) -> None:
        """The CPUs are a set and not a quota, which would stall the server at the end of each period."""
        if limit := demands.check_machine(self.spec):
            group = MemoryGroup(limit)
            self.job.undo.record("cgroup", f"cgroup {group.path}", path=str(group.path))
            group.create()
            self._group = group
            self.trial.confines.append(group.enter)
        if count := self.spec["machine"].get("cpus"):
            last = sorted(os.sched_getaffinity(0))[-count:]
            self.trial.confines.append(functools.partial(os.sched_setaffinity, 0, last))

    def finish(self) -> None:
        if killed := self.blame(LabError()):
            raise killed

    def blame(self, error: LabError | OSError) -> LabError | None:
        if not (self._group and self._group.kills):
            return None
        return LabError(f"out of memory: the kernel killed a process of the server, at {self._group.limit >> 20} MB")

    def check(self) -> None:
        pid, found = self.trial.server.pid, MachineSpec()
        if "cpus" in self.spec["machine"]:
            found["cpus"] = len(os.sched_getaffinity(pid))
        if "memory_bytes" in self.spec["machine"]:
            memory = self._group.limit if self._group and self._group.has(pid) else facts.memory()["MemTotal"]
            found["memory_bytes"] = memory
            # A short trial might never touch all of it, but a machine of that size would not start the server.
            if (conf.in_unit(shared := self.trial.settings["shared_memory_size"]["value"], "B") or 0) >= memory:
                raise LabError(f"out of memory: the server's shared memory is {shared}, of {memory >> 20} MB in all")
        self.folder.keep("machine", found)
