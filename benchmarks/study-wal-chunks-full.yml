---
name: study-wal-chunks-full
description: >-
  WAL chunks on a real disk: the inventory needs a scratch device named wal. The published size is not known, so this
  one is pgdyno's own. If the disk's sectors are 4 kB, take direct-512 out.
workload: {scale: 300, warmup: 1min, duration: 15min}
settings: {shared_buffers: 8GB, max_wal_senders: 0, max_wal_size: 16GB}
storage: {wal_device: wal}
variants:
  replica-8192: {settings: {wal_write_chunk_size: 8192}}
  replica-4096: {settings: {wal_write_chunk_size: 4096}}
  replica-512: {settings: {wal_write_chunk_size: 512}}
  minimal-8192: {settings: {wal_write_chunk_size: 8192, wal_level: minimal}}
  minimal-4096: {settings: {wal_write_chunk_size: 4096, wal_level: minimal}}
  minimal-512: {settings: {wal_write_chunk_size: 512, wal_level: minimal}}
  minimal-exact: {settings: {wal_write_chunk_size: 1, wal_level: minimal}}
  direct-8192: {settings: {wal_write_chunk_size: 8192, debug_io_direct: wal, wal_sync_method: open_datasync}}
  direct-4096: {settings: {wal_write_chunk_size: 4096, debug_io_direct: wal, wal_sync_method: open_datasync}}
  direct-512: {settings: {wal_write_chunk_size: 512, debug_io_direct: wal, wal_sync_method: open_datasync}}
vary:
  workload.clients: [1, 4, 16, 64]
objective: wal_device_write_bytes_per_txn
