"""A server with less memory than its host, with a standby, and behind PgBouncer."""

import configparser
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from lab import SHORT, eventually
from pgdyno_agent.formats.session_state import kept_by
from pgdyno_agent.system import cgroups
from pgdyno_agent.trial import reset

SMALL = {"max_wal_size": "64MB", "min_wal_size": "32MB"}
READS = SHORT | {"script": "select-only"}
needs_pgbouncer = pytest.mark.skipif(not shutil.which("pgbouncer", path="/usr/sbin:/usr/bin"), reason="no PgBouncer")


def run(lab, status=0, **keys):
    return lab.json("run", lab.matrix(**{"engine": "system", "lab_settings": SMALL} | keys), status=status)


def refusal(lab, **keys):
    return lab.run("plan", lab.matrix(**keys), status=2).stderr


def group_of(pid):
    return Path(f"/proc/{pid}/cgroup").read_text()


@pytest.mark.root
def test_the_server_alone_is_limited_and_nothing_is_left_after_a_kill(lab):
    matrix = lab.matrix(engine="system", machine={"memory": "256MB", "cpus": 1}, workload=READS | {"duration": "60s"})
    with lab.start("run", matrix) as running:
        (client,) = eventually(lab.load_is_running)
        (server,) = lab.processes("bin/postgres")
        assert ("pgdyno-" in group_of(server), "pgdyno-" in group_of(client)) == (True, False)
        assert (len(os.sched_getaffinity(server)), os.sched_getaffinity(client)) == (1, os.sched_getaffinity(0))
        group = cgroups.parent_for(1) / next(part for part in group_of(server).split() if "pgdyno-" in part)[-19:]
        assert group.is_dir()
        os.kill(int(Path(f"/proc/{server}/stat").read_text().split()[3]), signal.SIGKILL)
        running.communicate()
    assert (group.exists(), lab.leftovers()) == (False, [])


@pytest.mark.root
def test_a_configuration_that_runs_out_of_memory_loses_with_that_reason(lab):
    sort = "SELECT max(t) FROM (SELECT repeat(n::text, 300) t FROM generate_series(1, 250000) n ORDER BY n DESC) s"
    workload = {"script": [{"sql": sort}], "scale": 1, "clients": 1, "transactions": 1}
    variants = {"usual": {}, "greedy": {"settings.work_mem": "2GB"}, "huge": {"settings.shared_buffers": "1GB"}}
    shown = run(lab, 1, machine={"memory": "256M"}, workload=workload, variants=variants)
    trials = {each["factors"]["variant"]: each for each in shown["trials"]}
    assert trials["usual"]["machine"] == {"memory_bytes": 256 << 20}
    assert "out of memory: the kernel killed" in trials["greedy"]["error"]
    assert "out of memory: the server's shared memory" in trials["huge"]["error"]
    assert "out of memory" in shown["recommendations"][0]["excluded"][0]["reason"]


def test_a_machine_is_a_condition_and_one_larger_than_the_host_is_refused(lab):
    assert "condition" in refusal(lab, variants={"a": {}, "b": {"machine.cpus": 1}})
    for machine in ({"cpus": 4000}, {"memory": "30TB"}):
        assert "this host has only" in lab.run("run", lab.matrix(engine="system", machine=machine), status=2).stderr
    shown = run(lab, workload=READS, vary={"machine.cpus": sorted({1, len(os.sched_getaffinity(0))})})
    assert [each["condition"] for each in shown["recommendations"]][:1] == [{"machine.cpus": 1}]
    drafted = yaml.safe_load(lab.run("configure", "--cpus", 2, "--memory", "1GB", "--matrix").stdout)
    assert drafted["machine"] == {"memory": "1GB", "cpus": 2}


