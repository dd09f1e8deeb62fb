"""The commit path at full load, on each disk profile. It needs root and an idle machine.

`PARTS` picks among grid, pace, change, growth and ceilings. `PROFILES` and `CLIENTS` narrow the grid.
"""

import contextlib
import functools
import itertools
import math
import os
import random
import re
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench_disks import devices
from bench_shutdown import builds
from scipy import stats

from engine_account import hand_over, make_folder, spawn
from engine_cluster import QUIET, Cluster
from engine_disk import formatted
from lab import Lab
from pgdyno_agent.trial.reset import following_segments

REPEATS, SECONDS, WARMING_S = 5, 3, 1
PROFILES = os.environ.get("PROFILES", "hdd cloud ssd").split()
CLIENTS = list(map(int, os.environ.get("CLIENTS", "1 4 16 64").split()))
DELAYS = {"hdd": (1000, 3000, 5000), "cloud": (100, 300, 1000), "ssd": (100, 300, 1000)}
# No checkpoint comes, and the WAL's segments are there, so only the commits' own flushes reach the disk.
SETTINGS = QUIET | {"shared_buffers": "512MB", "max_wal_size": "4GB", "min_wal_size": "4GB", "checkpoint_timeout": "1h"}
SETTINGS |= {"full_page_writes": "off"}
ADAPTIVE = {"adaptive_commit_delay": "on"}


