"""Runs the load, sampling every second, and marks the measured window."""

from __future__ import annotations

import itertools
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

from . import pgbench
from .files import Json
from .job import Job
from .sampler import Sampler

# A backend reports its statistics as it exits, just after its client has gone.
STATISTICS_DELAY_S = 0.05


def measure(job: Job, load: pgbench.Pgbench, workload: Json, sampler: Sampler, log: Path) -> Json:
    """A timed load warms up in the same run, so that new connections do not show in the worst latencies."""
    warmup_s = workload["warmup_s"]
    if workload["transactions"]:
        if warmup_s:
            job.run(load.command(warmup_s), log.with_name("warmup.log"))
            time.sleep(STATISTICS_DELAY_S)
            warmup_s = 0
        command = load.command(None, workload["transactions"], logged=True)
    else:
        command = load.command(warmup_s + workload["duration_s"], logged=True)

    sampler.take()
    launched = time.time()
    client = job.spawn(command, log)
    end = _sample_until_exit(client, sampler, launched)
    sampler.take()
    last_sample = len(sampler.samples) - 1
    time.sleep(STATISTICS_DELAY_S)
    sampler.take()
    job.end(client)

    first_sample = min(warmup_s, last_sample)
    start = sampler.samples[first_sample]["time"]
    if not warmup_s and (duration := pgbench.own_duration(log.read_text(errors="replace"))):
        start = end - duration
    return {
        "start": start,
        "end": end,
        # Without a warm-up every transaction counts, even one that ended within the error of `start`.
        "count_from": start if warmup_s else launched,
        "first_sample": first_sample,
        "last_sample": last_sample,
        "exit_status": client.returncode,
        "threads": load.threads,
    }


def _sample_until_exit(client: subprocess.Popen[Any], sampler: Sampler, launched: float) -> float:
    exit_times: list[float] = []

    def watch() -> None:
        client.wait()
        exit_times.append(time.time())

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    for second in itertools.count(1):
        watcher.join(max(0, launched + second - time.time()))
        if exit_times:
            break
        sampler.take(client.pid)
    return exit_times[0]
