---
name: study-bulk
description: What do synchronous checkpoint writes cost in bulk work? Three jobs of 300,000 rows.
workload: {scale: 3}
settings: {shared_buffers: 1GB, max_wal_size: 256MB}
variants:
  stock: {engine: stock}
  sync: {settings.checkpoint_write_method: sync}
  sync-combined: {settings: {checkpoint_write_method: sync, checkpoint_write_combine_limit: 1024}}
vary:
  workload.script: [copy, update-all, checkpoint]
objective: elapsed_s
