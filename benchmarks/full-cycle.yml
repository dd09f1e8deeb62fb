---
name: full-cycle
description: >-
  Throughput on a hard disk through a whole checkpoint cycle that is long enough for most transactions to log no page
  image. no-images is the ceiling of anything that would replace those images, and is not safe.
workload: {script: tpcb-like, scale: 10, clients: 16, warmup: 110s, duration: 120s, cache: hot}
settings: {shared_buffers: 512MB, checkpoint_timeout: 2min, max_wal_size: 4GB}
storage: {device: emulated, profile: hdd, backing: memory}
variants:
  stock: {engine: stock}
  stock-delayed: {engine: stock, settings: {commit_delay: 3000, commit_siblings: 1}}
  no-images: {engine: stock, settings.full_page_writes: "off"}
  patched: {settings: {checkpoint_write_method: steady, adaptive_commit_delay: "on"}}
