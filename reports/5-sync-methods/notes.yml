---
title: Sync methods, filesystems and the write cache
question: >-
  How many commits a second does one client get from each wal_sync_method, on ext4 and xfs, with the disk's write cache
  off and on? A pgsql-performance thread of November 2010 timed the flushes alone, on Linux 2.6.32. It left a test with
  the database undone: does a small wal_buffers cost more with open_datasync?
findings:
  - >-
    The main result reproduced. No method beat the disk's 125 writes a second, and the write cache made no difference
    that is shown, because the kernel flushes it. On ext4, fdatasync and open_datasync gave about 70 commits a second,
    and fsync about 28.
  - >-
    Two results did not. open_sync is now as slow as fsync, where it matched fdatasync: O_SYNC has covered all of a
    file's metadata since Linux 2.6.33. And xfs was not slow. It matched ext4 with the fast methods, and gave about 40
    with the slow ones.
  - >-
    The test that was left undone has a clear answer. With fdatasync, no effect of wal_buffers is shown between 16 MB
    and 64 kB. With open_datasync, 64 kB cut throughput by 94%, to 6 commits a second: whatever does not fit the buffers
    is written on the way, and each of those writes waits for the disk. These transactions write 200 kB of WAL each.
  - >-
    Nothing here beats the default, fdatasync. With 16 configurations and trials of 4 s, the intervals of the first
    matrix are 20 to 80% either way, so they hide any small difference.
  - >-
    These disks are emulated. They take 8 ms for each write, but do not turn or seek. The first matrix counts commits
    in a guest whose CPU is emulated too, and the published figures count bare flushes. That is a likely reason for 70
    against 110. ext3 is left to the full-size matrix.
metrics: [p99_ms]
published:
  - {where: {write_cache: "off", filesystem: ext4, wal_sync_method: fdatasync}, metric: tps, figure: 110 a second}
  - {where: {write_cache: "off", filesystem: ext4, wal_sync_method: open_datasync}, metric: tps, figure: 98 a second}
  - {where: {write_cache: "off", filesystem: ext4, wal_sync_method: fsync}, metric: tps, figure: 21 a second}
  - {where: {write_cache: "off", filesystem: ext4, wal_sync_method: open_sync}, metric: tps, figure: 109 a second}
  - {where: {write_cache: "on", filesystem: ext4, wal_sync_method: fdatasync}, metric: tps, figure: 111 a second}
  - {where: {write_cache: "on", filesystem: ext4, wal_sync_method: open_datasync}, metric: tps, figure: 111 a second}
  - {where: {write_cache: "on", filesystem: ext4, wal_sync_method: fsync}, metric: tps, figure: 29 a second}
  - {where: {write_cache: "on", filesystem: ext4, wal_sync_method: open_sync}, metric: tps, figure: 111 a second}
  - {where: {write_cache: "on", filesystem: xfs, wal_sync_method: fdatasync}, metric: tps, figure: 36 a second}
  - {where: {write_cache: "on", filesystem: xfs, wal_sync_method: open_datasync}, metric: tps, figure: 36 a second}
  - {where: {write_cache: "on", filesystem: xfs, wal_sync_method: fsync}, metric: tps, figure: 35 a second}
  - {where: {write_cache: "on", filesystem: xfs, wal_sync_method: open_sync}, metric: tps, figure: 36 a second}
