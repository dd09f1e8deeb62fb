---
name: wal-chunks-cycle
description: >-
  Device writes a commit over a whole checkpoint cycle. A trial starts just after a checkpoint, and this
  one ends as the next begins.
workload: {scale: 10, clients: 4, duration: 30s}
settings: {shared_buffers: 512MB, checkpoint_timeout: 30s}
storage: {wal_device: loop, sector_size: 512}
variants:
  stock: {engine: stock}
  chunks-4096: {settings.wal_write_chunk_size: 4096}
repeats: 2
objective: wal_device_write_bytes_per_txn
