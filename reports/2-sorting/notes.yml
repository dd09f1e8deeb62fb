---
title: Sorted checkpoint writes
question: >-
  Does a checkpoint that writes its buffers in file and block order let more transactions through than one that takes
  them as they lie in the pool? In April 2008 a patch on pgsql-patches measured 11.7% more.
findings:
  - >-
    It reproduced. Sorting gave 31% more throughput, a third off the 99th percentile, and 28% shorter
    checkpoints. The worst response did not change by more than the noise.
  - >-
    The size of the gain says nothing about a real disk. The published runs had four striped disks, where sorting saves
    seeks. An emulated disk has no seeks, and charges 1 ms for every request. Both orders wrote about 20 kB a
    transaction, so what sorting can save here is requests, by handing the kernel adjacent pages together.
  - >-
    PostgreSQL has sorted since 9.6, so there is nothing to change. The baseline is the patched engine with its sort
    switched off.
metrics: [p99_ms, max_ms, checkpoint_max_s, wal_device_write_bytes_per_txn]
published:
  - {where: {checkpoint_sort_writes: "off"}, metric: tps, figure: "1,134 tps"}
  - {where: {checkpoint_sort_writes: "on"}, metric: tps, figure: "1,267 tps (+11.7%)"}
