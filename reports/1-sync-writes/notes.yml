---
title: Synchronous checkpoint writes
question: >-
  If a checkpoint waits for each write, no backlog builds up for its closing fsync. Does that remove the worst
  responses, and what does it cost in bulk work? In April 2007 a patch for PostgreSQL 8.2 cut the worst response about
  18 times, and made bulk jobs 5 to 10 times slower.
findings:
  - >-
    The direction reproduced, the size did not. Against a server that leaves its writes to the kernel, as 8.2 did,
    synchronous writes took 55% off the worst response with 1 client and 60% with 32. The tenth-worst fell by 49% and
    63%. With 32 clients throughput rose by 21%, where the published gain was 238%.
  - >-
    Stock PostgreSQL 18 takes as much off the worst response, 56%, with the checkpoint_flush_after that it has had since
    9.6. Under this load the patch shows no advantage over it, so pgdyno advises stock. At a fixed rate on a disk that
    is slow to answer, the patch does beat stock: see docs/figures.md.
  - >-
    With 32 clients, synchronous checkpoints could not keep their schedule. The longest took 15 s, or 12 s with combined
    writes, against 2 s. A trial saw two or three of them against stock's 14 to 21, so some of their throughput may come
    from checkpointing less often.
  - >-
    The price in bulk work reproduced. Page by page, COPY took 3.9 times stock's time, the UPDATE 2.7 times and the
    CHECKPOINT 24 times. Combining up to 1,024 adjacent pages won back far more than was published: no difference is
    shown for COPY and UPDATE, and the CHECKPOINT takes 1.3 times as long.
  - >-
    The published stalls of 6 to 9 s came from 2 GB of buffers. Checkpoints here follow every 32 MB of WAL or so, and
    an emulated disk has no seeks and no controller's cache, so it cannot show stalls of that size. The bulk jobs ran
    on a virtual disk, with 300,000 rows for the published five million: compare their ratios, not their seconds.
metrics: [tenth_worst_ms, tps, checkpoint_max_s]
published:
  - {where: {variant: unflushed, clients: 1}, metric: max_ms, figure: "6,314 ms"}
  - {where: {variant: sync, clients: 1}, metric: max_ms, figure: 350 ms}
  - {where: {variant: unflushed, clients: 1}, metric: tenth_worst_ms, figure: 427 ms}
  - {where: {variant: sync, clients: 1}, metric: tenth_worst_ms, figure: 91 ms}
  - {where: {variant: unflushed, clients: 1}, metric: tps, figure: 318 tps}
  - {where: {variant: sync, clients: 1}, metric: tps, figure: 427 tps}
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
