---
argument_specs:
  main:
    short_description: Runs one pgbench trial without a plan, after pgdyno_engine
    options:
      pgdyno_pgbench_experiment:
        description: The word that the engine was provided under. Imported bundles make an experiment of that
          name.
        type: str
      pgdyno_pgbench_engine:
        description: The name of an engine that pgdyno_engine provided.
        type: str
      pgdyno_pgbench_script:
        description: One of pgbench's built-in scripts.
        type: str
      pgdyno_pgbench_scale:
        description: pgbench's scale.
        type: int
      pgdyno_pgbench_clients:
        description: The number of connections.
        type: int
      pgdyno_pgbench_warmup:
        description: The seconds of load before the measurement.
        type: int
      pgdyno_pgbench_duration:
        description: The seconds that are measured.
        type: int
      pgdyno_pgbench_settings:
        description: PostgreSQL's settings.
        type: dict
      pgdyno_pgbench_device:
        description: directory, loop, or the name of a scratch device.
        type: str
      pgdyno_pgbench_filesystem:
        description: ext3, ext4, xfs or btrfs, made anew for the trial unless it runs in a directory.
        type: str
      pgdyno_pgbench_write_cache:
        description: on, off or unchanged, in quotes, for a scratch device. It is put back after the trial.
        type: str
      pgdyno_pgbench_repeat:
        description: A trial that has run is not run again, so give each repeat its number.
        type: int
      pgdyno_pgbench_bundles:
        description: The directory on the controller that gets the bundle.
        type: str
