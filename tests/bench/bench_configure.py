"""Sets `configure` against pgtune's rules on three workloads. It needs an otherwise idle machine, and 15 minutes."""

import contextlib
import math
import os
import sys

from lab import Lab
from pgdyno.settings.spellings import meaning
from pgdyno.tuning.rules import pgtune
from pgdyno_agent.host.facts import memory

REPORT = """
\\set branch random(1, :scale - 2)
SELECT bid, count(DISTINCT aid % 1000), sum(abalance) FROM pgbench_accounts WHERE bid BETWEEN :branch AND :branch + 2
GROUP BY bid;"""
TOTALS = "SELECT bid, count(*), sum(abalance) FROM pgbench_accounts GROUP BY bid;"
WORKLOADS = {
    "writes": {"script": "simple-update", "scale": 20, "clients": 16},
    "reports": {"script": [{"sql": REPORT}, {"sql": TOTALS}], "scale": 5, "clients": 4},
    "lookups": {"script": "select-only", "scale": 20, "clients": 4},
}
# The same for every workload. pgtune has no rule for these on a small machine.
QUESTIONS = {"max_parallel_workers_per_gather": 0, "commit_delay": 200, "wal_sync_method": "open_datasync"}
# Both sides advise the same sizes of WAL, and making so many segments would take most of the time.
WAL = {"max_wal_size": "512MB", "min_wal_size": "512MB"}
USUAL = {"engine": "stock", "paired": True, "lab_settings": WAL}


def against_pgtune(lab, name):
    """The lab first measures a few settings under the workload. The comparison then has fresh trials."""
    workload = WORKLOADS[name] | {"warmup": "1s", "duration": "3s"}
    asked = {"defaults": {}} | {each: {"settings": {each: value}} for each, value in QUESTIONS.items()}
    roomy = {"shared_buffers": "512MB"}
    lab.run("run", lab.matrix(name=name, workload=workload, settings=roomy, variants=asked, repeats=6, **USUAL))
    cpus, total = len(os.sched_getaffinity(0)), memory()["MemTotal"]
    advised = lab.json("configure", "--cpus", cpus, "--memory", total, "--workload", name)["settings"]
    ours, theirs = {each["name"]: each["value"] for each in advised}, pgtune(total, math.inf, cpus)
    assert theirs.pop("huge_pages") == ours.pop("huge_pages", "try")  # The default, which only pgtune spells out.
    keys = {name: f"settings.{name}" for name in ours.keys() & theirs.keys()}
    shared = {name: ours[name] for name, key in keys.items() if meaning(key, ours[name]) == meaning(key, theirs[name])}
    assert all(shared.pop(each) for each in WAL)
    variants = {
        key: {"settings": {each: own[each] for each in own.keys() - shared.keys() - WAL.keys()}}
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
