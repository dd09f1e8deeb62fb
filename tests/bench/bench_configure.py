"""Sets `configure` against pgtune's rules on three workloads. It needs an otherwise idle machine, and 20 minutes."""

import contextlib
import math
import os
import sys

from lab import Lab
from pgdyno.model.spellings import meaning
from pgdyno.tuning.rules import pgtune
from pgdyno_agent.host.facts import memory

REPORT = """
\\set branch random(1, :scale - 2)
SELECT bid, count(DISTINCT aid % 1000), sum(abalance) FROM pgbench_accounts WHERE bid BETWEEN :branch AND :branch + 2
GROUP BY bid;"""
TOTALS = "SELECT bid, count(*), sum(abalance) FROM pgbench_accounts GROUP BY bid;"
WORKLOADS = {
    "writes": ({"script": "tpcb-like", "scale": 20, "clients": 16}, ["write"]),
    "reports": ({"script": [{"sql": REPORT}, {"sql": TOTALS}], "scale": 5, "clients": 4}, ["memory", "planner"]),
    "lookups": ({"script": "select-only", "scale": 20, "clients": 4}, ["memory", "planner"]),
}
USUAL = {"engine": "stock", "paired": True}


def against_pgtune(lab, name):
    """The lab first tunes the workload. The comparison then has fresh trials."""
    workload, space = WORKLOADS[name]
    workload = workload | {"warmup": "1s", "duration": "4s"}
    lab.run("tune", lab.matrix(name=name, workload=workload, tune={"trials": 14, "space": space}, repeats=6, **USUAL))
    cpus, total = len(os.sched_getaffinity(0)), memory()["MemTotal"]
    advised = lab.json("configure", "--cpus", cpus, "--memory", total, "--workload", name)["settings"]
    ours, theirs = {each["name"]: each["value"] for each in advised}, pgtune(total, math.inf, cpus)
    keys = {name: f"settings.{name}" for name in ours.keys() & theirs.keys()}
    shared = {name: ours[name] for name, key in keys.items() if meaning(key, ours[name]) == meaning(key, theirs[name])}
    variants = {
        key: {"settings": {each: own[each] for each in own.keys() - shared.keys()}}
        for key, own in (("pgtune", theirs), ("configure", ours))
    }
    matrix = lab.matrix(
        name=f"{name}-proof", workload=workload, settings=shared, variants=variants, repeats=10, **USUAL
    )
    (advice,) = lab.json("run", matrix)["recommendations"]
    row, measured = (
        advice["comparison"][1],
        [f"{each['name']}={each['value']}" for each in advised if each["basis"] == "measured"],
    )
    return (
        f"{name}: {row['gain_pct']:+.1f}% ({row['interval_pct'][0]:+.1f} to {row['interval_pct'][1]:+.1f}), with "
        f"{measured} measured"
    )


if __name__ == "__main__":
    with contextlib.closing(Lab()) as made:
        for chosen in sys.argv[1:] or WORKLOADS:
            print(against_pgtune(made, chosen), flush=True)
