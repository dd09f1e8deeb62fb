---
title: A smoother checkpoint schedule
question: >-
  Just after a checkpoint starts, full-page images swell the WAL, so the checkpointer thinks it is late and writes in a
  burst. Does a relaxed schedule, with pauses after slow fsyncs, steady DBT-2? On PostgreSQL 9.2.4 it gave 4% more
  throughput and New Order responses about a fifth better.
findings:
  - >-
    It did not reproduce. No difference is shown in throughput, in any New Order statistic or in the length of
    checkpoints. The intervals rule out the published gain in the mean, and all but rule out that in the 90th
    percentile. They leave the others open.
  - >-
    The worst responses say nothing about checkpoints. In every trial they came 36 to 40 s in, when the WAL's rate
    doubled and throughput collapsed. That is most likely autovacuum's first visit.
  - >-
    This is a weak test of the idea. Checkpoints last 4 s and write about 30 MB, and an emulated disk has no seeks. No
    fsync here took over 0.3 s, so the pauses had little to relieve.
metrics: [notpm, new_order_mean_ms, new_order_stddev_ms, new_order_max_ms, checkpoint_max_s]
published:
  - {where: {variant: smoothed-paused}, metric: notpm, figure: 4% more}
  - {where: {variant: smoothed-paused}, metric: new_order_p90_ms, figure: 20% better}
  - {where: {variant: smoothed-paused}, metric: new_order_mean_ms, figure: 18% better}
  - {where: {variant: smoothed-paused}, metric: new_order_stddev_ms, figure: 24% better}
  - {where: {variant: smoothed-paused}, metric: new_order_max_ms, figure: 27% better}
  - {where: {variant: smoothed-paused}, metric: checkpoint_max_s, figure: 10 to 20% longer}
