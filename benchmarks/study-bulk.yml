---
name: study-bulk
description: What do synchronous checkpoint writes cost in bulk work on a hard disk? Three jobs of 100,000 rows.
workload: {scale: 1}
settings: {shared_buffers: 256MB, max_wal_size: 256MB}
storage: {device: emulated, profile: hdd, backing: memory}
variants:
  stock: {engine: stock}
  sync: {settings.checkpoint_write_method: sync}
  sync-combined: {settings: {checkpoint_write_method: sync, checkpoint_write_combine_limit: 1024}}
vary:
  workload.script: [copy, update-all, checkpoint]
collect: [waits, statements]
objective: elapsed_s
