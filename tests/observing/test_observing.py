"""Observations of real servers, as a role that has only pg_monitor."""

import contextlib
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

import pgdyno
from lab import eventually
from servers import conda_bindir

PASSWORD = "hunter2-quokka"
SETTINGS = f"""
shared_preload_libraries = 'pg_stat_statements'
fsync = off
max_wal_size = 32MB
min_wal_size = 32MB
work_mem = 64kB
archive_command = 'upload --key {PASSWORD}'"""
SETUP = f"""
CREATE ROLE monitor LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_monitor; CREATE ROLE nobody LOGIN;
ALTER ROLE nobody SET synchronous_commit = off;
CREATE EXTENSION pg_stat_statements; CREATE TABLE events (n int, note text);"""
WORK = f"""
INSERT INTO events SELECT n, repeat('x', 500) FROM generate_series(1, 2000) n;
SELECT count(*) FROM (SELECT md5(n::text) FROM generate_series(1, 10000) n ORDER BY 1 OFFSET 0) sorted;
ALTER ROLE nobody PASSWORD '{PASSWORD}';"""


def as_monitor(server):
    return f"{server.dsn} user=monitor password={PASSWORD}"


@contextlib.contextmanager
def under_load(server, work=WORK):
    command = [
        server.bindir / "pgbench",
        "-n",
        "--rate=20",
        "--time=600",
        "--file",
        server.lab.write("work.sql", work),
        server.dsn,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as load:
        try:
            yield
        finally:
            load.kill()


def figures_of(document):
    return {each["name"]: each["value"] for each in document["observation"]["figures"]}


@pytest.mark.parametrize(
    "version", [None, *(pytest.param(each, marks=pytest.mark.slow) for each in (13, 14, 16, 17, 18))]
)
def test_it_finds_the_risks_and_the_planted_faults_and_keeps_no_password(lab, servers, version):
    engine = {"bindir": conda_bindir(version)} if version else {}
    server = servers(settings=SETTINGS, **engine)
    server.sql(SETUP)
    standby, files = servers("standby", primary=server, **engine), server.files()
    with under_load(server), lab.start("observe", as_monitor(standby), "--for", "3s", "--name", "replica") as beside:
        seen = lab.json("observe", as_monitor(server), "--for", "4s", "--name", "shop")
        assert ("This is a standby" in beside.stdout.read(), beside.wait()) == (True, 0)
    assert (seen["observation"]["missing"], lab.json("history", "replica")["observation"]["missing"]) == ({}, {})
    replica = lab.json("history", "replica")
    assert not {"forced_checkpoints", "backend_writes"} & {each["code"] for each in replica["findings"]}
    assert not {"checkpoints_requested", "wal_bytes_per_commit"} & figures_of(replica).keys()
    codes = [each["code"] for each in seen["findings"]]
    assert (codes[:2], {"forced_checkpoints", "temp_files"} <= set(codes)) == (["risk"] * 2, True)
    assert "For role nobody, synchronous_commit is off" in seen["findings"][1]["summary"]
    # Each run of the script commits three times, and writes a megabyte.
    figures = figures_of(seen)
    assert figures["wal_bytes_per_s"] / figures["writing_transactions_per_s"] == pytest.approx(0.56e6, rel=0.5)
    assert seen["observation"]["settings"]["work_mem"]["source"] == "configuration file"
    assert "ALTER ROLE ..." in [each["text"] for each in seen["observation"]["statements"]]
    assert not any("pg_stat" in each["text"] for each in seen["observation"]["statements"])
    assert not any(PASSWORD.encode() in file.read_bytes() for file in lab.home.rglob("*") if file.is_file())
    assert server.files() == files
    plan = lab.json("plan", lab.write("test.yml", lab.run("history", "shop", "--matrix").stdout))
    assert {trial["settings"]["max_wal_size"] for trial in plan["trials"]} == {
        "32MB",
        seen["advice"]["settings"]["max_wal_size"],
    }
    assert not any("fsync" in trial["settings"] for trial in plan["trials"])
    configured = {each["name"]: each for each in lab.json("configure", "--like", "shop")["settings"]}
    assert (configured["max_wal_size"]["basis"], configured["fsync"]["value"], "shared_buffers" in configured) == (
        "scaled",
        "on",
        False,
    )


def test_a_reset_and_a_restart_are_survived_and_stated_and_ctrl_c_keeps_what_there_is(lab, server):
    server.sql("CREATE ROLE monitor LOGIN IN ROLE pg_monitor;" + "SELECT 1;\n" * 5000)
    server.sql("REVOKE EXECUTE ON FUNCTION pg_ls_waldir FROM pg_monitor")  # As a managed service does.
    own = pgdyno.Lab(lab.home)
    asked = (
        "SELECT count(DISTINCT query_start) FROM pg_stat_activity WHERE usename = 'monitor' AND now() - "
        "backend_start > '2.5s'"
    )
    with lab.start("observe", as_monitor(server), "--for", "1min", "--name", "rough") as observing:
        eventually(lambda: server.sql(asked) == "1")
        assert own.experiments()[0]["state"] == "running"
        assert Path(f"/proc/{observing.pid}/cmdline").read_text().startswith("pgdyno observe (withheld) --for 1min")
        server.sql("SELECT pg_stat_reset(); SELECT pg_sleep(2)")
        server.control("stop")
        subprocess.run(["sleep", "1.5"], check=True)
        server.control("start")
        eventually(lambda: server.sql(asked) == "1")
        observing.send_signal(signal.SIGINT)
        printed, _ = observing.communicate()
    parts = [
        "reset of the databases' counters",
        "connection was lost",
        "was back after",
        "was restarted",
        "of the 1 min",
        "wal bytes",
    ]
    assert (observing.returncode, [part for part in parts if part not in printed]) == (0, [])
    stretches = own.show("rough")["history"]["observation"]["stretches"]
    assert all(0 <= count < 1e6 for each in stretches for count in each["counted"].values())


def test_two_observations_are_set_side_by_side_without_a_verdict(lab, servers):
    server, own = servers(settings=SETTINGS), pgdyno.Lab(lab.home)
    server.sql(SETUP)
    with under_load(server):
        own.observe(as_monitor(server), 3, "before")
        server.sql("ALTER SYSTEM SET work_mem = '64MB'; SELECT pg_reload_conf(); SELECT pg_sleep(2)")
        own.observe(as_monitor(server), 3, "after")
    compared = lab.json("compare", "before", "after")
    assert (compared["controlled"], compared["differences"]) == (
        False,
        [{"key": "settings.work_mem", "first": "64kB", "second": "64MB"}],
    )
    assert ["temporary file" in each for each in compared["findings_gone"]].count(True) == 1
    assert "not a controlled test" in lab.run("compare", "before", "after").stdout.splitlines()[-1]
    assert "not one" in lab.run("compare", "before", "after", "--fail-on-regression", status=2).stderr
    # Its matrix runs, with the lab's tables in place of the server's.
    matrix = yaml.safe_load(own.show("before")["history"]["matrix"])
    matrix["workload"] |= {"warmup": 0, "duration": 1}
    matrix["variants"]["advised"]["settings"]["max_wal_size"] = "64MB"
    trials = lab.json("run", lab.write("test.yml", matrix | {"engine": "system", "repeats": 1}))["trials"]
    assert [(trial["state"], "sort" in trial["scripts"]) for trial in trials] == [("done", True)] * 2


def test_a_slip_names_its_cause_and_stores_nothing(lab, server):
    server.sql("CREATE ROLE nobody LOGIN")
    for dsn, options, status, cause in (
        (f"{server.dsn} user=nobody", [], 2, 'GRANT pg_monitor TO "nobody"'),
        (f"{server.dsn} port=1 password={PASSWORD}", [], 1, "cannot observe the server"),
        (f"postgres:/me:{PASSWORD}@db", [], 2, "not a connection string"),
        (f"postgres://me:a@{PASSWORD}@db/shop", [], 2, "%40"),
        (server.dsn, ["--for", "10 parsecs"], 2, "--for: unknown unit"),
    ):
        complaint = lab.run("observe", dsn, *options, status=status).stderr
        assert (cause in complaint, PASSWORD in complaint) == (True, False)
    assert lab.json("list")["experiments"] == []


def test_a_nested_statement_counts_only_in_its_caller(lab, servers):
    server = servers(settings="shared_preload_libraries = 'pg_stat_statements'\npg_stat_statements.track = all")
    server.sql("CREATE EXTENSION pg_stat_statements; CREATE TABLE events (n int, note text)")
    nested = "DO $$BEGIN PERFORM pg_sleep(0.03); END$$;"
    with under_load(server, nested):
        statements = pgdyno.Lab(lab.home).observe(server.dsn, 2)["observation"]["statements"]
    assert (statements[0]["text"][:2], statements[0]["share_pct"] > 90) == ("DO", True)
