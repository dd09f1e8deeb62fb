---
name: wal-chunks
description: >-
  Device writes a commit after the surge of full-page images that follows a checkpoint. `prepare` gets
  the surge over with by changing every page once.
workload:
  scale: 10
  clients: 4
  warmup: 2s
  duration: 8s
  prepare: UPDATE pgbench_accounts SET abalance = 0 WHERE aid % 50 = 0
settings: {shared_buffers: 512MB, max_wal_size: 640MB}
storage: {wal_device: loop, sector_size: 512}
variants:
  stock: {engine: stock}
  chunks-4096: {settings.wal_write_chunk_size: 4096}
  direct-auto:
    settings: {wal_write_chunk_size: -1, debug_io_direct: wal, wal_sync_method: open_datasync}
objective: wal_device_write_bytes_per_txn
