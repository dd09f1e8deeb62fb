"""Refuses, before the first trial, what this host cannot or must not do."""

from __future__ import annotations

import contextlib
import os

from ..devices import filesystems, scratch, write_cache
from ..formats.errors import Refused
from ..formats.spec import MOST_MEMORY_FOR_TURNS, STAND_INS, Demand, StorageSpec, VolumeSpec, fails_over
from ..host import facts
from ..host.job import exclusive
from ..host.lab import Lab, is_root
from ..system import cgroups, commands
from .volumes import create_volumes

LEFT_BY_THE_KERNEL = 0.9  # Of a machine's memory, at least.


def check(lab: Lab, experiment: str, demands: list[Demand]) -> None:
    for demand in demands:
        check_rights(lab, demand)
        check_turns(demand)
        check_machine(demand)
    volumes = [volume for demand in demands for volume in demand["storage"]["volumes"].values()]
    real = [volume for volume in volumes if volume["device"] not in ("directory", *STAND_INS)]
    if not real:
        return
    # Under the lock, since another experiment's trial may have the device just now.
    with exclusive(lab, experiment) if lab.exists() else contextlib.nullcontext():
        for name in {volume["device"] for volume in real}:
            entry = scratch.entry(lab.scratch_devices, name)
            device = scratch.locate(entry)
            scratch.require_free(device, entry.get("wipe", False))
            if any(volume["device"] == name and volume["write_cache"] != "unchanged" for volume in real):
                write_cache.require_switch(device)


def check_shutdown(lab: Lab, experiment: str, demands: list[Demand]) -> None:
    """Only some kernels can shut btrfs down, and only trying it tells which. That waits until mkfs.btrfs is there."""
    crashed = [volume for demand in demands if demand["crash"] for volume in demand["storage"]["volumes"].values()]
    if lab.can_cut_power or not (
        any(each.get("filesystem") == "btrfs" for each in crashed) and commands.find("mkfs.btrfs")
    ):
        return
    small = VolumeSpec(device="loop", filesystem="btrfs", mount_options=[], size=256 << 20, sector_size=512)
    storage = StorageSpec(volumes={"data": small}, tablespaces=0, stand_in=None)
    with exclusive(lab, experiment) as job:
        log = job.temporary_folder() / "log"
        (volume,) = create_volumes(job, storage, lab.state / "btrfs-check", {"data": 0}, log)
        if not filesystems.can_shut_down(volume.point):
            raise Refused(
                "crash_test: this host's kernel cannot shut down btrfs. "
                "Use another storage.filesystem, or give the host a pgdyno_power_cut_command"
            )


def check_turns(demand: Demand) -> None:
    """Servers that compete for memory would each run with less than they would have alone."""
    if "turns" not in demand:
        return
    needed, available = demand["turns"]["memory_bytes"], facts.memory()["MemAvailable"]
    if needed > MOST_MEMORY_FOR_TURNS * available:
        raise Refused(
            f"paired: the configurations' buffers and data need {needed / 2**30:.1f} GB of memory at once, and "
            f"this host has {available / 2**30:.1f} GB available. Compare fewer, or leave paired out"
        )
    if not os.path.exists("/proc/thread-self/children"):
        raise Refused("paired: this host's kernel does not list a process's children (CONFIG_PROC_CHILDREN)")


def check_machine(demand: Demand) -> int | None:
    """Returns the memory to limit the server to. A host of that very size needs no limit."""
    wanted, has_cpus, has_memory = demand.get("machine", {}), len(os.sched_getaffinity(0)), facts.memory()["MemTotal"]
    if wanted.get("cpus", 0) > has_cpus:
        raise Refused(f"machine.cpus: this host has only {has_cpus}. Use a larger host, or leave that key out")
    if (memory := wanted.get("memory_bytes", has_memory)) * LEFT_BY_THE_KERNEL > has_memory:
        raise Refused(
            f"machine.memory: this host has only {has_memory / 2**30:.1f} GB. Use a larger host, or leave that key out"
        )
    if memory >= has_memory:
        return None
    cgroups.parent_for(memory)
    return memory


def check_rights(lab: Lab, demand: Demand) -> None:
    devices = {role: volume["device"] for role, volume in demand["storage"]["volumes"].items()}
    keys = {"data": "storage.device", "wal": "storage.wal_device"}
    privileged = [
        f"{keys.get(role, 'storage.tablespaces')}: {name}" for role, name in devices.items() if name != "directory"
    ]
    privileged += [f"kernel.{name}" for name in demand["kernel"]]
    crashes = demand["crash"] and not fails_over(demand)
    if crashes:
        privileged.append("crash_test")
    if privileged and not is_root():
        raise Refused(f"root is needed for {', '.join(privileged)}. Run as root, or set ansible_become for this host")
    in_memory = any(volume.get("backing") == "memory" for volume in demand["storage"]["volumes"].values())
    if crashes and lab.can_cut_power and in_memory:
        raise Refused("crash_test: this host's power would be cut, and a disk with storage.backing: memory with it")
    if crashes and not lab.can_cut_power and "directory" in devices.values():
        raise Refused(
            "crash_test: the lab shuts down only filesystems of its own, and a directory is on the host's. "
            "Use storage.device: loop or a scratch device, or give the host a pgdyno_power_cut_command"
        )
