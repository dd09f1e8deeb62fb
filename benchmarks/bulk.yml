---
name: bulk
description: The price of making every checkpoint write synchronous, in three bulk jobs of a million rows.
workload: {scale: 10}
settings: {shared_buffers: 1GB}
variants:
  stock: {engine: stock}
  sync-combined:
    settings: {checkpoint_write_method: sync, checkpoint_write_combine_limit: 1024}
vary:
  workload.script: [checkpoint, copy, update-all]
repeats: 3
objective: elapsed_s
