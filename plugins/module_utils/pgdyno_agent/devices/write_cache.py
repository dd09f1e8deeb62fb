"""A drive's volatile write cache. Each bus needs its own tool, and no tool's exit status can be trusted."""

from __future__ import annotations

import re

from ..formats.bundle import KERNEL_WORDS, WriteCache
from ..formats.errors import LabError, Refused
from ..system import commands, processes
from . import blockdev

TOOLS = {"sata": "hdparm", "scsi": "sdparm", "nvme": "nvme"}
KERNEL_PATIENCE_S = 10


def bus_of(disk: str) -> str | None:
    folder = blockdev.sysfs(disk)
    if disk.startswith("nvme"):
        return "nvme"
    if (folder / "device/scsi_disk").exists():
        return "sata" if re.search(r"/ata\d+/", str(folder)) else "scsi"
    return "virtio" if (folder / "cache_type").exists() else None


def parse_hdparm(output: str) -> str:
    """Reads `hdparm -W` or `-I`: on, off, unsupported or error. What hdparm says that it is setting proves nothing."""
    if reports := re.findall(r"^\s*write-caching\s*=(?:3D)?\s*(.*)", output, re.MULTILINE):
        state = re.match(r"\d \((on|off)\)", reports[-1])
        return state[1] if state else "unsupported"
    if feature := re.search(r"^[ \t]*(\*?)[ \t]*Write cache\s*$", output, re.MULTILINE):
        return "on" if feature[1] else "off"
    return "error"


def parse_sdparm(output: str) -> str:
    state = re.search(r"^\s*WCE\s+([01])\b", output, re.MULTILINE)
    return ("off", "on")[int(state[1])] if state else "error"


def parse_nvme(output: str) -> str:
    state = re.search(r"Current value:\s*(?:0x)?([0-9a-fA-F]+)", output)
    return ("off", "on")[int(state[1], 16) & 1] if state else "unsupported"


def _controller(disk: str) -> str:
    """The cache belongs to the controller. With native multipath, a namespace hangs off a subsystem."""
    parent = (blockdev.sysfs(disk) / "device").resolve()
    controllers = [path.name for path in (parent, *sorted(parent.iterdir())) if re.fullmatch(r"nvme\d+", path.name)]
    return f"/dev/{controllers[0]}"


def ask_device(disk: str) -> str:
    """on or off; anything else is a word for why it is not known."""
    bus = bus_of(disk)
    if bus == "virtio":
        return "on" if blockdev.attribute(disk, "cache_type") == KERNEL_WORDS["on"] else "off"
    if bus is None or not commands.find(TOOLS[bus]):
        return "unknown"
    if bus == "sata":
        return parse_hdparm(commands.attempt(["hdparm", "-W", f"/dev/{disk}"]).stdout)
    if bus == "scsi":
        return parse_sdparm(commands.attempt(["sdparm", "--get=WCE", f"/dev/{disk}"]).stdout)
    return parse_nvme(commands.attempt(["nvme", "get-feature", _controller(disk), "-f", "6"]).stdout)


def describe(device: str, ask: bool = True) -> WriteCache:
    """The kernel sends flushes only while it believes that the cache is on."""
    disk = blockdev.whole_disk(device)
    return {
        "bus": bus_of(disk),
        "device": ask_device(disk) if ask else "unknown",
        "kernel": blockdev.attribute(disk, "queue/write_cache"),
    }


def require_switch(device: str) -> None:
    if blockdev.whole_disk(device) != device:
        raise Refused(f"storage.write_cache: {device} is a partition, and its cache belongs to the whole disk")
    if bus_of(device) is None:
        raise Refused(
            f"storage.write_cache: {device} is not a SATA, SCSI, NVMe or virtio disk, so it has no cache to switch"
        )


def switch(disk: str, state: str) -> None:
    """Never through queue/write_cache: that leaves the cache on, and only stops the kernel's flushes."""
    bus, bit = bus_of(disk), int(state == "on")
    said = ""
    if bus == "virtio":
        (blockdev.sysfs(disk) / "cache_type").write_text(KERNEL_WORDS[state])
    elif bus == "nvme":
        said = commands.attempt(["nvme", "set-feature", _controller(disk), "-f", "6", "--value", bit]).stderr
    else:
        tool = ["hdparm", f"-W{bit}"] if bus == "sata" else ["sdparm", f"--set=WCE={bit}"]
        said = commands.attempt([*tool, f"/dev/{disk}"]).stderr
        (blockdev.sysfs(disk) / "device/rescan").write_text("1")
    # The kernel flushes an NVMe device that has a cache whether it is on or not.
    kernel_word = KERNEL_WORDS["on" if bus == "nvme" else state]
    processes.wait_until(lambda: blockdev.attribute(disk, "queue/write_cache") == kernel_word, KERNEL_PATIENCE_S)
    found = describe(disk)
    if (found["device"], found["kernel"]) != (state, kernel_word):
        raise LabError(
            f"storage.write_cache did not take on {disk}: asked for {state}, the device says {found['device']} "
            f"and the kernel says {found['kernel']}. {said}".strip()
        )
