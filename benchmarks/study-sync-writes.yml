---
name: study-sync-writes
description: >-
  Do synchronous checkpoint writes remove the worst responses of 32 clients on a hard disk? The small max_wal_size brings
  a checkpoint every few seconds. `unflushed` is stock without checkpoint_flush_after, which 8.2 lacked. The published
  runs used open_sync, which on the Linux of that time did what open_datasync does now.
workload: {scale: 32, clients: 32, warmup: 2s, duration: 50s, cache: hot}
settings: {shared_buffers: 1GB, max_wal_size: 32MB, min_wal_size: 32MB, wal_sync_method: open_datasync, wal_buffers: 1MB}
storage: {device: emulated, profile: hdd, backing: memory}
variants:
  unflushed: {engine: stock, settings.checkpoint_flush_after: 0}
  stock: {engine: stock}
  sync: {settings.checkpoint_write_method: sync}
collect: [waits, statements]
objective: max_ms
