---
name: tail-latency-small
description: As tail-latency.yml, on a fifth of the data, where a checkpoint's pages lie closer together.
workload: {script: simple-update, scale: 20, clients: 8, rate: 60, warmup: 25s, duration: 65s, cache: hot}
settings: {shared_buffers: 1GB, checkpoint_timeout: 30s}
storage: {device: emulated, profile: hdd, backing: memory}
variants:
  stock: {engine: stock}
  stock-128kB: {engine: stock, settings.checkpoint_flush_after: 128kB}
  stock-512kB: {engine: stock, settings.checkpoint_flush_after: 512kB}
  steady: {settings.checkpoint_write_method: steady}
objective: p99_ms
