---
name: full-load
description: Does steady cost throughput or response time when the clients never wait? Checkpoints follow the WAL.
workload: {script: simple-update, scale: 20, clients: 16, warmup: 5s, duration: 30s, cache: hot}
settings: {shared_buffers: 512MB, max_wal_size: 128MB}
storage: {device: emulated, backing: memory}
variants:
  stock: {engine: stock}
  steady: {settings.checkpoint_write_method: steady}
vary:
  storage.profile: [hdd, cloud, ssd]
