---
name: study-wal-buffers-full
description: >-
  Does a small wal_buffers cost more with open_datasync, where every write waits for the disk? Each transaction writes
  about 200 kB of WAL. The inventory needs a scratch device named hdd.
workload:
  scale: 1
  warmup: 5s
  duration: 2min
  setup: CREATE TABLE commits (filler text)
  script: {sql: "INSERT INTO commits SELECT repeat('x', 1000) FROM generate_series(1, 200);"}
storage: {wal_device: hdd}
vary:
  settings.wal_sync_method: [fdatasync, open_datasync]
  settings.wal_buffers: [16MB, 1MB, 64kB]
