---
name: full-load-hdd
description: Does steady cost throughput or response time on a hard disk when the clients never wait?
workload: {script: simple-update, scale: 20, clients: 16, warmup: 2s, duration: 24s, cache: hot}
settings: {shared_buffers: 512MB, max_wal_size: 32MB, min_wal_size: 32MB}
storage: {device: emulated, profile: hdd, backing: memory}
variants:
  stock: {engine: stock}
  steady: {settings.checkpoint_write_method: steady}
