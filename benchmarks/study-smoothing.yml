---
name: study-smoothing
description: >-
  Do a smoothed checkpoint schedule and pauses after slow fsyncs steady DBT-2? Checkpoints are paced by the WAL, which
  is where full-page images upset the schedule. The host needs the kit; see docs/lab.md.
workload: {tool: dbt2, warehouses: 2, connections: 4, warmup: 3s, duration: 45s, cache: hot}
settings: {shared_buffers: 512MB, max_wal_size: 64MB, min_wal_size: 64MB, checkpoint_completion_target: 0.7}
storage: {device: emulated, write_latency: 1ms, bandwidth: 50MB, backing: memory}
variants:
  stock: {engine: stock}
  smoothed: {settings: {checkpoint_smooth_target: 0.3, checkpoint_smooth_margin: 0.1}}
  smoothed-paused:
    settings:
      checkpoint_smooth_target: 0.3
      checkpoint_smooth_margin: 0.1
      checkpointer_fsync_delay_threshold: 20ms
      checkpointer_fsync_delay_ratio: 0.5
objective: new_order_p90_ms
