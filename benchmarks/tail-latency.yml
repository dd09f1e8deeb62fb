---
name: tail-latency
description: >-
  Response times at a fixed rate through two checkpoints on a hard disk, at the default completion target. Stock runs
  with its default checkpoint_flush_after of 256kB, and with the two others that did best in flush-after.yml.
workload: {script: simple-update, scale: 100, clients: 8, rate: 60, warmup: 25s, duration: 65s, cache: hot}
settings: {shared_buffers: 2GB, checkpoint_timeout: 30s}
storage: {device: emulated, profile: hdd, backing: memory}
variants:
  stock: {engine: stock}
  stock-512kB: {engine: stock, settings.checkpoint_flush_after: 512kB}
  stock-1MB: {engine: stock, settings.checkpoint_flush_after: 1MB}
  steady: {settings.checkpoint_write_method: steady}
objective: p99_ms
