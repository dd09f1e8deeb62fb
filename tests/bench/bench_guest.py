"""`machine.memory` beside a guest that really has that little. It needs root.

Both run the same lookups at the same rate, side by side. They are compared by what they read from the device,
since the speed of an emulated CPU says nothing.
"""

import contextlib
import json
import subprocess
from collections import defaultdict
from unittest import mock

from bench_commits import REPEATS, mean, ratio

from example_guest import FOLDER, ask
from lab import Lab
from pgdyno.guest import lifecycle, machine

MEMORY_MB, BUFFERS = 640, ["16MB", "128MB", "256MB"]
WORKLOAD = {"script": "select-only", "scale": 50, "clients": 4, "protocol": "prepared", "rate": 600, "cache": "hot"}
WORKLOAD |= {"warmup": "35s", "duration": "10s"}
SMALL = {"max_wal_size": "64MB", "min_wal_size": "32MB"}


def started(lab, *hosts, stderr=None, **keys):
    keys = {"vary": {"settings.shared_buffers": BUFFERS}, "settings": SMALL, "repeats": REPEATS} | keys
    return lab.start("run", lab.matrix(engine="system", workload=WORKLOAD, **keys), *hosts, "--json", stderr=stderr)


def left_to_the_server(guest, inventory):
    """In MB, beside the guest's kernel, the agent and pgbench. A limit that is never reached has it counted."""
    unreached = {"memory": f"{MEMORY_MB - 64}MB"}
    run = started(guest, "-i", inventory, stderr=subprocess.PIPE, machine=unreached, vary={}, repeats=1)
    next(line for line in run.stderr if "measuring" in line)
    used = int(ask("cat $(find /sys/fs/cgroup -name 'pgdyno-*')/memory.current"))
    run.communicate()
    return used >> 20


def kilobytes_read(run):
    """For each transaction, in each repeat of each size of shared_buffers."""
    found = defaultdict(list)
    for trial in json.loads(run.communicate()[0])["trials"]:
        read = trial["device_use"]["data"]["read_bytes"] / 1024 / trial["metrics"]["transactions"]
        found[trial["factors"]["settings.shared_buffers"]].append(read)
    return found


if __name__ == "__main__":
    with contextlib.closing(Lab()) as guest, contextlib.closing(Lab()) as host:
        try:
            with mock.patch.object(machine, "MEMORY_MB", MEMORY_MB):
                inventory = lifecycle.start(FOLDER)
            available = left_to_the_server(guest, inventory)
            print(f"A guest of {MEMORY_MB} MB leaves the server {available} MB", flush=True)
            runs = [
                started(host, machine={"memory": f"{available}MB"}, storage={"device": "loop"}),
                started(guest, "-i", inventory),
            ]
            limited, real = map(kilobytes_read, runs)
        finally:
            lifecycle.stop(FOLDER)
    for size in BUFFERS:
        own, guests = limited[size], real[size]
        print(f"{size}: {mean(own)} kB against the guest's {mean(guests)}: {ratio(own, guests)}")
