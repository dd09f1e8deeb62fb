---
name: demo
description: >-
  Does a larger buffer pool speed up reads of a table that outgrows the default one? The two servers take turns under
  load, and repeats go on until the answer is settled.
workload:
  script: select-only
  protocol: prepared
  scale: 20
  clients: 4
  cache: hot
  warmup: 1s
  duration: 5s
vary:
  settings.shared_buffers: [128MB, 512MB]
paired: true
repeats: auto
budget: 4m
