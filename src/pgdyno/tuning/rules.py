"""Settings that come from rules of thumb, with no measurement behind them."""

import re

# What a server's own postgresql.conf can lend to the lab. Its addresses, files, logging and standbys cannot.
PERFORMANCE_SETTINGS = re.compile(
    r"shared_buffers|(maintenance_)?work_mem|temp_buffers|hash_mem_multiplier|effective_.*|maintenance_io_concurrency"
    r"|wal_(level|buffers|compression|sync_method|log_hints|init_zero|recycle|writer_.*|skip_threshold|write_chunk_size)"
    r"|(min|max)_wal_size|checkpoint(?!_segments).*|bgwriter_.*|backend_flush_after|commit_(delay|siblings)"
    r"|fsync|full_page_writes|synchronous_commit|autovacuum.*|vacuum_cost_.*|track_(counts|io_timing|wal_io_timing)"
    r"|max_(connections|wal_senders|worker_processes|parallel_.*)|.*_cost|jit|default_statistics_target"
    r"|io_(method|workers|combine_limit)|enable_.*"
)
STEADY_CHECKPOINTS = {"checkpoint_write_method": "steady"}


def pgtune(memory_bytes: int, wal_room_bytes: float) -> dict[str, str]:
    """pgtune's rules for OLTP, as far as they concern the write path, with no more WAL than the disk holds."""
    buffers_mb, wal_mb = memory_bytes >> 22, int(max(32, min(8192, wal_room_bytes / 2**20)))
    return {
        "shared_buffers": f"{buffers_mb}MB",
        "min_wal_size": f"{min(2048, wal_mb)}MB",
        "max_wal_size": f"{wal_mb}MB",
        "checkpoint_completion_target": "0.9",
        "wal_buffers": f"{min(16384, buffers_mb * 1024 * 3 // 100)}kB",
        "wal_compression": "lz4",
    }
