---
name: study-wal-chunks
description: >-
  How much less reaches the WAL's device with smaller chunks, and what does it have to read for that? Full-page images
  are off, so that a short trial shows the steady state between checkpoints.
workload: {scale: 4, warmup: 1s, duration: 4s}
settings: {shared_buffers: 256MB, full_page_writes: "off", max_wal_senders: 0, max_wal_size: 64MB}
storage: {wal_device: loop, sector_size: 512}
variants:
  buffered: {settings.wal_level: replica}
  minimal: {settings.wal_level: minimal}
  direct: {settings: {wal_level: replica, debug_io_direct: wal, wal_sync_method: open_datasync}}
vary:
  settings.wal_write_chunk_size: [8192, 4096, 512]
  workload.clients: [1, 4]
accept_risks: [full_page_writes]
objective: wal_device_write_bytes_per_txn
