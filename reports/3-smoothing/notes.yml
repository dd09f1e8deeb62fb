---
title: A smoother checkpoint schedule
question: >-
  Just after a checkpoint starts, full-page images swell the WAL, so the checkpointer thinks it is late and writes in a
  burst. Does a relaxed schedule, with pauses after slow fsyncs, steady DBT-2? On PostgreSQL 9.2.4 it gave 4% more
  throughput and New Order responses about a fifth better.
findings:
  - >-
    It did not reproduce on an emulated hard disk. No difference is shown in throughput, in any New Order statistic or
    in the length of checkpoints. Each trial saw two whole checkpoints of about 26 s, and no autovacuum.
  - >-
    Twelve of the fifteen trials lie between 4,500 and 4,600 NOTPM, with a 90th percentile of 33.9 to 34.8 ms. One trial
    of each variant had 41 to 42 ms, for a reason that we did not find, and those three make the intervals wide. Even so,
    smoothing with pauses does not gain the published fifth.
  - >-
    The waits say why. In every variant the clients spend about two thirds of their time on writing and flushing the
    WAL, and a fifth on each other's row locks. Each commit waits for the disk to turn, whatever the checkpointer's
    schedule is.
  - >-
    Smoothing works, but there is little burst to smooth. In a checkpoint's first two seconds the disk took 9.9 MB/s
    under stock, and 9.1 and 8.9 MB/s in the two smoothed variants. The WAL itself made up over 4 MB/s of that, which is
    about twice its usual rate, and no schedule can put that off.
  - >-
    The worst responses do meet the closing fsyncs. In each variant's median trial, the checkpointer was syncing for 46
    to 100% of the time around the worst response, and for 2 to 3% of the rest. But since 9.6 PostgreSQL hands its writes
    to the disk as it goes, so those fsyncs took 1.1 s of a cycle of 38 s, which is too little to move a 90th percentile.
    Pauses stretched them to 1.6 s, and left the longest single one at about 0.24 s.
  - >-
    The test has two warehouses, and a checkpoint writes 70 MB. A database whose checkpoints write gigabytes may have
    more of a burst. The matrix study-smoothing-full is for that, and has not been run.
metrics: [notpm, new_order_mean_ms, new_order_stddev_ms, new_order_max_ms, checkpoint_max_s]
published:
  - {where: {variant: smoothed-paused}, metric: notpm, figure: 4% more}
  - {where: {variant: smoothed-paused}, metric: new_order_p90_ms, figure: 20% better}
  - {where: {variant: smoothed-paused}, metric: new_order_mean_ms, figure: 18% better}
  - {where: {variant: smoothed-paused}, metric: new_order_stddev_ms, figure: 24% better}
  - {where: {variant: smoothed-paused}, metric: new_order_max_ms, figure: 27% better}
  - {where: {variant: smoothed-paused}, metric: checkpoint_max_s, figure: 10 to 20% longer}
