---
name: study-smoothing-full
description: >-
  The smoothed schedule and fsync pauses under DBT-2, for real hardware. The published size is not known, so this one is
  pgdyno's own. The host needs the kit; see docs/lab.md.
workload: {tool: dbt2, warehouses: 100, connections: 32, warmup: 5min, duration: 30min}
settings: {shared_buffers: 4GB, max_wal_size: 4GB, checkpoint_completion_target: 0.7}
variants:
  stock: {engine: stock}
  smoothed: {settings: {checkpoint_smooth_target: 0.3, checkpoint_smooth_margin: 0.1}}
  smoothed-paused:
    settings:
      checkpoint_smooth_target: 0.3
      checkpoint_smooth_margin: 0.1
      checkpointer_fsync_delay_threshold: 1s
      checkpointer_fsync_delay_ratio: 0.5
collect: [waits, statements]
objective: new_order_p90_ms