def test_commits_wait_for_the_round_trip_and_not_waiting_is_a_risk(lab):
    standby = {"synchronous": True, "delay": "10ms", "settings": {"work_mem": "7MB"}}
    keys = {"vary": {"settings.synchronous_commit": ["on", "local"]}, "repeats": 2}
    shown = run(lab, standby=standby, workload=SHORT | {"clients": 1}, collect="waits", **keys)
    by_level = {each["factors"]["settings.synchronous_commit"]: each for each in shown["trials"]}
    assert by_level["on"]["metrics"]["p50_ms"] > 10
    found = by_level["local"]["standby"]
    assert (found["synchronous"], found["settings"], found["round_trip_ms"] >= 10) == (True, {"work_mem": "7MB"}, True)
    assert by_level["local"]["metrics"]["replay_lag_s"] >= 0.01
    (advice,) = shown["recommendations"]
    assert advice["verdict"] != "change" and "risk: failover" in advice["excluded"][0]["reason"]
    (explained,) = lab.json("why", 1)["explanations"]
    ((waited, unwaited),) = (ms for name, ms in explained["time"].items() if "SyncRep" in name)
    assert waited > 5 > unwaited
    assert lab.leftovers() == []


def test_a_failover_loses_commits_only_without_a_synchronous_standby(lab):
    keys = {"standby": {"delay": "60ms"}, "vary": {"standby.synchronous": [True, False]}, "crash_test": True}
    trials = run(lab, **keys)["trials"]
    crashes = {each["standby"]["synchronous"]: each["crash"] for each in trials}
    assert (crashes[True]["lost_commits"], crashes[False]["lost_commits"] > 0) == (0, True)
    assert all((each["kind"], each["consistent"]) == ("failover", True) for each in crashes.values())


@needs_pgbouncer
def test_all_three_combine_with_a_users_data_and_with_turns(lab):
    dump = lab.write("app.sql", "CREATE TABLE public.t (n int); INSERT INTO public.t VALUES (1);")
    workload = {"script": [{"sql": "INSERT INTO t VALUES (2)"}], "clients": 4, "duration": "2s"}
    keys = {"machine": {"cpus": 1}, "standby": {"synchronous": True}, "vary": {"pooler.size": [1, 4]}, "paired": True}
    matrix = lab.matrix(engine="system", database={"dump": dump.name}, workload=workload, lab_settings=SMALL, **keys)
    with lab.start("run", matrix) as running:
        eventually(lambda: lab.load_is_running() or running.poll() is not None)
        filters = [Path(f"/proc/{pid}/status").read_text() for pid in lab.processes("bin/postgres")]
        said = running.communicate()[1]
    assert running.returncode == 0, said
    assert len(filters) == 4 and all("NoNewPrivs:\t1" in each and "Seccomp:\t2" in each for each in filters)
    trials = lab.json("show", 1)["trials"]
    assert sorted(each["pooler"]["size"] for each in trials) == [1, 4]
    assert all(each["standby"]["synchronous"] and "replay_lag_s" not in each["metrics"] for each in trials)


@needs_pgbouncer
def test_a_pool_serves_more_clients_than_the_server_takes_and_is_exported(lab):
    (trial,) = run(lab, workload=READS | {"clients": 150}, pooler={"size": 3})["trials"]
    assert trial["metrics"]["transactions"] and trial["metrics"]["pool_wait_ms"] > 0
    (exported := configparser.ConfigParser()).read_string(lab.run("export", 1, "--format", "pgbouncer").stdout)
    assert {"pool_mode": "transaction", "default_pool_size": "3"}.items() <= dict(exported["pgbouncer"]).items()


@needs_pgbouncer
def test_the_tuner_searches_the_pools_size(lab):
    sleeps = {"script": [{"sql": "SELECT pg_sleep(0.02)"}], "scale": 1, "clients": 8, "duration": "1s"}
    run(lab, workload=sleeps, vary={"pooler.size": [1, 8]}, tune={"trials": 2}, repeats=2)
    tuned = [each for each in lab.json("show", 1)["trials"] if each["factors"] == {"variant": "tuned"}]
    assert [each["pooler"]["size"] for each in tuned] == [8, 8]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"pooler": {"size": 5}, "workload": SHORT | {"script": [{"sql": "SET work_mem = '9MB'"}]}}, "SET work_mem"),
        ({"pooler": {"mode": "session", "size": 1}}, "only that many of the 2 clients"),
        ({"pooler": {"mode": "statment"}}, "pooler.mode: unknown mode"),
        ({"standby": {"delay": "1ms"}, "paired": True, "vary": {"settings.work_mem": ["4MB", "8MB"]}}, "runs on"),
        ({"standby": True, "settings": {"wal_level": "minimal"}}, "wal_level above minimal"),
        ({"standby": True, "vary": {"settings.synchronous_commit": ["on", "local"]}}, "not synchronous"),
        ({"standby": {"settings": {"work_mme": "1MB"}}}, "work_mem"),
    ],
)
def test_what_could_not_be_measured_is_refused_by_name(lab, keys, cause):
    assert cause in refusal(lab, **keys)


