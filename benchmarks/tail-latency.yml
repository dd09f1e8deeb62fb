---
name: tail-latency
description: >-
  Response times at a fixed rate through two checkpoints, on a slow disk. Every variant has the same
  durability and checkpoint interval. stock-1MB tries a larger checkpoint_flush_after than the default;
  flush-after.yml tries smaller ones.
workload:
  script: simple-update
  scale: 20
  clients: 8
  rate: 250
  warmup: 5s
  duration: 75s
  prepare: |
    CREATE EXTENSION pg_prewarm;
    SELECT pg_prewarm('pgbench_accounts'), pg_prewarm('pgbench_accounts_pkey');
settings: {shared_buffers: 1GB, checkpoint_timeout: 30s, checkpoint_completion_target: 0.5}
storage: {device: emulated, write_latency: 1ms, bandwidth: 50MB, backing: memory}
variants:
  stock: {engine: stock}
  stock-1MB: {engine: stock, settings.checkpoint_flush_after: 1MB}
  patched:
    engine: patched
    settings:
      checkpoint_write_method: sync
      checkpoint_write_combine_limit: 128
      checkpoint_write_batch_limit: 2
      checkpointer_write_delay: 10ms
repeats: 3
objective: p99_ms
