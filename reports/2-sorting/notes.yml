---
title: Sorted checkpoint writes
question: >-
  Does a checkpoint that writes its buffers in file and block order let more transactions through than one that takes
  them as they lie in the pool? In April 2008 a patch on pgsql-patches measured 11.7% more.
findings:
  - >-
    It reproduced, and on an emulated hard disk the gain is much larger than was published. Sorting gave 138% more
    throughput, and took 61% off the 99th percentile and 56% off both the worst response and the longest checkpoint.
  - >-
    This is the case in which sorting matters most. The WAL and the data share one disk, and checkpoints follow each
    other without a break, so the disk's seeks limit the whole load. The published runs had four striped disks. Expect
    less wherever checkpoints leave the disk idle for some of the time.
  - >-
    The gain is not borrowed time: the sorted trials finished five checkpoints each, and the unsorted ones two.
  - >-
    The gain needs a pool whose order differs from the files'. At scale 100 with the tables read into shared buffers
    beforehand, which puts them there in file order, five repeats showed no difference in throughput (+0.4%, with an
    interval of -2.8% to +3.6%).
  - >-
    PostgreSQL has sorted since 9.6, so there is nothing to change. The baseline is the patched engine with its sort
    switched off.
metrics: [p99_ms, max_ms, checkpoint_max_s, wal_device_write_bytes_per_txn]
published:
  - {where: {checkpoint_sort_writes: "off"}, metric: tps, figure: "1,134 tps"}
  - {where: {checkpoint_sort_writes: "on"}, metric: tps, figure: "1,267 tps (+11.7%)"}
