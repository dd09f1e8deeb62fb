---
name: study-sorting
description: >-
  Does writing dirty buffers in file order raise the throughput of 32 clients on a hard disk? Shared buffers start empty
  and fill as pages are first used, so the order of the pool is not that of the files. With `cache: hot` it would be.
workload: {scale: 32, clients: 32, warmup: 2s, duration: 34s}
settings: {shared_buffers: 1GB, max_wal_size: 32MB, min_wal_size: 32MB}
storage: {device: emulated, profile: hdd, backing: memory}
vary:
  settings.checkpoint_sort_writes: ["off", "on"]
