---
name: study-wal-buffers
description: >-
  Does a small wal_buffers cost more with open_datasync, where every write waits for the disk? Each transaction writes
  about 200 kB of WAL. The WAL's disk takes 8 ms a write, as one that turns 7,200 times a minute does.
workload:
  scale: 1
  warmup: 1s
  duration: 6s
  setup: CREATE TABLE commits (filler text)
  script: {sql: "INSERT INTO commits SELECT repeat('x', 1000) FROM generate_series(1, 200);"}
settings: {max_wal_size: 256MB}
storage: {wal_device: emulated, write_latency: 8ms, bandwidth: 100MB, backing: memory}
vary:
  settings.wal_sync_method: [fdatasync, open_datasync]
  settings.wal_buffers: [16MB, 1MB, 64kB]
