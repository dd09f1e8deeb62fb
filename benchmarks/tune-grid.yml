---
name: tune-grid
description: >-
  Every combination of five checkpoint settings on a slow disk, once each. tests/bench_search.py replays the
  tuner's search on the results. The small max_wal_size brings a checkpoint about every 10 s.
workload:
  script: simple-update
  scale: 20
  clients: 8
  rate: 250
  warmup: 3s
  duration: 30s
  prepare: |
    CREATE EXTENSION pg_prewarm;
    SELECT pg_prewarm('pgbench_accounts'), pg_prewarm('pgbench_accounts_pkey');
settings: {shared_buffers: 1GB, max_wal_size: 64MB, min_wal_size: 64MB, checkpoint_write_combine_limit: 128}
storage: {device: emulated, write_latency: 1ms, bandwidth: 50MB, backing: memory}
vary:
  settings.checkpoint_write_method: [buffered, sync]
  settings.checkpoint_write_batch_limit: [1, 4, 64]
  settings.checkpointer_write_delay: [100ms, 10ms]
  settings.checkpoint_flush_after: [256kB, 64kB, 1MB]
  settings.checkpoint_completion_target: [0.9, 0.7, 0.5]
repeats: 1
objective: p99_ms
