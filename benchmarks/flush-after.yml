---
name: flush-after
description: A first look for stock's best checkpoint_flush_after, in the setup of tail-latency.yml.
engine: stock
workload: {script: simple-update, scale: 100, clients: 8, rate: 60, warmup: 25s, duration: 65s, cache: hot}
settings: {shared_buffers: 2GB, checkpoint_timeout: 30s}
storage: {device: emulated, profile: hdd, backing: memory}
vary:
  settings.checkpoint_flush_after: [256kB, 0, 8kB, 32kB, 64kB, 128kB, 512kB, 1MB, 2MB]
repeats: 1
objective: p99_ms
