---
name: study-wal-chunks
description: >-
  How much less reaches the WAL's device with smaller chunks, and what does it have to read for that? Full-page images
  are off, so that a short trial shows the steady state between checkpoints. Each trial first goes once round its WAL
  segments, since wal_level decides whether a recycled one is still in the kernel's cache.
workload:
  scale: 4
  warmup: 1s
  duration: 4s
  prepare: SELECT 'SELECT pg_switch_wal()', 'CHECKPOINT' FROM generate_series(1, 7) \gexec
settings: {shared_buffers: 256MB, full_page_writes: "off", max_wal_senders: 0, max_wal_size: 64MB, min_wal_size: 64MB}
storage: {wal_device: loop, sector_size: 512}
variants:
  replica-8192: {settings: {wal_write_chunk_size: 8192}}
  replica-4096: {settings: {wal_write_chunk_size: 4096}}
  replica-512: {settings: {wal_write_chunk_size: 512}}
  minimal-8192: {settings: {wal_write_chunk_size: 8192, wal_level: minimal}}
  minimal-4096: {settings: {wal_write_chunk_size: 4096, wal_level: minimal}}
  minimal-512: {settings: {wal_write_chunk_size: 512, wal_level: minimal}}
  minimal-exact: {settings: {wal_write_chunk_size: 1, wal_level: minimal}}
  direct-8192: {settings: {wal_write_chunk_size: 8192, debug_io_direct: wal, wal_sync_method: open_datasync}}
  direct-512: {settings: {wal_write_chunk_size: 512, debug_io_direct: wal, wal_sync_method: open_datasync}}
vary:
  workload.clients: [1, 4]
accept_risks: [full_page_writes]
objective: wal_device_write_bytes_per_txn
