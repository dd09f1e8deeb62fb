---
name: quick-disks
description: >-
  Response times at a fixed rate on a network volume and on an SSD. Checkpoints follow the WAL here, so each begins with
  a surge of full-page images.
workload: {script: simple-update, scale: 20, clients: 8, rate: 600, warmup: 2s, duration: 20s, cache: hot}
settings: {shared_buffers: 512MB, max_wal_size: 64MB}
storage: {device: emulated, backing: memory}
variants:
  stock: {engine: stock}
  steady: {settings.checkpoint_write_method: steady}
vary:
  storage.profile: [cloud, ssd]
objective: p99_ms
