---
name: study-sorting-full
description: Sorted checkpoint writes at the published size, scale 100 with 32 clients. It is meant for disks that seek.
workload: {scale: 100, clients: 32, warmup: 1min, duration: 20min}
settings: {shared_buffers: 2GB}
vary:
  settings.checkpoint_sort_writes: ["off", "on"]
