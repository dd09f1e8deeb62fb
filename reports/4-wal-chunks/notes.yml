---
title: Smaller WAL writes
question: >-
  Every commit rewrites the whole current 8 kB WAL page. How much less reaches the disk if only the chunks that changed
  are written, and does that make commits faster? A pgsql-hackers thread of early 2016 measured about 35% fewer sectors
  with 4096-byte chunks, and predicted 50 to 70% for direct I/O without showing it.
findings:
  - >-
    The saving reproduced, and was larger: 4096-byte chunks wrote 47% less to the device, with 1 client and with 4, at
    either wal_level. Full-page images are off here, which favours the saving. They are as large with any chunk.
  - >-
    The prediction for direct I/O holds: 512-byte chunks wrote 88% less. Without direct I/O, nothing below the kernel's
    4 kB page saved the device anything more. 512-byte chunks and exact writes hand the kernel 88% and 93% fewer bytes,
    and it writes whole pages all the same.
  - >-
    The reads reproduced too. With wal_level = minimal, the server drops a finished segment from the kernel's cache. A
    write of less than a page into the recycled segment then has to read that page first: about 510 bytes a
    transaction, which is all the WAL once more. At wal_level = replica, and with 4096-byte chunks, it read about 1.
  - >-
    No effect on throughput is shown: neither the published gain of 1 to 5%, nor the loss with small chunks. The
    intervals are 10 to 30% either way, so they rule out only that exact writes halve the throughput here.
    The report on the same question in turns narrows that to a few per cent.
  - >-
    A loop device on a fast virtual disk counts bytes exactly. It cannot show what fewer writes or more reads do to the
    speed of a drive that seeks, nor to one that has 4 kB sectors inside.
metrics: [wal_write_bytes_per_txn, wal_device_read_bytes, tps]
published:
  - where: {variant: replica-4096, clients: 1}
    metric: wal_device_write_bytes_per_txn
    figure: about 35% fewer sectors
  - where: {variant: replica-4096, clients: 4}
    metric: wal_device_write_bytes_per_txn
    figure: about 35% fewer sectors
  - {where: {variant: replica-4096, clients: 1}, metric: tps, figure: 1 to 5% more}
  - {where: {variant: replica-4096, clients: 4}, metric: tps, figure: "1 to 5% more, at times 10 to 15%"}
  - where: {variant: minimal-512, clients: 4}
    metric: wal_device_write_bytes_per_txn
    figure: less than with 4096
  - {where: {variant: minimal-512, clients: 4}, metric: tps, figure: slower}
  - {where: {variant: minimal-exact, clients: 4}, metric: wal_write_bytes_per_txn, figure: half the bytes}
  - {where: {variant: minimal-exact, clients: 4}, metric: tps, figure: under half}
  - where: {variant: direct-512, clients: 4}
    metric: wal_device_write_bytes_per_txn
    figure: 50 to 70% less, predicted
