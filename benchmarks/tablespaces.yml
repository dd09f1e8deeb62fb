---
name: tablespaces
description: >-
  Can one synchronous writer keep two slow disks busy? A CHECKPOINT of accounts that are split between
  two tablespaces on two devices.
workload: {script: checkpoint, scale: 10, partitions: 2}
settings: {shared_buffers: 1GB}
storage: {device: emulated, tablespaces: [emulated], wal_device: directory, backing: memory}
variants:
  stock: {engine: stock}
  sync-combined:
    settings: {checkpoint_write_method: sync, checkpoint_write_combine_limit: 1024}
  sync-batched:
    settings:
      checkpoint_write_method: sync
      checkpoint_write_combine_limit: 1024
      checkpoint_immediate_batch_limit: 4096
repeats: 2
objective: elapsed_s
