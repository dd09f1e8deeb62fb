---
name: study-sync-methods-full
description: >-
  Sync methods by filesystem and write cache, as published, on a real disk: the inventory needs a scratch device
  named hdd.
workload:
  scale: 1
  warmup: 5s
  duration: 60s
  setup: CREATE TABLE commits (n int)
  script: {sql: "INSERT INTO commits VALUES (1);"}
storage: {device: hdd}
vary:
  storage.write_cache: ["off", "on"]
  storage.filesystem: [ext4, ext3, xfs]
  settings.wal_sync_method: [fdatasync, open_datasync, fsync, open_sync]
