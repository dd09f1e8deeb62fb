"""Measures what taking turns is worth, on real runs. It needs an otherwise idle machine, and about an hour."""

import bisect
import contextlib
import gzip
import itertools
import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

from scipy import stats

from lab import Lab

ROOM_FOR_WAL = {"max_wal_size": "96MB", "min_wal_size": "96MB"}
# Nothing here has a GIN index, so these two servers are the same.
SIZE = "gin_fuzzy_search_limit"
IDENTICAL = {f"settings.{SIZE}": [1000, 1001]}
SIZED = {"sql": f"SELECT count(*) FROM generate_series(1, current_setting('{SIZE}')::int)"}
HOG = """
import random, time
while True:
    until = time.monotonic() + random.uniform(0.2, 3)
    while time.monotonic() < until:
        pass
    time.sleep(random.uniform(0.2, 3))
"""


@contextlib.contextmanager
def bursty_hog():
    with subprocess.Popen([sys.executable, "-c", HOG]) as hog:
        try:
            yield
        finally:
            hog.kill()


def run(lab, workload, vary, **keys):
    """Gives the document, and the seconds that the whole command took."""
    began = time.monotonic()
    document = lab.json("run", lab.matrix(workload=workload, vary=vary, lab_settings=ROOM_FOR_WAL, **keys))
    return document, time.monotonic() - began


def width_pct(advice):
    low, high = advice["comparison"][1]["interval_pct"]
    return 100 * math.log((100 + high) / (100 + low)) / 2


def identical(lab):
    """Each number of clients is a comparison. Runs with and without turns alternate, and have the same load."""
    for place, beside in (("alone", contextlib.nullcontext), ("beside a bursty hog", bursty_hog)):
        found, seconds, disturbed = ({True: [], False: []} for _ in range(3))
        for seed, script in enumerate(("tpcb-like", "select-only"), 1):
            for paired, clients in ((True, [2, 3, 4, 5, 6]), (False, [2, 4, 6]), (True, [2, 3, 4, 5, 6])):
                workload, vary = {"script": script, "scale": 2, "duration": "2s"}, {"workload.clients": clients}
                with beside():
                    document, took = run(lab, workload, IDENTICAL | vary, paired=paired, repeats=5, seed=seed)
                found[paired] += document["recommendations"]
                seconds[paired].append(took / len(clients))
                disturbed[paired] += ["disturbed" in trial["warning_codes"] for trial in document["trials"]]
        for paired, advice in found.items():
            widths = sorted(map(width_pct, advice))
            yield (
                f"{place}, {'in turns' if paired else 'one after another'}: "
                f"{sum(each['verdict'] == 'change' for each in advice)} of {len(advice)} are `change`; "
                f"the median interval is ±{statistics.median(widths):.1f}% ({widths[0]:.1f} to {widths[-1]:.1f}); "
                f"{statistics.fmean(seconds[paired]):.0f} s each; {statistics.fmean(disturbed[paired]):.0%} `disturbed`"
            )
        narrow, wide = (statistics.median(map(width_pct, found[paired])) for paired in (True, False))
        yield f"{place}: turns give intervals {wide / narrow:.1f} times narrower"


def planted(lab):
    """One server's transactions count 5% more rows."""
    workload = {"script": SIZED, "scale": 1, "clients": 2, "protocol": "prepared", "duration": "5s"}
    for seed in range(1, 11):
        vary = {f"settings.{SIZE}": [21_000, 20_000]}
        document, took = run(lab, workload, vary, paired=True, repeats="auto", budget="160s", seed=seed)
        (advice,) = document["recommendations"]
        row = advice["comparison"][1]
        yield f"planted: {advice['verdict']} in {took:.0f} s, {len(row['values'])} repeats, {row['gain_pct']:+.1f}%"


def background(lab):
    """Sets a server's rate in the turns that follow a heavy writer's against that in its other turns."""
    sql = f"""UPDATE pgbench_accounts SET bid = 1 WHERE aid BETWEEN 2 AND current_setting('{SIZE}')::int;
        UPDATE pgbench_branches SET bbalance = 0"""
    variants = {"light": {f"settings.{SIZE}": 1}, "twin": {f"settings.{SIZE}": 1, "settings.geqo": "off"}}
    variants["heavy"] = {f"settings.{SIZE}": 300, "settings.shared_buffers": "1MB"}
    workload = {"script": {"sql": sql}, "scale": 1, "duration": "8s", "keep_log": True}
    document, _ = run(lab, workload, {}, variants=variants, paired=True, repeats=8)
    costs = []
    for repeat in range(1, 9):
        bundles = {t["factors"]["variant"]: Path(t["bundle"]) for t in document["trials"] if t["repeat"] == repeat}
        costs.append(statistics.fmean(after_heavy(bundles, name) for name in ("light", "twin")))
    margin = stats.t.ppf(0.975, len(costs) - 1) * stats.sem(costs)
    yield f"after a heavy writer's turn, the rate is {statistics.fmean(costs):+.1%} (±{margin:.1%})"
    twin = document["recommendations"][0]["comparison"][1]
    yield f"beside it, two equal servers differ by {twin['gain_pct']:+.1f}% ({twin['interval_in_words']})"


def after_heavy(bundles, own):
    """Two turns in a row are one span, so only the first 50 ms of each count."""
    turns = sorted(
        (start, name)
        for name in bundles
        for start, _ in json.loads((bundles[name] / "turns.json").read_text())["spans"]
    )
    logs = bundles[own].glob("transactions.*.gz")
    rows = [line.split() for log in logs for line in gzip.decompress(log.read_bytes()).splitlines()]
    ends = sorted(int(row[4]) + int(row[5]) / 1e6 for row in rows)
    counts = {True: [], False: []}
    for (_, before), (start, name) in itertools.pairwise(turns[6:]):
        if name == own:
            counts[before == "heavy"].append(bisect.bisect(ends, start + 0.045) - bisect.bisect(ends, start))
    return statistics.fmean(counts[True]) / statistics.fmean(counts[False]) - 1


if __name__ == "__main__":
    for benchmark in (identical, planted, background):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with contextlib.closing(Lab(in_process=False)) as made:
                for line in benchmark(made):
                    print(line, flush=True)
