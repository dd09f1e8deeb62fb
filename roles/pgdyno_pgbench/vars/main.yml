---
# Everything that can differ is a factor, so that imported bundles are pooled only if they are alike.
pgdyno_pgbench_own_factors:
  engine: "{{ pgdyno_pgbench_engine }}"
  workload.script: "{{ pgdyno_pgbench_script }}"
  workload.scale: "{{ pgdyno_pgbench_scale | int }}"
  workload.clients: "{{ pgdyno_pgbench_clients | int }}"
  workload.warmup: "{{ pgdyno_pgbench_warmup | int }}"
  workload.duration: "{{ pgdyno_pgbench_duration | int }}"
  storage.device: "{{ pgdyno_pgbench_device }}"
  storage.filesystem: "{{ 'unchanged' if pgdyno_pgbench_device == 'directory' else pgdyno_pgbench_filesystem }}"
  storage.write_cache: "{{ pgdyno_pgbench_write_cache }}"
pgdyno_pgbench_names: "{{ pgdyno_pgbench_settings | map('lower') | list }}"
pgdyno_pgbench_values: "{{ pgdyno_pgbench_settings.values() | map('string') | list }}"
pgdyno_pgbench_factors: >-
  {{ pgdyno_pgbench_own_factors
     | combine(dict(pgdyno_pgbench_names | map('regex_replace', '^', 'settings.') | zip(pgdyno_pgbench_values))) }}
pgdyno_pgbench_combination: "{{ (pgdyno_pgbench_factors | to_json(sort_keys=true) | hash('sha256'))[:7] }}"
pgdyno_pgbench_seconds: "{{ pgdyno_pgbench_warmup | int + pgdyno_pgbench_duration | int }}"
pgdyno_pgbench_dataset:
  key: "{{ pgdyno_pgbench_engine }}-{{ pgdyno_pgbench_scale }}"
  tool: pgbench
  scale: "{{ pgdyno_pgbench_scale | int }}"
  partitions: 0
  setup: ""
  engine: "{{ pgdyno_pgbench_engine }}"
  tablespaces: 0
pgdyno_pgbench_spec:
  experiment: {uid: "{{ pgdyno_pgbench_experiment }}", name: "{{ pgdyno_pgbench_experiment }}", goal: {}}
  key: "{{ pgdyno_pgbench_combination }}_{{ pgdyno_pgbench_repeat }}"
  combination: "{{ pgdyno_pgbench_combination | int(base=16) }}"
  repeat: "{{ pgdyno_pgbench_repeat | int }}"
  block: "{{ pgdyno_pgbench_repeat | int }}"
  seed: "{{ pgdyno_pgbench_repeat | int }}"
  factors: "{{ pgdyno_pgbench_factors }}"
  engine: "{{ pgdyno_pgbench_engine }}"
  client_engine: "{{ pgdyno_pgbench_engine }}"
  dataset: "{{ pgdyno_pgbench_dataset.key }}"
  settings: "{{ dict(pgdyno_pgbench_names | zip(pgdyno_pgbench_values)) }}"
  kernel: {}
  crash: null
  expected_s: "{{ pgdyno_pgbench_seconds }}"
  deadline_s: "{{ 1.5 * pgdyno_pgbench_seconds + 120 }}"
  storage:
    tablespaces: 0
    stand_in: "{{ 'loop device' if pgdyno_pgbench_device == 'loop' else none }}"
    volumes:
      data:
        device: "{{ pgdyno_pgbench_device }}"
        filesystem: "{{ pgdyno_pgbench_filesystem }}"
        write_cache: "{{ pgdyno_pgbench_write_cache }}"
        mount_options: []
        size: null
        sector_size: 512
  workload:
    tool: pgbench
    scripts: [{builtin: "{{ pgdyno_pgbench_script }}", weight: 1}]
    scale: "{{ pgdyno_pgbench_scale | int }}"
    clients: "{{ pgdyno_pgbench_clients | int }}"
    warmup_s: "{{ pgdyno_pgbench_warmup | int }}"
    duration_s: "{{ pgdyno_pgbench_duration | int }}"
    partitions: 0
    protocol: simple
    cache: warm
    setup: ""
    prepare: ""
    keep_log: false
    threads: null
    transactions: null
    rate: null
    latency_limit_ms: null
    max_tries: null
