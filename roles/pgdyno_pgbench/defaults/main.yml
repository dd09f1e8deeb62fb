---
pgdyno_pgbench_experiment: standalone
pgdyno_pgbench_engine: patched
pgdyno_pgbench_script: tpcb-like
pgdyno_pgbench_scale: 10
pgdyno_pgbench_clients: 1
pgdyno_pgbench_warmup: 0
pgdyno_pgbench_duration: 60
pgdyno_pgbench_settings: {}
pgdyno_pgbench_device: directory
pgdyno_pgbench_filesystem: ext4
pgdyno_pgbench_write_cache: unchanged
pgdyno_pgbench_repeat: 1
pgdyno_pgbench_bundles: "{{ pgdyno_bundle_dir }}"
