"""What the tuner gains on suites of queries, and that it leaves alone what needs nothing. It needs an idle machine.

`PARTS` picks among tpch, tpcds and harmless. `RIVAL` names a file of another adviser's indexes for TPC-H. With `KEEP`,
the home is copied there, for a report.
"""

import os
import shutil

from lab import Lab
from pgdyno.store.store import Store

FOREIGN_KEYS = {
    "tpch": """
        CREATE INDEX ON nation (n_regionkey); CREATE INDEX ON supplier (s_nationkey);
        CREATE INDEX ON customer (c_nationkey); CREATE INDEX ON partsupp (ps_suppkey);
        CREATE INDEX ON orders (o_custkey); CREATE INDEX ON lineitem (l_partkey, l_suppkey);
        CREATE INDEX ON lineitem (l_suppkey);""",
    # Its foreign keys are the columns that end in _sk, and the first of a primary key has its index.
    "tpcds": r"""
        SELECT format('CREATE INDEX ON %s (%I)', attrelid::regclass, attname) FROM pg_attribute
        JOIN pg_index ON indrelid = attrelid AND indisprimary WHERE attname LIKE '%\_sk' AND attnum <> indkey[0] \gexec
        """,
}
SUITES = {"tpch": {"scale": 0.1, "timeout": "3s"}, "tpcds": {"scale": 0.05, "timeout": "1s"}}
LOOKUPS = """\\set aid random(1, 200000)
SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
SELECT sum(abalance) FROM pgbench_accounts JOIN pgbench_branches USING (bid) WHERE aid BETWEEN :aid AND :aid + 50;"""
WRITES = """\\set aid random(1, 200000)
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;
INSERT INTO pgbench_history SELECT n, 1, :aid + n, n, now() FROM generate_series(1, 20) n;"""
RARE_READ = (
    "SELECT FROM pgbench_accounts WHERE abalance > 0 LIMIT 1; SELECT FROM pgbench_history WHERE aid > 1000 LIMIT 5"
)
HARMLESS = {"well indexed": [{"sql": LOOKUPS}], "mostly writes": [{"sql": WRITES, "weight": 50}, {"sql": RARE_READ}]}
RUNS = 10


def times(gain_pct):
    return f"{100 / (100 - gain_pct):.2f}x"


def said(row):
    return f"{times(row['gain_pct'])} ({' to '.join(map(times, row['interval_pct']))})"


def matrix(lab, suite, **keys):
    return lab.matrix(engine="stock", workload={"suite": suite, "duration": "1s", **SUITES[suite]}, repeats=5, **keys)


def suite(lab, name):
    found = lab.json(
        "tune", matrix(lab, name, name=name, tune={"space": "indexes, statistics, plans", "time": "15min"})
    )
    print(name, *found["tuning"]["remarks"], *(each["title"] for each in found["tuning"]["changes"]), sep="\n  ")
    for each in found["tuning"]["confirmed"]:
        print(f"  against {each['against']}: {said(each)}", *each["reasons"])
    against_rivals(lab, name, found["id"])


def against_rivals(lab, name, search):
    with Store(lab.home) as store:
        specs = {each.factors["variant"]: store.trials.spec(each.id) for each in store.trials.of(search)}
    ruled, tuned = {"settings": specs["pgtune"]["settings"]}, specs["tuned"]
    variants = {
        "tuned": {"settings": tuned["settings"], "schema.sql": tuned["schema"]["sql"], "per_query": tuned["per_query"]},
        "pgtune and foreign keys": ruled | {"schema.sql": FOREIGN_KEYS[name]},
    }
    if name == "tpch" and os.environ.get("RIVAL"):
        variants["pgtune and the rival's indexes"] = ruled | {"schema.file": os.environ["RIVAL"]}
    lab.run("run", matrix(lab, name, name=f"{name}-rivals", variants=variants))
    for rival in list(variants)[1:]:
        (advice,) = lab.json("recommend", f"{name}-rivals", "--baseline", f"variant={rival}")["recommendations"]
        (row,) = (each for each in advice["comparison"] if each["choices"] == {"variant": "tuned"})
        print(f"  against {rival}: {said(row)}")


def harmless(lab, _):
    for title, scripts in HARMLESS.items():
        workload = {"script": scripts, "scale": 2, "clients": 2, "duration": "1s"}
        keys = {"engine": "stock", "lab_settings": {"max_wal_size": "160MB"}, "repeats": 2}
        keys["tune"] = {"space": "indexes, statistics, plans"}
        runs = [lab.json("tune", lab.matrix(name=title, workload=workload, seed=seed, **keys)) for seed in range(RUNS)]
        found = [each["title"] for run in runs for each in run["tuning"]["changes"]]
        advised = [
            run["recommendations"][0]["summary"] for run in runs if run["recommendations"][0]["verdict"] == "change"
        ]
        print(f"{title}: a change was advised in {len(advised)} runs of {RUNS}. The search found: {found}", *advised)


if __name__ == "__main__":
    made = Lab().without_ansible()
    try:
        for part in os.environ.get("PARTS", "tpch tpcds harmless").split():
            (suite if part in SUITES else harmless)(made, part)
    finally:
        if os.environ.get("KEEP"):
            shutil.copytree(made.home, os.environ["KEEP"])
        made.close()
