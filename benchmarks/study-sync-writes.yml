---
name: study-sync-writes
description: >-
  Do synchronous checkpoint writes remove the worst responses? The disk answers at once until its bandwidth runs out,
  as one behind a write-back cache does, and the small max_wal_size brings a checkpoint every few seconds. `unflushed`
  is stock without checkpoint_flush_after, which 8.2 lacked.
workload: {scale: 32, warmup: 2s, duration: 28s, cache: hot}
settings: {shared_buffers: 1GB, max_wal_size: 64MB, min_wal_size: 64MB, wal_sync_method: open_sync, wal_buffers: 1MB}
storage: {device: emulated, write_latency: 0ms, bandwidth: 50MB, backing: memory}
variants:
  unflushed: {engine: stock, settings.checkpoint_flush_after: 0}
  stock: {engine: stock}
  sync: {settings.checkpoint_write_method: sync}
  sync-combined: {settings: {checkpoint_write_method: sync, checkpoint_write_combine_limit: 128}}
vary:
  workload.clients: [1, 32]
objective: max_ms
