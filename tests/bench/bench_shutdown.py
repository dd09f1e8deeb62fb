"""Times CHECKPOINT and shutdown with scattered dirty pages, on each disk profile. It needs root and an idle machine."""

import contextlib
import json
import math
import random
import statistics
import sys
import time
from pathlib import Path

from bench_disks import devices
from scipy import stats

from engine_account import make_folder
from engine_build import Build
from engine_cluster import QUIET, Cluster
from engine_disk import formatted
from lab import Lab
from pgdyno_agent.storage.disk_models import PROFILES

REPEATS = 7
PAGES, DIRTY_EVERY = 24_000, 4
SETTINGS = QUIET | {"shared_buffers": "512MB"}
SIDES = {"stock": SETTINGS, "patched": SETTINGS | {"checkpoint_write_method": "steady"}}


def builds(lab):
    lab.run("run", lab.matrix(vary={"engine": list(SIDES)}))
    engines = [json.loads(file.read_text()) for file in lab.home.glob("experiments/1/bundles/*/*/engine.json")]
    return {engine["name"]: Build(Path(), Path(engine["bindir"]).parent) for engine in engines}


def seconds(cluster, settings, action):
    cluster.start(settings)
    cluster.sql(f"UPDATE t SET n = n + 1 WHERE i % {DIRTY_EVERY} = 0")
    began = time.monotonic()
    if action == "CHECKPOINT":
        cluster.sql("CHECKPOINT")
    else:
        cluster.stop()
    taken = time.monotonic() - began
    if cluster.is_running():
        cluster.stop()
    return taken


def compare(clusters, action):
    times = {side: [] for side in SIDES}
    for _ in range(REPEATS):
        for side in random.sample(list(SIDES), len(SIDES)):
            times[side].append(seconds(clusters[side], SIDES[side], action))
    ratios = [math.log(steady / stock) for stock, steady in zip(times["stock"], times["patched"], strict=True)]
    low, high = map(math.exp, stats.ttest_1samp(ratios, 0).confidence_interval())
    stock, steady = map(statistics.fmean, times.values())
    ratio = math.exp(statistics.fmean(ratios))
    return f"stock {stock:.2f} s, steady {steady:.2f} s: {ratio:.2f} ({low:.2f} to {high:.2f})"


def on_profile(profile, engines, folder):
    with devices(profile, 1) as (node,), formatted(node, folder / "disk") as disk, contextlib.ExitStack() as stack:
        clusters = {side: Cluster(engines[side], folder, disk.root / "data") for side in SIDES}
        for cluster in clusters.values():
            stack.callback(cluster.close)
        stock = clusters["stock"]
        stock.initialise("--no-sync")
        stock.start(SETTINGS)
        stock.sql(f"""
            CREATE TABLE t (i int, n int DEFAULT 0, pad char(900) DEFAULT '') WITH (fillfactor = 10);
            INSERT INTO t SELECT generate_series(1, {PAGES});
            VACUUM FREEZE""")
        stock.stop()
        for action in ("CHECKPOINT", "shutdown"):
            print(f"{profile}, {action}: {compare(clusters, action)} (target: at most 1.2)", flush=True)


if __name__ == "__main__":
    with contextlib.closing(Lab()) as made:
        built = builds(made)
        for name in sys.argv[1:] or PROFILES:
            on_profile(name, built, make_folder(made.folder / name))
