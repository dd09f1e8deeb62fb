"""Hosts over real SSH, with sudo and a vault, and runs that survive losing them."""

import contextlib
import json
import subprocess
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from dashboard import BEARER, client_of
from hosts import Network, missing_tools
from lab import CHECKOUT, Lab, eventually
from pgdyno.engine.patch_series import local_lab
from pgdyno.execution.callers import make_offer

pytestmark = pytest.mark.root
LIGHT = {"scale": 1, "clients": 2, "rate": 100, "duration": "3s"}
VARY = {"settings.geqo": ["on", "off"]}


@pytest.fixture
def network(lab, chunks):
    """`chunks` has built the engine."""
    if missing := missing_tools():
        pytest.skip(f"{', '.join(missing)} not installed")
    made = Network(lab)
    yield made
    made.close()


def assert_each_counted_once(trials, repeats):
    done = [trial for trial in trials if trial["state"] == "done"]
    assert Counter((t["repeat"], t["factors"]["settings.geqo"]) for t in done) == Counter(
        (repeat, value) for repeat in range(1, repeats + 1) for value in ("on", "off")
    )
    assert len({(trial["repeat"], trial["host"]) for trial in done}) == repeats
    assert {trial["state"] for trial in trials} <= {"done", "superseded"}


def test_two_database_hosts_and_a_driver_whose_clock_is_wrong(lab, network):
    network.add("db1", pgdyno_driver="load")
    network.add("db2", pgdyno_driver="load", has_engines=False)
    network.add("load", has_engines=False, clock_offset_s=-3600)
    workload = {
        "scale": 1,
        "clients": 2,
        "warmup": "1s",
        "duration": "3s",
        "script": {"sql": "UPDATE pgbench_accounts SET abalance = 1 WHERE aid = 1;"},
    }
    run = lab.start(
        "run",
        lab.matrix(workload=workload, settings={"log_statement": "ddl", "max_wal_size": "64MB"}, repeats=2),
        "-i",
        network.inventory(),
        "--json",
    )

    eventually(lambda: network.loads_on("load") or run.poll() is not None, 600)
    assert run.poll() is None, run.communicate()
    environment = dict(
        pair.split("=", 1)
        for pair in Path(f"/proc/{network.loads_on('load')[0]}/environ").read_text().split("\0")
        if pair
    )
    password = Path(environment["PGPASSFILE"]).read_text().strip().rpartition(":")[2]
    psql = next(lab.folder.glob("load/cache/engines/*/bin/psql"))
    stranger = subprocess.run(
        ["nsenter", "--target", str(network.hub.pid), "--net", psql, "-c", "SELECT 1"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert "no pg_hba.conf entry" in stranger.stderr

    stdout, stderr = run.communicate()
    assert run.returncode == 0, stderr
    trials = json.loads(stdout)["trials"]
    assert sorted((trial["host"], trial["driver"], trial["state"]) for trial in trials) == [
        ("db1", "load", "done"),
        ("db2", "load", "done"),
    ]
    assert len({trial["engine"]["id"] for trial in trials}) == 1
    assert not list(lab.folder.glob("*/cache/engines/*.log")), "the engine was built again, not copied"
    for trial in trials:
        window = json.loads((Path(trial["bundle"]) / "driver-window.json").read_text())
        samples = json.loads((Path(trial["bundle"]) / "samples.json").read_text())
        assert window["clock_offset_s"] == pytest.approx(3600, abs=0.05)
        assert window["launched"] == pytest.approx(samples[0]["time"], abs=0.5)
        assert 50 < trial["metrics"]["wal_bytes_per_txn"] < 500
    assert len(password) > 20
    assert [file for file in lab.home.rglob("*") if file.is_file() and password.encode() in file.read_bytes()] == []
    assert network.leftovers() == []


@pytest.mark.slow
def test_a_standby_on_another_host_streams(lab, network):
    network.add("db1", pgdyno_standby="db2")
    network.add("db2")
    keys = {"standby": {"synchronous": True}, "lab_settings": {"max_wal_size": "64MB", "min_wal_size": "32MB"}}
    (trial,) = lab.json("run", lab.matrix(workload=LIGHT, **keys), "-i", network.inventory())["trials"]
    assert (trial["host"], trial["standby"]["synchronous"], trial["metrics"]["replay_lag_s"] > 0) == ("db1", True, True)
    assert network.leftovers() == []


def test_a_packed_engine_outlasts_a_run_on_another_host_that_shares_the_cache(lab):
    engine = {
        "lab": "{{ pgdyno_lab }}",
        "experiment": "packing",
        "engine": "{{ pgdyno_engine_list[0] }}",
        "tarball": "{{ pgdyno_engine_tarball }}",
    }
    play = {
        "hosts": "all",
        "gather_facts": False,
        "roles": ["pgdyno_host", {"role": "pgdyno_engine", "pgdyno_engine_experiment": "packing"}],
        "tasks": [{"pgdyno_engine": engine | {"step": "pack"}}],
    }
    lab.playbook(
        lab.write("pack.yml", [play]),
        pgdyno_lab={"state_dir": lab.state, "cache_dir": local_lab().cache},
        pgdyno_engine_patch_files=sorted(CHECKOUT.glob("patches/18/*.patch")),
    )
    with contextlib.closing(Lab()) as neighbour:
        neighbour.run("run", neighbour.matrix())
    (archive,) = lab.state.rglob("*.tar.gz")
    with tarfile.open(archive) as packed:
        assert "./bin/postgres" in packed.getnames()
    lab.run("clean", "--all")
    assert not archive.exists()


@pytest.mark.slow
def test_an_engine_that_no_host_has_is_built_on_one_and_copied_to_the_other(lab, network):
    lab.env["PGDYNO_CACHE"] = str(lab.folder / "controller")
    network.add("db1", has_engines=False)
    network.add("db2", has_engines=False)
    trials = lab.json("run", lab.matrix(repeats=2), "-i", network.inventory())["trials"]
    assert sorted((trial["host"], trial["state"]) for trial in trials) == [("db1", "done"), ("db2", "done")]
    assert len(list(lab.folder.glob("db?/cache/engines/*.log"))) == 1
    assert len({trial["engine"]["id"] for trial in trials}) == 1
    assert network.leftovers() == []


@pytest.mark.slow
def test_a_host_that_is_cut_off_has_its_repeat_run_again_whole_on_a_like_host(lab, network):
    network.add("db1")
    network.add("db2")
    hosts = ["-i", network.inventory()]
    run = lab.start("run", lab.matrix(workload=LIGHT, vary=VARY, repeats=2), *hosts)
    eventually(lambda: list(lab.home.glob("experiments/1/bundles/db2/0*")) and network.loads_on("db2"), 600)
    network.set_link("db2", "down")
    _, stderr = run.communicate()
    assert run.returncode == 0, stderr
    assert "db2 was not cleaned up" in stderr
    trials = lab.json("show", "test")["trials"]
    assert_each_counted_once(trials, repeats=2)
    assert [(t["state"], "tps" in t["metrics"]) for t in trials if t["host"] == "db2"] == [
        ("superseded", True),
        ("superseded", False),
    ]
    assert [len(row["values"]) for row in lab.json("recommend", "test")["recommendations"][0]["comparison"]] == [2, 2]
    network.set_link("db2", "up")
    lab.run("clean", *hosts)
    assert network.leftovers() == []


@pytest.mark.slow
def test_resume_finishes_after_the_controller_is_killed_and_after_the_host_reboots(lab, network):
    network.add("db1")
    run = lab.start("run", lab.matrix(workload=LIGHT, vary=VARY, repeats=2), "-i", network.inventory())

    def in_trial(number):
        return eventually(
            lambda: len(list(lab.home.glob("experiments/1/bundles/db1/0*"))) == number - 1 and network.loads_on("db1"),
            600,
        )

    in_trial(2)
    lab.kill_controller(run)
    first = lab.json("show", "test")
    (unseen,) = (
        json.loads(file.read_text())["id"] for file in lab.folder.glob("db1/state/**/00002/bundle/bundle.json")
    )

    run = lab.start("resume", "test")
    in_trial(3)
    network.switch_off("db1")
    assert "pgdyno resume 1" in run.communicate()[1]
    network.boot("db1")
    trials = lab.json("resume", "test")["trials"]
    assert_each_counted_once(trials, repeats=2)
    assert trials[0] == first["trials"][0]
    assert json.loads((Path(trials[1]["bundle"]) / "bundle.json").read_text())["id"] == unseen
    assert network.leftovers() == []


@pytest.mark.slow
def test_unlike_hosts_are_separate_conditions_and_each_gets_every_repeat(lab, network):
    network.add("db1")
    network.add("db2", pgdyno_host_kind="the old rack")
    trials = lab.json("run", lab.matrix(vary=VARY), "-i", network.inventory())["trials"]
    assert Counter(trial["host"] for trial in trials) == {"db1": 2, "db2": 2}
    conditions = [each["condition"]["host"] for each in lab.json("recommend", "test")["recommendations"]]
    assert len(conditions) == 2
    assert "the old rack" in conditions


def test_the_api_launches_cancels_and_resumes_on_several_hosts(lab, network, monkeypatch):
    for name in ("db1", "db2", "db3"):
        network.add(name)
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(lab.folder)  # For its ansible.cfg.
    client = client_of(lab.home, make_offer([network.inventory()], []))

    def post(path, **body):
        answer = client.post(f"/api/v1/experiments{path}", json=body, headers=BEARER)
        assert answer.status_code < 300, answer.text
        return answer.json

    def progress():
        return client.get("/api/v1/experiments/1/progress").json

    post("", matrix=lab.matrix(workload=LIGHT, vary=VARY, repeats=3).read_text(), hosts=["db1", "db2"])
    eventually(lambda: (now := progress())["error"] or (now["finished"] and now["running"]), 300)
    assert progress()["error"] is None
    assert (post("/1/cancel")["state"], lab.load_is_running()) == ("cancelled", {})
    post("/1/resume")
    eventually(lambda: progress()["state"] == "done", 300)
    trials = client.get("/api/v1/experiments/1").json["trials"]
    assert_each_counted_once(trials, 3)
    assert {trial["host"] for trial in trials} == {"db1", "db2"}
