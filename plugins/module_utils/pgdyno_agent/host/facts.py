"""Facts about a host that belong with every result from it."""

from __future__ import annotations

import contextlib
import os
import platform
import re
from pathlib import Path

from ..devices import blockdev, scratch
from ..formats.bundle import HostFacts
from ..formats.errors import Refused
from ..formats.files import read_optional
from ..system import sysctl
from .lab import Lab, is_root

CPU_STATES = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")


def memory() -> dict[str, int]:
    lines = re.findall(r"^(\w+): +(\d+) kB", Path("/proc/meminfo").read_text(), re.MULTILINE)
    return {name: int(kilobytes) * 1024 for name, kilobytes in lines}


def cpu_ticks() -> dict[str, int]:
    with Path("/proc/stat").open() as stream:
        return dict(zip(CPU_STATES, map(int, stream.readline().split()[1:])))


def _first(pattern: str, path: str) -> str | None:
    match = re.search(pattern, read_optional(Path(path)) or "", re.MULTILINE)
    return match[1] if match else None


def os_release(key: str) -> str:
    return _first(rf'^{key}="?([^"\n]*)', "/etc/os-release") or ""


def cpu_model() -> str:
    return _first(r"^model name\s*: (.*)", "/proc/cpuinfo") or platform.machine()


def describe_host(lab: Lab) -> HostFacts:
    return {
        "hostname": platform.node(),
        "os": os_release("PRETTY_NAME"),
        "kernel": platform.release(),
        "machine": platform.machine(),
        "libc": " ".join(platform.libc_ver()),
        "cpu_model": cpu_model(),
        "cpus": len(os.sched_getaffinity(0)),
        "cpu_governor": read_optional(Path("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")),
        "virtual": _first(r"^flags\s*:.*\b(hypervisor)\b", "/proc/cpuinfo") is not None,
        "memory_bytes": memory()["MemTotal"],
        "root": is_root(),
        "disk": blockdev.describe(lab.state),
        "scratch_models": [blockdev.attribute(disk, "device/model") for disk in scratch_disks(lab)],
        "kind": lab.host_kind,
        "sysctls": sysctl.read_all(),
    }


def scratch_disks(lab: Lab) -> list[str]:
    """The inventory's scratch devices that are there. A matrix that names a missing one is refused."""
    disks = []
    for name in sorted(lab.scratch_devices):
        with contextlib.suppress(Refused):
            disks.append(blockdev.whole_disk(scratch.locate(scratch.entry(lab.scratch_devices, name))))
    return disks
