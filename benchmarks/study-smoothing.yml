---
name: study-smoothing
description: >-
  Do a smoothed checkpoint schedule and pauses after slow fsyncs steady DBT-2 on a hard disk? Checkpoints are paced by
  the WAL, which is where full-page images upset the schedule, and each lasts about half a minute. Autovacuum does not
  wake during a trial. The host needs the kit; see docs/lab.md.
workload: {tool: dbt2, warehouses: 2, connections: 4, warmup: 25s, duration: 85s, cache: hot}
settings:
  shared_buffers: 512MB
  max_wal_size: 160MB
  min_wal_size: 160MB
  checkpoint_completion_target: 0.7
  autovacuum_naptime: 1h
storage: {device: emulated, profile: hdd, backing: memory}
variants:
  stock: {engine: stock}
  smoothed: {settings: {checkpoint_smooth_target: 0.3, checkpoint_smooth_margin: 0.1}}
  smoothed-paused:
    settings:
      checkpoint_smooth_target: 0.3
      checkpoint_smooth_margin: 0.1
      checkpointer_fsync_delay_threshold: 20ms
      checkpointer_fsync_delay_ratio: 0.5
collect: [waits, statements]
objective: new_order_p90_ms
