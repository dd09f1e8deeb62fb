"""What the tuner gains on pgtune's rules with four times as much data as memory. It needs root and an idle machine.

`PARTS` picks among writes, reports and lookups. With `KEEP`, the home is copied there.
"""

import contextlib
import os
import shutil

from lab import Lab

MACHINE = {"machine": {"memory": "512MB"}, "storage": {"device": "emulated", "profile": "cloud", "backing": "memory"}}
REPORT = """\\set first random(1, 13000000)
SELECT bid, count(*), sum(abalance) FROM pgbench_accounts
WHERE aid = ANY (ARRAY(SELECT (:first + 15013 * n) % 13700000 FROM generate_series(1, 200) n)) GROUP BY bid;"""
# Each warm-up fills the memory, and that of the writes also gives the largest buffers time to start writing pages out.
WORKLOADS = {
    "lookups": {"script": "select-only", "clients": 16, "warmup": "25s"},
    "reports": {"script": [{"name": "report", "sql": REPORT}], "clients": 2, "warmup": "30s"},
    "writes": {"script": "simple-update", "clients": 16, "warmup": "45s"},
}
MORE_REPEATS = {"reports": 8}  # A trial holds only about 60 reports.


def tuned(lab, name):
    workload = WORKLOADS[name] | {"scale": 137, "duration": "10s"}
    search = {"trials": int(os.environ.get("TRIALS", "7")), "space": "read, write" if name == "writes" else "read"}
    keys = MACHINE | {"settings": {"max_connections": 20}, "repeats": 5}
    found = lab.json("tune", lab.matrix(name=name, engine="stock", workload=workload, tune=search, **keys))
    if name in MORE_REPEATS:
        found = lab.json("extend", name, "--repeats", MORE_REPEATS[name])
    print(name, *(f"{each['value']}: {each['settings']}" for each in found["tuning"]["trials"]), sep="\n  ")
    for each in found["tuning"]["confirmed"]:
        print(
            f"  against {each['against']}'s {each['rival_typical']:,.1f} tps: {each['in_words']} "
            f"({each['interval_in_words']})"
        )
    print(f"  {found['recommendations'][0]['summary']} {found['recommendations'][0]['changes']}", flush=True)


if __name__ == "__main__":
    with contextlib.closing(Lab().without_ansible()) as made:
        for part in os.environ.get("PARTS", " ".join(WORKLOADS)).split():
            tuned(made, part)
            if os.environ.get("KEEP"):
                shutil.copytree(made.home, os.environ["KEEP"], dirs_exist_ok=True)
            configured = made.json("configure", "--like", part)["settings"]
            print("  configure:", {each["name"]: each["value"] for each in configured if each["basis"] == "measured"})
