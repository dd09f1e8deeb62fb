---
name: flush-after
description: >-
  A first look at values of checkpoint_flush_after below stock's default, in the setup of
  tail-latency.yml and through one checkpoint.
engine: stock
workload:
  script: simple-update
  scale: 20
  clients: 8
  rate: 250
  warmup: 20s
  duration: 28s
  prepare: |
    CREATE EXTENSION pg_prewarm;
    SELECT pg_prewarm('pgbench_accounts'), pg_prewarm('pgbench_accounts_pkey');
settings: {shared_buffers: 1GB, checkpoint_timeout: 30s, checkpoint_completion_target: 0.5}
storage: {device: emulated, write_latency: 1ms, bandwidth: 50MB, backing: memory}
vary:
  settings.checkpoint_flush_after: [0, 8kB, 64kB]
repeats: 1
objective: p99_ms
