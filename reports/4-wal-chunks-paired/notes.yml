---
title: Smaller WAL writes, in turns
question: >-
  A pgsql-hackers thread of early 2016 found that writing WAL in 4096-byte chunks gave 1 to 5% more throughput. Trials
  that run one after another are too noisy here to see that. Does it show when the two servers take turns?
findings:
  - >-
    No gain is shown. With 4 clients, throughput was 0.1% higher, and a gain above 1.7% is ruled out. With 1 client it
    was 0.6% higher, and a gain above 3.0% is ruled out. A loss of more than 1.8% is ruled out for both.
  - >-
    So the upper part of the published range is ruled out on this disk, and its lower end is not. pgdyno's own verdict
    stays inconclusive, because this matrix asks about gains as small as 1%.
  - >-
    The experiment ran its matrix's ten repeats, and was then extended by ten. Its intervals allow for that second look.
  - >-
    The WAL's loop device lies on a virtual disk that is not short of bandwidth. Where a device is, the same saving in
    bytes raises throughput a great deal, as the matrix wal-bandwidth shows.
metrics: [wal_device_write_bytes_per_txn]
published:
  - {where: {wal_write_chunk_size: 4096, clients: 1}, metric: tps, figure: 1 to 5% more}
  - {where: {wal_write_chunk_size: 4096, clients: 4}, metric: tps, figure: "1 to 5% more, at times 10 to 15%"}