class Bench:
    """Both engines share one cluster, and only one is up at a time."""

    def __init__(self, clusters):
        self.clusters, self.stock = clusters, clusters["stock"]

    def fill(self):
        self.stock.initialise("--no-sync")
        self.stock.start(SETTINGS | {"fsync": "off"})
        self.stock.tool("pgbench", "--initialize", "--quiet")
        self.stock.sql("SELECT pg_logical_emit_message(false, '', repeat('x', 1 << 24)) FROM generate_series(1, 12)")
        self.stock.stop()
        os.sync()

    @contextlib.contextmanager
    def serving(self, settings):
        is_patched = settings.keys() & {"adaptive_commit_delay", "wal_preallocate"}
        (cluster := self.clusters["patched" if is_patched else "stock"]).start(SETTINGS | settings)
        yield cluster
        cluster.sql(
            "ALTER SYSTEM SET fsync = off; SELECT pg_reload_conf(); TRUNCATE pgbench_history; VACUUM pgbench_accounts"
        )
        cluster.stop()
        os.sync()

    def load(self, cluster, clients, seconds, *options):
        command = [
            self.stock.build.program("pgbench"),
            "-n",
            "-Mprepared",
            "-N",
            f"-c{clients}",
            f"-T{seconds}",
            *options,
        ]
        return spawn(command, env=cluster.env, cwd=cluster.home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def latencies(self, settings, clients, seconds=SECONDS, *options):
        """Of the transactions that ended after the warm-up, in ms."""
        with self.serving(settings) as cluster:
            assert self.load(cluster, clients, WARMING_S + seconds, "--log", *options).wait() == 0
        rows = [line.split() for file in cluster.home.glob("pgbench_log.*") for line in file.read_text().splitlines()]
        for file in cluster.home.glob("pgbench_log.*"):
            file.unlink()
        ends = [int(row[4]) + int(row[5]) / 1e6 for row in rows]
        start = max(ends) - seconds
        return sorted(int(row[2]) / 1000 for row, end in zip(rows, ends, strict=True) if end > start)

    def tps(self, settings, clients, seconds=SECONDS):
        return len(self.latencies(settings, clients, seconds)) / seconds


def interleaved(sides, measure):
    found = {side: [] for side in sides}
    for _ in range(REPEATS):
        for side in random.sample(list(sides), len(sides)):
            found[side].append(measure(sides[side]))
    return found


def ratio(own, other):
    logs = [math.log(one / another) for one, another in zip(own, other, strict=True)]
    low, high = map(math.exp, stats.ttest_1samp(logs, 0).confidence_interval())
    return f"{math.exp(statistics.fmean(logs)):.2f} ({low:.2f} to {high:.2f})"


def mean(values):
    return f"{statistics.geometric_mean(values):,.4g}"


def grid(bench, profile):
    """One short run of each picks the best delay, and fresh runs then measure it. A lone client never waits."""
    for clients in CLIENTS:
        delays = [{"commit_delay": each, "commit_siblings": 1} for each in DELAYS[profile] if clients > 1]
        best = max(delays, key=lambda settings: bench.tps(settings, clients, 2), default=None)
        sides = {"default": {}, "adaptive": ADAPTIVE} | ({"delayed": best} if best else {})
        tps = interleaved(sides, lambda settings: bench.tps(settings, clients))  # noqa: B023
        rival = max(sides.keys() - {"adaptive"}, key=lambda side: statistics.fmean(tps[side]))
        yield (
            f"{clients} clients: default {mean(tps['default'])} tps, best {mean(tps[rival])} "
            f"at {sides[rival].get('commit_delay', 0)}, adaptive {mean(tps['adaptive'])}: "
            f"{ratio(tps['adaptive'], tps['default'])} of the default, {ratio(tps['adaptive'], tps[rival])} of the best"
        )


def pace(bench, profile):
    rate = {"hdd": 30, "cloud": 150, "ssd": 100}[profile]
    found = interleaved(
        {"stock": {}, "adaptive": ADAPTIVE}, lambda each: bench.latencies(each, 8, 6, f"-R{rate}", "--random-seed=1")
    )
    for name, share in (("median", 0.5), ("p99", 0.99)):
        stock, own = ([run[int(share * len(run))] for run in runs] for runs in found.values())
        yield f"at {rate} tps the {name} is {mean(own)} ms against {mean(stock)}: {ratio(own, stock)}"


def change(bench, profile):
    """The commits of each half second, as the clients go from 1 to 16, to 4 and to 1."""
    with bench.serving(ADAPTIVE) as cluster:
        counts, loads, began = [], [bench.load(cluster, 1, 12)], time.monotonic()
        for tick in range(24):
            loads += [bench.load(cluster, 3, 6), bench.load(cluster, 12, 3)] if tick == 6 else []
            time.sleep(max(0, began + tick / 2 - time.monotonic()))
            counts.append(int(re.sub(":.*", "", cluster.sql("SELECT pg_current_snapshot()"))))
        assert not any(each.wait() for each in loads)
    yield f"tps in each half second: {[2 * (after - before) for before, after in itertools.pairwise(counts)]}"


def growth(bench, profile):
    """Large records make the WAL grow by 6 MB a second. `ready` is the ceiling, where its segments are there
    already.
    """
    rate, grows = {"hdd": 40, "cloud": 100, "ssd": 100}[profile], {"wal_recycle": "off"}
    script = bench.stock.home / "grow.sql"
    script.write_text(f"SELECT pg_logical_emit_message(true, '', repeat('x', {(6 << 20) // rate}))")

    def worst(settings):
        made = sorted((bench.stock.data / "pg_wal").glob("0*"))
        newest = re.search(r"REDO WAL file: +(\w+)", bench.stock.tool("pg_controldata"))[1]
        for file in (each for each in made if each.name > newest):
            file.unlink()
        if not settings:
            for name in following_segments(newest, 1 << 24, 8):
                hand_over(Path(shutil.copyfile(made[0].with_name(newest), made[0].with_name(name))))
        os.sync()
        return bench.latencies(settings, 4, 8, f"-R{rate}", f"-f{script}@1000")[-1]

    found = interleaved({"stock": grows, "ready": {}, "ahead": grows | {"wal_preallocate": "on"}}, worst)
    yield (
        f"the worst response while the WAL grows: stock {mean(found['stock'])} ms, which is "
        f"{ratio(found['stock'], found['ready'])} of the ceiling and {ratio(found['stock'], found['ahead'])} of "
        f"wal_preallocate's {mean(found['ahead'])} ms"
    )


def ceilings(bench, profile):
    """Servers that share a disk and the clients have flushes that overlap, and no lock in common."""
    if profile != "cloud":
        return
    homes = [make_folder(bench.stock.home / f"copy-{number}") for number in range(4)]
    copies = [Cluster(bench.stock.build, home, bench.stock.data.with_name(home.name)) for home in homes]
    for each in copies:
        subprocess.run(["cp", "-a", bench.stock.data, each.data], check=True)
    os.sync()

    def tps(side, clients):
        if isinstance(side, dict):
            return bench.tps(side, clients)
        with ThreadPoolExecutor(side) as pool:
            servers = [Bench({"stock": each}) for each in copies[:side]]
            return sum(pool.map(lambda each: each.tps({}, clients // side), servers))

    for clients in (4, 16):
        found = interleaved({"default": {}, "adaptive": ADAPTIVE, 2: 2, 4: 4}, functools.partial(tps, clients=clients))
        for count in (2, 4):
            against = (f"{ratio(found[count], found[side])} of {side}" for side in ("default", "adaptive"))
            yield f"{clients} clients on {count} servers: {mean(found[count])} tps is {' and '.join(against)}"


if __name__ == "__main__":
    parts = [globals()[name] for name in os.environ.get("PARTS", "grid pace change growth ceilings").split()]
    with contextlib.closing(Lab().without_ansible()) as lab:
        engines = builds(lab)
        for name in PROFILES:
            folder = make_folder(lab.folder / name)
            with devices(name, 1) as (node,), formatted(node, folder / "disk") as disk, contextlib.ExitStack() as stack:
                both = {side: Cluster(engines[side], folder, disk.root / "data") for side in engines}
                for each in both.values():
                    stack.callback(each.close)
                (made := Bench(both)).fill()
                for line in (line for part in parts for line in part(made, name)):
                    print(f"{name}, {line}", flush=True)
