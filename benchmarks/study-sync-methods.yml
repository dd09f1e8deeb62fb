---
name: study-sync-methods
description: >-
  How many commits a second does one client get from each sync method, by filesystem and write cache? Made for the
  example lab's SATA disk, which takes 8 ms a write: pgdyno run study-sync-methods -i "$(pgdyno guest start --engine)"
engines: {lent: {bindir: /opt/pgdyno/bin}}
engine: lent
workload:
  scale: 1
  warmup: 1s
  duration: 4s
  setup: CREATE TABLE commits (n int)
  script: {sql: "INSERT INTO commits VALUES (1);"}
settings: {max_wal_size: 32MB, min_wal_size: 32MB}
storage: {device: sata}
vary:
  storage.write_cache: ["off", "on"]
  storage.filesystem: [ext4, xfs]
  settings.wal_sync_method: [fdatasync, open_datasync, fsync, open_sync]
