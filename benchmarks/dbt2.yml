---
name: dbt2
description: A first look at WAL chunks under DBT-2. The hosts need the kit; see docs/lab.md.
workload: {tool: dbt2, warehouses: 2, connections: 2, warmup: 2s, duration: 10s}
settings: {shared_buffers: 512MB, max_wal_size: 128MB}
vary:
  settings.wal_write_chunk_size: [8192, 4096]
repeats: 2
objective: notpm
