---
name: evictions
description: >-
  Response times on a hard disk when the data is four times shared_buffers. Each transaction also reads 5,000 accounts,
  so changed pages are evicted long before a checkpoint could write them. stock-flushing is stock with small batches for
  every process that writes.
workload:
  script:
    sql: |
      \set aid random(1, 100000 * :scale)
      \set first random(1, 100000 * :scale - 5000)
      BEGIN;
      SELECT sum(abalance) FROM pgbench_accounts WHERE aid BETWEEN :first AND :first + 4999;
      UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;
      END;
  scale: 20
  clients: 8
  rate: 30
  warmup: 25s
  duration: 65s
  cache: hot
settings: {shared_buffers: 75MB, checkpoint_timeout: 30s}
storage: {device: emulated, profile: hdd, backing: memory}
kernel: {vm.dirty_expire_centisecs: 3000}  # Linux's default, which some hosts raise.
variants:
  stock: {engine: stock}
  stock-flushing:
    engine: stock
    settings: {checkpoint_flush_after: 64kB, bgwriter_flush_after: 64kB, backend_flush_after: 64kB}
  steady: {settings.checkpoint_write_method: steady}
objective: p99_ms
