"""A real search: it meets a server that will not start and a trial that is clearly bad, and is killed on the way."""

import pytest

import pgdyno
from lab import eventually
from pgdyno.store.store import Store

# commit_delay makes each commit wait. The server takes max_wal_senders alone, but not with this wal_level.
MATRIX = """
name: search
workload: {script: simple-update, scale: 1, clients: 1, duration: 3s}
settings: {commit_siblings: 0, wal_level: minimal}
accept_risks: [wal_level]
vary:
  settings.commit_delay: [20000, 0, 100000]
  settings.max_wal_senders: [0, 4]
tune: {trials: 6}
repeats: 2
"""


def test_the_gain_comes_from_fresh_trials_after_a_search_that_survives_anything(lab):
    run = lab.start("tune", lab.write("search.yml", MATRIX))
    eventually(lambda: (lab.home / "experiments/1/bundles/local/00002").exists(), 900)
    lab.kill_controller(run, 1)

    with lab.surroundings():
        found = pgdyno.Lab().resume("search") | pgdyno.Lab().recommend("search")
    search = {tuple(trial["settings"].items()): trial for trial in found["tuning"]["trials"]}
    assert len(search) == len(found["tuning"]["trials"]) == 6
    assert search[(("commit_delay", "100000"),)]["state"] == "dropped"
    assert "did not start" in search[(("max_wal_senders", "4"),)]["reasons"][0]

    confirmation = [trial for trial in found["trials"] if trial["stage"] != "search"]
    assert sorted((t["repeat"], t["factors"]["variant"]) for t in confirmation) == [
        (repeat, variant) for repeat in (1, 2) for variant in ("baseline", "pgtune", "tuned")
    ]
    (advice,) = found["recommendations"]
    (tuned,) = (row for row in advice["comparison"] if row["choices"] == {"variant": "tuned"})
    assert tuned["changes"] == {"settings.commit_delay": "0"}
    assert tuned["values"] == [t["metrics"]["tps"] for t in confirmation if t["factors"]["variant"] == "tuned"]
    assert [(each["against"], each["gain_pct"] > 100) for each in found["tuning"]["confirmed"]] == [
        ("baseline", True),
        ("pgtune", True),
    ]
    with Store(lab.home) as store:
        (pgtune, _) = (t for t in store.trials.of(1) if t.factors["variant"] == "pgtune")
    # Its trials are too short to judge a size of WAL, which would have excluded the whole rival.
    assert {"shared_buffers", "max_wal_size"} & pgtune.setup["settings"].keys() == {"shared_buffers"}
    assert lab.leftovers() == []


def test_a_load_too_slow_to_fill_its_logs_buffer_is_not_taken_for_hopeless(lab):
    workload = {"script": [{"sql": "SELECT pg_sleep(0.1)"}], "scale": 1, "clients": 1, "duration": "3s"}
    keys = {"vary": {"settings.work_mem": ["4MB", "8MB"]}, "tune": {"trials": 2}, "repeats": 2}
    found = lab.json("tune", lab.matrix(engine="system", workload=workload, **keys))
    assert [trial["state"] for trial in found["tuning"]["trials"]] == ["done", "done"]


@pytest.mark.slow
def test_the_first_try_is_steady_and_nothing_else(lab):
    matrix = lab.matrix(
        workload={"scale": 2, "clients": 2, "duration": "8s"},
        settings={"max_wal_size": "32MB", "min_wal_size": "32MB"},
        tune={"trials": 2, "space": ["wal_compression", "checkpoint_write_method"]},
        repeats=2,
        **{"workload.script": {"sql": "UPDATE pgbench_accounts SET bid = 1 WHERE aid % 2 = :client_id"}},
    )
    baseline, first = lab.json("tune", matrix)["tuning"]["trials"]
    assert (baseline["settings"], first["settings"]) == ({}, {"checkpoint_write_method": "steady"})


@pytest.mark.slow
def test_a_search_of_the_users_database_is_confirmed_in_turns_against_all_of_pgtunes_rules(lab, shop):
    shop.sql("ALTER DATABASE shop SET random_page_cost = 3")
    sort = "SELECT count(*) FROM (SELECT * FROM orders, generate_series(1, 8) ORDER BY total DESC OFFSET 0) sorted"
    matrix = lab.matrix(
        database={"dump": str(shop.dump("tuned.dump", "--format=custom"))},
        workload={"script": {"sql": sort}, "duration": "2s"},
        lab_settings={"max_wal_size": "32MB", "min_wal_size": "32MB"},
        tune={"trials": 4, "space": ["memory", "planner"]},
        paired=True,
        repeats="auto",
        budget="1m",
    )
    found = lab.json("tune", matrix)
    assert not [trial for trial in found["tuning"]["trials"] if "random_page_cost" in trial["settings"]]
    (advice,) = found["recommendations"]
    (pgtune,) = (row for row in advice["comparison"] if row["choices"] == {"variant": "pgtune"})
    assert {"settings.work_mem", "settings.effective_cache_size"} <= pgtune["changes"].keys()
    assert (
        not {"settings.checkpoint_completion_target", "settings.default_statistics_target"} & pgtune["changes"].keys()
    )
    assert (found["paired"], advice["excluded"], len(pgtune["values"]) >= 2) == (True, [], True)
