---
name: study-sync-writes-full
description: >-
  Synchronous checkpoint writes at the published size: scale 50 with 2 GB of buffers. The published length of a
  run is not known, so a trial spans three checkpoints at the default interval.
workload: {scale: 50, warmup: 1min, duration: 20min, cache: hot}
settings: {shared_buffers: 2GB, wal_sync_method: open_sync, wal_buffers: 1MB}
variants:
  unflushed: {engine: stock, settings.checkpoint_flush_after: 0}
  stock: {engine: stock}
  sync: {settings.checkpoint_write_method: sync}
  sync-combined: {settings: {checkpoint_write_method: sync, checkpoint_write_combine_limit: 128}}
vary:
  workload.clients: [1, 32]
collect: [waits, statements]
objective: max_ms
