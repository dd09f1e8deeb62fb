---
title: Synchronous checkpoint writes
question: >-
  If a checkpoint waits for each write, no backlog builds up for its closing fsync. Does that remove the worst
  responses, and what does it cost in bulk work? In April 2007 a patch for PostgreSQL 8.2 cut the worst response about
  18 times, and made bulk jobs 5 to 10 times slower.
findings:
  - >-
    The stalls reproduced on an emulated hard disk. A server that leaves its writes to the kernel, as 8.2 did, had a
    worst response of 4.6 s, as its closing fsyncs took 4.3 to 5 s. Stock PostgreSQL 18, with the checkpoint_flush_after
    that it has had since 9.6, cuts those fsyncs to half a second or less. That brings the worst response down to 2.2 s,
    at the price of 14% of the throughput.
  - >-
    The waits show how a checkpoint reaches the clients. They spend half of their time queueing to write the WAL, which
    shares the disk with the checkpointer, and most of the rest on the row locks of those in that queue. Those two waits
    account for 92% of what stock loses in mean latency, and for 92% of what synchronous writes gain.
  - >-
    Synchronous writes look better still, with a worst response of 1.1 s and twice stock's throughput, but that is
    borrowed time. Stock finished eight checkpoints in every trial, and the synchronous checkpointer did not finish its
    first in any. For each transaction it made 0.12 writes, where the unflushed one made 1.88. It spared the disk the
    later checkpoints and their full-page images, while the WAL to replay after a crash kept growing. So pgdyno refuses
    to judge it, and advises stock.
  - >-
    The cause shows in the bulk jobs, where each page that is written and flushed by itself costs a turn of the disk.
    COPY took 125 times stock's time, the UPDATE 21 times and the CHECKPOINT 49 times, which is far more than was
    published. All of that loss is spent waiting for the checkpoint that ends each job. The published runs probably had
    a controller with a write-back cache, and this disk has none that a flush may stop at. Combining up to 1,024 adjacent
    pages wins nearly all of it back, leaving 1.1 to 1.3 times stock's time: the CHECKPOINT then takes 28 writes for
    stock's 3,857. It cannot help pgbench, whose dirty pages are scattered.
  - >-
    For steady responses on such a disk, use checkpoint_write_method = steady, which keeps its schedule. Its figures
    are in docs/figures.md.
  - >-
    The published runs also had one client. At one client's rate, two checkpoints take a longer trial than these, so
    that case is only in the matrix study-sync-writes-full, which has not been run. The bulk jobs have 100,000 rows for
    the published five million, so compare their ratios and not their seconds.
metrics: [tenth_worst_ms, tps, checkpoint_max_s]
published:
  - {where: {variant: unflushed, clients: 32}, metric: max_ms, figure: "8,690 ms"}
  - {where: {variant: sync, clients: 32}, metric: max_ms, figure: 496 ms}
  - {where: {variant: unflushed, clients: 32}, metric: tenth_worst_ms, figure: "8,668 ms"}
  - {where: {variant: sync, clients: 32}, metric: tenth_worst_ms, figure: 435 ms}
  - {where: {variant: unflushed, clients: 32}, metric: tps, figure: 330 tps}
  - {where: {variant: sync, clients: 32}, metric: tps, figure: "1,117 tps"}
  - {where: {variant: stock, script: copy}, metric: elapsed_s, figure: 100 s}
  - {where: {variant: sync, script: copy}, metric: elapsed_s, figure: "1,046 s (10.5 times)"}
  - {where: {variant: sync-combined, script: copy}, metric: elapsed_s, figure: 227 s (2.3 times)}
  - {where: {variant: stock, script: update-all}, metric: elapsed_s, figure: 139 s}
  - {where: {variant: sync, script: update-all}, metric: elapsed_s, figure: 639 s (4.6 times)}
  - {where: {variant: sync-combined, script: update-all}, metric: elapsed_s, figure: 569 s (4.1 times)}
  - {where: {variant: stock, script: checkpoint}, metric: elapsed_s, figure: 24 s}
  - {where: {variant: sync, script: checkpoint}, metric: elapsed_s, figure: 126 s (5.3 times)}
  - {where: {variant: sync-combined, script: checkpoint}, metric: elapsed_s, figure: 71 s (3.0 times)}
