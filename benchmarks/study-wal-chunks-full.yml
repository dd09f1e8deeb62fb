---
name: study-wal-chunks-full
description: >-
  WAL chunks on a real disk: the inventory needs a scratch device named wal. The published size is not known, so this
  one is pgdyno's own. If the disk's sectors are 4 kB, take 512 and 1 out for direct I/O.
workload: {scale: 300, warmup: 1min, duration: 15min}
settings: {shared_buffers: 8GB, max_wal_senders: 0, max_wal_size: 16GB}
storage: {wal_device: wal}
variants:
  buffered: {settings.wal_level: replica}
  minimal: {settings.wal_level: minimal}
  direct: {settings: {wal_level: replica, debug_io_direct: wal, wal_sync_method: open_datasync}}
vary:
  settings.wal_write_chunk_size: [8192, 4096, 512, 1]
  workload.clients: [1, 4, 16, 64]
objective: wal_device_write_bytes_per_txn
