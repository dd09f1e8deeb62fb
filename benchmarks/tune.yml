---
name: tune
description: >-
  For `pgdyno tune`: the steadiest response times on a slow disk, within a limit on recovery time. Every
  configuration gets the same checkpoint interval, pgtune's too, which at its own would not keep the limit.
workload: {script: simple-update, scale: 20, clients: 8, rate: 250, warmup: 5s, duration: 88s, cache: hot}
settings: {checkpoint_timeout: 30s}
storage: {device: emulated, write_latency: 1ms, bandwidth: 50MB, backing: memory}
objective: p99_ms
crash_test: true
limits: {recovery_s: 60}
tune: {trials: 9}
