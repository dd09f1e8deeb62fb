"""What keeps a change from harming a real server, and what must not be taken for harm."""

import json
import shutil
import subprocess

import pytest

from changing import change
from lab import eventually
from servers import conda_bindir

RELOADED, RESTARTED = {"work_mem": "7MB"}, {"shared_buffers": "64MB"}


def refused(server, settings, **options):
    before = server.files(), server.started
    error = change(server, settings, **options)["error"]
    assert (server.files(), server.started) == before
    return error


@pytest.mark.parametrize("settings", [RELOADED, RESTARTED])
def test_a_typo_in_pg_hba_conf_is_named(server, settings):
    with (server.data / "pg_hba.conf").open("a") as file:
        print("host all all 127.0.0.1/32 scram-sha256", file=file)
    assert 'invalid authentication method "scram-sha256"; line ' in refused(server, settings)


@pytest.mark.slow
@pytest.mark.parametrize("version", [13, 14, 16, 17, 18])
def test_every_version_rehearses_its_start(servers, version):
    server = servers(bindir=conda_bindir(version))
    server.append("# Saved again, with nothing changed.")
    assert change(server, RELOADED | RESTARTED | {"max_worker_processes": "4"})["restarted"]
    assert '"absent"' in refused(server, {"shared_preload_libraries": "absent"})
    assert "of shared memory" in refused(server, {"shared_buffers": "7TB"})
    (server.data / "pg_hba.conf").write_text("local all all trusty\n")
    assert "invalid authentication method" in refused(server, {"jit": "off"})


def test_a_library_that_has_gone_stops_every_change_but_the_undo_that_drops_it(server):
    library = shutil.copy(next(server.bindir.parent.glob("lib/**/auto_explain.so")), server.folder / "own.so")
    assert change(server, {"shared_preload_libraries": str(library)})["restarted"]
    assert change(server, {"auto_explain.log_min_duration": "60000ms", "auto_explain.log_buffers": "true"})["changed"]
    change(server, action="undo")
    library.unlink()
    assert "own.so" in refused(server, RELOADED)
    assert change(server, action="undo")["restarted"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("ALTER SYSTEM RESET max_connections; SELECT pg_reload_conf()", "the removal of max_connections = 300"),
        ("ALTER SYSTEM RESET max_connections", "the removal of max_connections = 300"),
        ("ALTER SYSTEM SET wal_buffers = '9MB'", "wait for a restart"),
        ("ALTER SYSTEM SET synchronous_standby_names = 'nobody'", "have not been loaded"),
    ],
)
def test_nobody_elses_change_goes_live_with_ours(server, edit, words):
    server.sql("ALTER SYSTEM SET max_connections = 300")
    change_of_ours = {"wal_buffers": "2MB"}
    server.control("restart")
    change(server, change_of_ours)
    server.sql(edit)
    assert words in refused(server, RESTARTED)
    assert words in refused(server, (), action="undo")


def test_a_server_whose_command_line_overrides_its_file_is_healthy(server):
    server.control("restart", "-o", "-c max_connections=150 -c jit=off")
    server.append("jit = on\ndatestyle = 'iso, mdy'\nwal_buffers = -1\nmax_wal_size = 1024")
    assert (change(server, RELOADED | RESTARTED)["error"], server.values("max_connections", "jit")) == (
        None,
        {"max_connections": "150", "jit": "off"},
    )


def test_a_rollback_restarts_nothing_even_if_the_change_locks_everybody_out(server):
    started, before = server.started, server.files()
    failed = change(server, {"session_preload_libraries": "absent"}, restart=False, unrehearsed=True)
    assert ("rolled back" in failed["error"], server.started, server.files()) == (True, started, before)


def test_a_server_that_somebody_stopped_is_not_started_by_the_next_run(server):
    assert not change(server, RELOADED, restart=False, at=3)
    server.control("stop")
    assert (change(server, action="report")["up"], "pgdyno.conf" in server.files()) == (False, False)


def test_a_limit_is_not_lowered_under_what_is_in_use(servers):
    server = servers(settings="wal_level = logical\nmax_prepared_transactions = 5\nmax_worker_processes = 27")
    server.sql(
        """ALTER SYSTEM SET max_logical_replication_workers = 12;
        SELECT pg_create_logical_replication_slot('a', 'pgoutput'), pg_create_physical_replication_slot('b');
        BEGIN; PREPARE TRANSACTION 'open'"""
    )
    server.control("restart")
    sessions = [subprocess.Popen([server.bindir / "psql", server.dsn], stdin=subprocess.PIPE) for _ in range(8)]
    try:
        eventually(lambda: server.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'psql'") == "9")
        causes = {
            "max_connections=10": "would admit 7 ordinary sessions, and 8 are connected",
            "max_worker_processes=8": "needs 13 for",
            "max_wal_senders=1": "needs 2 for",
            "max_replication_slots=1": "needs 2 for its replication slots",
            "max_prepared_transactions=0": "needs 1 for",
            "wal_level=replica": "too low for the server's replication slots",
        }
        errors = {each: refused(server, [each.split("=")], restart=False) for each in causes}
        assert {each: error for each, error in errors.items() if causes[each] not in str(error)} == {}
        assert not change(server, {"max_connections": "11", "max_worker_processes": "13"}, check=True)["error"]
    finally:
        for session in sessions:
            session.communicate()


def test_a_primary_does_not_outgrow_a_standby_that_the_run_does_not_know(servers):
    primary = servers("primary")
    servers("standby", primary=primary)
    eventually(lambda: primary.sql("SELECT count(replay_lsn) FROM pg_stat_replication") == "1")
    assert "this run lacks 1 of this server's standbys" in refused(primary, {"max_connections": "150"}, restart=False)
    assert not change(primary, {"max_connections": "150"}, standbys=1, check=True)["error"]
    assert not change(primary, {"max_connections": "90"} | RELOADED)["error"]


def test_a_plan_holds_only_for_what_was_checked(server):
    change(server, RELOADED)
    plans = [change(server, RESTARTED, check=True)["plan"], change(server, action="undo", check=True)["plan"]]
    assert "no longer the plan" in refused(server, {"shared_buffers": "32MB"}, plan=plans[0])
    assert "no longer the plan" in refused(server, RESTARTED, plan=plans[0], restart=False)
    assert change(server, RESTARTED, plan=plans[0])["restarted"]
    assert "no longer the plan" in refused(server, (), action="undo", plan=plans[1])


def test_two_undos_that_wait_are_finished_before_a_third_change_is_taken(server):
    for settings in ({"jit": "off"}, RELOADED, RESTARTED):
        change(server, settings)
    assert [change(server, action="undo", restart=False)["undo_waits"] for _ in range(2)] == [True, True]
    assert change(server, action="undo")["restarted"]
    assert server.values("jit", "shared_buffers") == {"jit": "off", "shared_buffers": "128MB"}


def test_no_password_is_in_what_a_run_reports(servers):
    server = servers(settings="primary_conninfo = 'host=/nonexistent password=S3cretOne'")
    runs = [change(server, RELOADED), change(server, {"primary_conninfo": "host=/nowhere password=S3cretTwo"})]
    with (server.data / "pgdyno.conf").open("a") as file:
        print("archive_command = 'curl -u me:S3cret\\'3'  # password=S3cretFour", file=file)
    runs += [change(server, action="undo"), change(server, action="undo"), change(server, action="report")]
    assert ([each["error"] for each in runs], "S3cret" in json.dumps(runs)) == ([None] * 5, False)
    assert "+work_mem = '7MB'" in runs[0]["diff"]
