---
name: demo
description: >-
  A first look at two ways of writing less WAL. The small max_wal_size lets trials this short meet
  a checkpoint.
engine: patched
workload: {tool: pgbench, script: tpcb-like, scale: 5, clients: 4, warmup: 2s, duration: 10s}
settings: {shared_buffers: 256MB, max_wal_size: 64MB}
vary:
  settings.wal_write_chunk_size: [8192, 4096]
  settings.wal_compression: ["off", lz4]
repeats: 4
