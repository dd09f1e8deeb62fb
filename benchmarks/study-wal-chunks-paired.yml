---
name: study-wal-chunks-paired
description: >-
  Do smaller WAL writes raise throughput by the published 1 to 5%? The servers take turns, each with its WAL on a loop
  device of its own. Full-page images are off, so that a short trial shows the steady state between checkpoints.
workload: {scale: 4, warmup: 1s, duration: 5s}
settings: {shared_buffers: 256MB, full_page_writes: "off"}
lab_settings: {max_wal_size: 128MB, min_wal_size: 128MB}
storage: {wal_device: loop, sector_size: 512}
vary:
  settings.wal_write_chunk_size: [8192, 4096]
  workload.clients: [1, 4]
accept_risks: [full_page_writes]
paired: true
repeats: 10
min_gain_pct: 1
