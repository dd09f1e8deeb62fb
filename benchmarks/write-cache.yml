---
name: write-cache
description: >-
  Does the drive's write cache make commits faster, and do they survive a power cut? Made for the
  example lab: pgdyno run write-cache -i "$(pgdyno guest start)"
engine: system
workload: {script: simple-update, scale: 1, clients: 1, duration: 10s}
storage: {device: sata, filesystem: ext4}
vary:
  storage.write_cache: ["off", "on"]
  storage.mount_options: [barrier, nobarrier]
crash_test: true
repeats: 2
