"""Settings that come from rules of thumb, with no measurement behind them."""

import math

PATCHED_SWITCHES = {"checkpoint_write_method": "steady", "adaptive_commit_delay": "on"}


def pgtune(
    memory_bytes: int, wal_room_bytes: float, cpus: int = 1, connections: int = 100, spins: bool = False
) -> dict[str, str]:
    """pgtune's rules for OLTP on Linux, with no more WAL than the disk holds."""
    memory_mb, wal_mb = memory_bytes >> 20, int(max(32, min(8192, wal_room_bytes / 2**20)))
    buffers_mb, maintenance_mb = memory_mb // 4, min(8192, memory_mb // 16)
    wal_buffers_kb, workers = buffers_mb * 1024 * 3 // 100, cpus if cpus >= 4 else 8
    ruled = {
        "shared_buffers": f"{buffers_mb}MB",
        "effective_cache_size": f"{memory_mb * 3 // 4}MB",
        "maintenance_work_mem": f"{maintenance_mb}MB",
        "work_mem": f"{max(4096, (memory_mb - buffers_mb) * 1024 // (3 * (connections + workers)))}kB",
        "huge_pages": "try" if buffers_mb >= 2048 else "off",
        "min_wal_size": f"{min(2048, wal_mb)}MB",
        "max_wal_size": f"{wal_mb}MB",
        "checkpoint_completion_target": "0.9",
        "wal_buffers": f"{16384 if wal_buffers_kb > 14 * 1024 else wal_buffers_kb}kB",
        "wal_compression": "lz4",
        "default_statistics_target": "100",
        "random_page_cost": "4" if spins else "1.1",
        "effective_io_concurrency": "2" if spins else "200",
        "jit": "off",
    }
    if cpus >= 4:
        ruled |= dict.fromkeys(("max_worker_processes", "max_parallel_workers"), str(cpus))
        half = str(min(4, math.ceil(cpus / 2)))
        ruled |= dict.fromkeys(("max_parallel_workers_per_gather", "max_parallel_maintenance_workers"), half)
    if cpus >= 16:
        ruled["autovacuum_max_workers"] = "5" if cpus >= 32 else "4"
    return ruled | ({"autovacuum_work_mem": "2GB"} if maintenance_mb >= 2048 else {})
