"""Rules of thumb, for the settings that nothing better is known of."""

import math

from pgdyno.configuring import memory
from pgdyno.configuring.choices import Choice, Choices, bytes_of
from pgdyno.configuring.machine import Machine
from pgdyno.configuring.memory import MB, Budget
from pgdyno.model.words import as_setting, size

GB = 1 << 30
MOST_WORK_MEM = 256 * MB
SEGMENT = 16 * MB


def _rule(value: object, reason: str) -> Choice:
    return Choice(str(value), "rule", reason)


def whole(size_bytes: float, step: int = MB) -> str:
    return as_setting(max(step, size_bytes // step * step))


def first_rules(machine: Machine) -> Choices:
    """Those that depend on no other setting."""
    return {**_memory(machine), **_wal(machine), **_planner(machine), **_workers(machine)}


def _memory(machine: Machine) -> Choices:
    if not (total := machine.hardware.get("memory_bytes")):
        return {}
    most, wanted = memory.most_connections(total), max(machine.connections, memory.LEAST_CONNECTIONS)
    why = (
        "The connections that the server is to take."
        if wanted == machine.connections
        else "The least that leaves room beside the reserved ones."
    )
    if wanted > most:
        why = (
            f"{wanted:,} would not fit: at 2MB each, {most:,} take 40% of the memory. "
            "Put a pooler such as PgBouncer in front."
        )
    return {
        "max_connections": _rule(min(wanted, most), why),
        "shared_buffers": _rule(whole(total / 4), f"A quarter of {size(total)}."),
        "effective_cache_size": _rule(
            whole(total * 3 / 4), "Three quarters of the memory. It only informs the planner."
        ),
        "maintenance_work_mem": _rule(
            whole(min(2 * GB, total / 40)),
            "A tenth of the memory between three autovacuum workers and one index build, and at most 2GB each.",
        ),
        "wal_buffers": _rule(
            whole(min(16 * MB, total / 128)), "A 32nd of shared_buffers and at most 16MB, as the server would choose."
        ),
    }


def _wal(machine: Machine) -> Choices:
    """wal_compression has no rule, since a server that was built without lz4 would not start with it."""
    room = machine.hardware.get("disk_bytes", math.inf) / 4
    most = min(8 * GB, max(GB, 2 * machine.hardware.get("memory_bytes", 4 * GB)), room)
    why = (
        "A quarter of the disk."
        if most == room
        else "Twice the memory, from 1GB to 8GB. The WAL's disk needs room for more than this."
    )
    return {
        "max_wal_size": _rule(
            whole(most, SEGMENT), f"{why} An observation gives the size that a server's own rate needs."
        ),
        "checkpoint_completion_target": _rule("0.9", "It spreads a checkpoint's writes over most of the interval."),
    }


def _planner(machine: Machine) -> Choices:
    spins = machine.hardware.get("disk") == "hdd"
    disk = (
        "a disk that turns"
        if spins
        else "an SSD"
        if "disk" in machine.hardware
        else "an SSD, which the disk is taken to be"
    )
    return {
        "random_page_cost": _rule(4 if spins else 1.1, f"The usual value for {disk}."),
        "effective_io_concurrency": _rule(2 if spins else 200, f"The usual value for {disk}."),
        "jit": _rule("off", "Compiling costs short queries more than it saves."),
    }


def _workers(machine: Machine) -> Choices:
    if (cpus := min(1024, machine.hardware.get("cpus", 0))) < 4:
        return {}
    half = _rule(min(4, cpus // 2), "Half of the cores, and at most 4.")
    return {
        "max_worker_processes": _rule(max(8, cpus), "One for each core, and at least the default."),
        "max_parallel_workers": _rule(cpus, "One for each core."),
        "max_parallel_workers_per_gather": half,
        "max_parallel_maintenance_workers": half,
    }


def last_rules(machine: Machine, chosen: Choices) -> Choices:
    """Those that follow from the rest."""
    least_wal = whole(max(2 * SEGMENT, bytes_of("max_wal_size", chosen["max_wal_size"].value) / 4), SEGMENT)
    rules = {"min_wal_size": _rule(least_wal, "A quarter of max_wal_size, so that a burst finds segments ready.")}
    if total := machine.hardware.get("memory_bytes"):
        budget = Budget(total, chosen)
        each = min(MOST_WORK_MEM, budget.left_for_queries / budget.sorts)
        why = (
            f"The {size(budget.left_for_queries)} that are left, between {budget.sorts:,} sorts: "
            "two for each connection and parallel worker."
        )
        rules["work_mem"] = _rule(
            whole(each, MB if each >= 4 * MB else memory.LEAST_WORK_MEM),
            why + " At most 256MB." * (each == MOST_WORK_MEM),
        )
    return rules
