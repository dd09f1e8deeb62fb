---
name: full-load
description: >-
  Does steady cost throughput or response time when the clients never wait? Checkpoints follow the WAL. A hard disk
  writes too little WAL for this max_wal_size, so it has full-load-hdd.yml.
workload: {script: simple-update, scale: 20, clients: 16, warmup: 2s, duration: 22s, cache: hot}
settings: {shared_buffers: 512MB, max_wal_size: 96MB}
storage: {device: emulated, backing: memory}
variants:
  stock: {engine: stock}
  steady: {settings.checkpoint_write_method: steady}
vary:
  storage.profile: [cloud, ssd]
