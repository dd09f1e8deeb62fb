"""Rules of thumb, for the settings that nothing better is known of."""

import math

from pgdyno.configuring.machine import Choice, Choices, Machine
from pgdyno.model.words import plural, size
from pgdyno.settings import memory
from pgdyno.settings.catalogue import default_of
from pgdyno.settings.memory import MB, Budget
from pgdyno.settings.spellings import as_setting, bytes_of

GB = 1 << 30
MOST_WORK_MEM = 256 * MB
MOST_MAINTENANCE_MEM = 2047 * MB  # Before 18, a server on Windows does not start with more.
MEMORY_FOR_A_WORKER = 64 * MB
SEGMENT = 16 * MB


def _rule(value: object, reason: str) -> Choice:
    return Choice(str(value), "rule", reason)


def whole(size_bytes: float, step: int = MB) -> str:
    return as_setting(max(step, size_bytes // step * step))


def first_rules(machine: Machine) -> Choices:
    """Those that depend on no other setting."""
    workers = _workers(machine)
    return {**_memory(machine, workers), **_wal(machine), **_planner(machine), **workers, **_patched(machine)}


def _patched(machine: Machine) -> Choices:
    switches = {
        "adaptive_commit_delay": _rule("on", "Commits share a flush whenever the server sees that this pays."),
        "wal_preallocate": _rule("on", "Commits need not wait for new WAL segments while the WAL grows."),
    }
    return switches if machine.patched else {}


def _memory(machine: Machine, workers: Choices) -> Choices:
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
    connections = {"max_connections": _rule(min(wanted, most), why)}
    budget = machine.budget(workers | connections)
    vacuums = budget.count("autovacuum_max_workers")
    upkeep = _rule(
        whole(min(MOST_MAINTENANCE_MEM, budget.most("maintenance_work_mem"))),
        f"A tenth of the memory between {plural(vacuums, 'autovacuum worker')} and an index build, and under 2GB each.",
    )
    own = budget.value("autovacuum_work_mem")
    is_over = bytes_of("autovacuum_work_mem", own) > bytes_of("maintenance_work_mem", upkeep.value)
    vacuum = {} if own == "-1" else {"autovacuum_work_mem": upkeep if is_over else _rule(own, "As the server has it.")}
    return {
        **connections,
        "shared_buffers": _shared_buffers(total, budget),
        "effective_cache_size": _rule(
            whole(budget.most("effective_cache_size")), "Three quarters of the memory. It only informs the planner."
        ),
        "maintenance_work_mem": upkeep,
        **vacuum,
        "wal_buffers": _rule(
            whole(min(16 * MB, total / 128)), "A 32nd of shared_buffers and at most 16MB, as the server would choose."
        ),
    }


def _shared_buffers(total: int, budget: Budget) -> Choice:
    beside = memory.MOST_FOR_BOTH * total - budget.count("max_connections") * memory.BYTES_PER_CONNECTION
    fitting = min(memory.MOST_FOR_BUFFERS * total, beside) / (1 + budget.page_table_share)
    if fitting >= total / 4:
        return _rule(whole(total / 4), f"A quarter of {size(total)}.")
    return _rule(
        whole(fitting),
        f"Less than a quarter of {size(total)}, since each process takes 2MB of page tables for each GB of it. Fewer "
        "connections, or huge_pages = on, would leave room for more.",
    )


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
    disk = "an HDD" if spins else "an SSD" if "disk" in machine.hardware else "an SSD, which the disk is taken to be"
    return {
        "random_page_cost": _rule(4 if spins else 1.1, f"The usual value for {disk}."),
        "effective_io_concurrency": _rule(2 if spins else 200, f"The usual value for {disk}."),
        "jit": _rule("off", "Compiling costs short queries more than it saves."),
    }


def _workers(machine: Machine) -> Choices:
    fitting = machine.hardware.get("memory_bytes", 1 << 60) // MEMORY_FOR_A_WORKER
    if (cpus := min(1024, fitting, machine.hardware.get("cpus", 0))) < 4:
        return {}
    now = machine.budget({})
    others = max(0, now.count("max_worker_processes") - now.count("max_parallel_workers"))
    # Replication and extensions draw on these too, so they are never lowered.
    processes = max(now.count("max_worker_processes"), cpus + others)
    pool = _rule(processes, "One for each core beside the server's other workers, and no fewer than it has.")
    half = _rule(min(4, cpus // 2), "Half of the cores, and at most 4.")
    return {
        **({"max_worker_processes": pool} if processes > int(default_of("max_worker_processes")) else {}),
        "max_parallel_workers": _rule(cpus, "One for each core."),
        "max_parallel_workers_per_gather": half,
        "max_parallel_maintenance_workers": half,
    }


def last_rules(machine: Machine, chosen: Choices) -> Choices:
    """Those that follow from the rest."""
    least_wal = whole(max(2 * SEGMENT, bytes_of("max_wal_size", chosen["max_wal_size"].value) / 4), SEGMENT)
    rules = {"min_wal_size": _rule(least_wal, "A quarter of max_wal_size, so that a burst finds segments ready.")}
    if "memory_bytes" in machine.hardware:
        budget = machine.budget(chosen)
        each = min(MOST_WORK_MEM, budget.left_for_queries / budget.work_mems)
        why = (
            f"The {size(max(0, budget.left_for_queries))} that are left, between {budget.sorts:,} sorts or hashes: "
            "two for each connection and parallel worker, "
            f"with hash_mem_multiplier = {budget.value('hash_mem_multiplier')}."
        )
        rules["work_mem"] = _rule(
            whole(each, MB if each >= 4 * MB else memory.LEAST_WORK_MEM),
            why + " At most 256MB." * (each == MOST_WORK_MEM),
        )
    return rules