@pytest.mark.parametrize(
    ("sql", "lasts"),
    [
        *((each, True) for each in ("set search_path = a", "LISTEN x", "select pg_advisory_lock(1)")),
        *((each, True) for each in ("PREPARE a AS SELECT 1", "CREATE TEMP TABLE t (n int)", "\\set a 1\nSET ROLE b")),
        *((each, False) for each in ("SET LOCAL work_mem = 1", "SET TIME ZONE 'UTC'", "UPDATE t\nSET n = 1")),
        *((each, False) for each in ("select pg_advisory_xact_lock(1)", "SELECT 'LISTEN x; SET a = 1'", "\\set a 1")),
        ("CREATE TEMP TABLE t (n int) ON COMMIT DROP", False),
    ],
)
def test_state_that_outlasts_a_transaction(sql, lasts):
    assert bool(kept_by(sql)) == lasts


def test_a_cluster_that_is_used_again_is_the_original_once_more(tmp_path):
    (original := tmp_path / "original" / "base").mkdir(parents=True)
    pages = random.Random(1).randbytes(3 * reset.MENDED_BYTES + 5)
    changed = {"written": pages[:70_000] + b"page" + pages[70_004:], "grown": pages * 2, "cut": pages[:70_000]}
    for name in ("kept", "dropped", "linked", *changed):
        (original / name).write_bytes(pages)
        os.utime(original / name, (1e9, 1e9))
    copy = shutil.copytree(original.parent, tmp_path / "copy") / "base"
    for name, content in changed.items():
        (copy / name).write_bytes(content)
    (copy / "dropped").unlink()
    (copy / "linked").unlink()
    (outside := tmp_path / "outside").write_text("mine")
    (copy / "linked").symlink_to(outside)
    (copy / "new").mkdir()
    reset._take_back_changes(copy.parent, original.parent)
    found = {each.name: (each.read_bytes() == pages, each.stat().st_mtime) for each in copy.iterdir()}
    assert (found, outside.read_text()) == (dict.fromkeys(["kept", *changed], (True, 1e9)), "mine")


@pytest.mark.parametrize(("room", "cached"), [(1 << 20, [True, False]), (2 << 20, [True, True])])
def test_what_the_trial_before_read_stays_cached_only_if_all_the_data_does(lab, monkeypatch, room, cached):
    (data := lab.folder / "data").mkdir()
    for file in (files := [data / "1", data / "2"]):
        file.write_bytes(bytes(1 << 20))
    monkeypatch.setattr(reset.facts, "memory", lambda: {"MemAvailable": room})
    job = SimpleNamespace(temporary_folder=lambda: lab.folder)
    job.run = lambda command, *_, **__: subprocess.run(command, check=True, capture_output=True)
    reset.settle(SimpleNamespace(job=job, confines=[]), {"data": data}, {"workload": {"cache": "warm"}}, False, None)
    sizes = subprocess.check_output(["fincore", "--bytes", "--noheadings", "--output=RES", *files]).split()
    assert [int(size) > 0 for size in sizes] == cached


@pytest.mark.slow
def test_large_data_is_reset_between_trials_that_write(lab):
    check = "SELECT 1 / (count(*) = 0)::int FROM pgbench_history; CREATE TABLE made (n int); CHECKPOINT"
    trials = run(lab, workload=SHORT | {"scale": 30, "prepare": check}, repeats=3)["trials"]
    assert ([each["state"] for each in trials], lab.leftovers()) == (["done"] * 3, [])


@pytest.mark.slow
@pytest.mark.root
def test_a_packaged_extension_is_installed_and_a_built_engine_names_its_package(lab):
    dump = lab.write("app.sql", "CREATE EXTENSION ip4r;\nCREATE TABLE public.t (address public.ip4);")
    keys = {"database": {"dump": dump.name}, "workload": {"script": [{"sql": "TABLE t"}], "duration": "1s"}}
    assert "postgresql-VERSION-ip4r" in lab.run("run", lab.matrix(**keys), status=2).stderr
    assert run(lab, **keys)["trials"][0]["database"]["extensions"] == ["ip4r"]
