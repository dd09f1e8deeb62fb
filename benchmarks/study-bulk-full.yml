---
name: study-bulk-full
description: What do synchronous checkpoint writes cost in bulk work? Three jobs of the published size, five million rows.
workload: {scale: 50}
settings: {shared_buffers: 2GB, max_wal_size: 8GB}
variants:
  stock: {engine: stock}
  sync: {settings.checkpoint_write_method: sync}
  sync-combined: {settings: {checkpoint_write_method: sync, checkpoint_write_combine_limit: 1024}}
vary:
  workload.script: [copy, update-all, checkpoint]
collect: [waits, statements]
objective: elapsed_s
