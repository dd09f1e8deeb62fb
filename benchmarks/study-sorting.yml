---
name: study-sorting
description: >-
  Does writing dirty buffers in file order raise throughput? Shared buffers start empty and fill in the order in which
  pages are first used, so the order of the pool is not that of the files.
workload: {scale: 10, clients: 8, warmup: 5s, duration: 30s}
settings: {shared_buffers: 512MB, max_wal_size: 128MB, min_wal_size: 128MB}
storage: {device: emulated, write_latency: 1ms, bandwidth: 50MB, backing: memory}
vary:
  settings.checkpoint_sort_writes: ["off", "on"]
