---
name: wal-bandwidth
description: >-
  Throughput when the WAL's device is short of bandwidth, after the surge of full-page images. The device is a network
  volume that is held to 4 MB/s.
workload:
  scale: 10
  clients: 4
  warmup: 6s
  duration: 10s
  prepare: UPDATE pgbench_accounts SET abalance = 0 WHERE aid % 50 = 0
settings: {shared_buffers: 512MB, max_wal_size: 640MB}
storage: {wal_device: emulated, profile: cloud, bandwidth: 4MB, backing: memory}
variants:
  stock: {engine: stock}
  chunks: {settings.wal_write_chunk_size: -1}
