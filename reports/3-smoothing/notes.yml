---
title: A smoother checkpoint schedule
question: >-
  Just after a checkpoint starts, full-page images swell the WAL, so the checkpointer thinks it is late and writes in a
  burst. Does a relaxed schedule, with pauses after slow fsyncs, steady DBT-2? On PostgreSQL 9.2.4 it gave 4% more
  throughput and New Order responses about a fifth better.
findings:
  - >-
    It did not reproduce on an emulated hard disk. No difference is shown in throughput, in any New Order statistic or
    in the length of checkpoints. Each trial saw two whole checkpoints of about 25 s, and no autovacuum.
  - >-
    The intervals are wide because the hypervisor took 16 to 30% of the CPUs during four trials of the last two repeats.
    In the first three repeats, all nine trials lie between 4,550 and 4,600 NOTPM, with a 90th percentile of 33.8 to
    35.1 ms. That leaves no room for a gain of 4% or of a fifth. The next two findings average those nine.
  - >-
    Smoothing works, but there is little burst to smooth. In a checkpoint's first two seconds the disk took 9.9 MB/s
    under stock, and 9.1 and 8.4 MB/s in the two smoothed variants. In the next five seconds it took 6.9 against 7.1
    MB/s, so the writes were only moved. The WAL itself made up 4 MB/s of that first burst, which is twice its usual
    rate, and no schedule can put that off.
  - >-
    The pauses work too, on too small a part of the time. Since 9.6 PostgreSQL hands its writes to the disk as it goes,
    so the closing fsyncs took 1.1 s of a cycle of about 37 s, and the longest took 0.27 s. With pauses they took 1.6 s,
    and throughput during them was 119 tps against 96. That is about one transaction in fifty, which cannot move a 90th
    percentile. Only the worst response may gain, and that is not shown.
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
