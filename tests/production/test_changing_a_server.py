"""What the module does on a real server. It runs here without Ansible, which test_rollouts.py adds."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from changing import CANNOT_START, change
from servers import Server

OLD, NEW = {"work_mem": "4MB", "shared_buffers": "128MB"}, {"work_mem": "7MB", "shared_buffers": "64MB"}


def test_a_restart_keeps_a_relative_folder_the_options_and_the_environment(server):
    server.control("restart", "-o", "-c 'cluster_name=a b' -c config_file=data/postgresql.conf")
    done = change(server, NEW)
    assert (done["restarted"], done["summary"]) == (
        True,
        "The server is up, with the new settings: work_mem = 7MB, shared_buffers = 64MB.",
    )
    assert server.values(*NEW, "cluster_name") == NEW | {"cluster_name": "a b"}
    assert server.sql("CREATE TEMP TABLE t (x text); COPY t FROM PROGRAM 'printenv BUCKET'; TABLE t") == "it's mine"


def test_changes_lie_on_top_of_each_other_and_are_undone_in_turn(server):
    before = server.files()
    change(server, NEW, evidence=["the first"])
    started = server.started
    assert change(server, {"work_mem": "9MB", "jit": "off"}, check=True)["needs_restart"] == []
    done = change(server, {"work_mem": "9MB", "jit": "off"})
    assert (server.values(*NEW, "jit"), server.started) == (NEW | {"work_mem": "9MB", "jit": "off"}, started)
    assert [(each["before"], each["evidence"]) for each in done["changes"]] == [
        (OLD, ["the first"]),
        ({"work_mem": "7MB", "jit": "on"}, []),
    ]
    change(server, action="undo")
    assert (server.values(*NEW, "jit"), server.started) == (NEW | {"jit": "on"}, started)
    assert change(server, action="undo", restart=False)["waiting"] == {"shared_buffers": "128MB"}
    assert change(server, action="undo")["restarted"]
    assert (server.values(*OLD), server.files()) == (OLD, before)
    assert not change(server, action="undo")["changed"]


def test_an_undo_that_waits_for_its_restart_is_finished_before_another_change_is_taken(server):
    change(server, {"work_mem": "7MB"})
    change(server, {"shared_buffers": "64MB"})
    change(server, action="undo", restart=False)
    change(server, action="undo")
    assert server.values(*OLD) == OLD | {"work_mem": "7MB"}


@pytest.mark.parametrize(
    "same", [{"shared_buffers": "16384"}, {"wal_buffers": "-1"}, {"wal_level": "Hot_Standby"}, {"hot_standby": True}]
)
def test_another_spelling_of_the_running_value_needs_no_restart(server, same):
    assert change(server, same, check=True)["needs_restart"] == []


def test_a_start_that_fails_is_rolled_back_with_its_own_cause(server):
    with (server.folder / "log").open("a") as log:
        print("FATAL:  something from last week", file=log)
    before, failed = server.files(), change(server, NEW | CANNOT_START, unrehearsed=True)
    assert ("shared memory" in failed["error"], "last week" in failed["error"]) == (True, False)
    assert failed["summary"].startswith("The server is up, with the old settings: work_mem = 4MB")
    assert (server.files(), server.values(*OLD), failed["changes"]) == (before, OLD, [])


def test_the_way_back_holds_an_earlier_change_that_was_never_started_with(server):
    assert change(server, CANNOT_START, restart=False, unrehearsed=True)["summary"].startswith(
        "The server is up, with the old settings"
    )
    assert "rolled back" in change(server, NEW, unrehearsed=True)["error"]
    assert server.values(*OLD, "huge_pages") == OLD | {"huge_pages": "try"}
    assert [list(each["settings"]) for each in change(server, action="undo")["changes"]] == [list(CANNOT_START)]
    assert "pgdyno.conf" not in server.files()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"shared_preload_libraries": "absent"}, 'would not start with these settings: could not access file "absent"'),
        ({"session_preload_libraries": "absent"}, 'could not access file "absent"'),
        ({"ssl": "on"}, "could not load server certificate file"),
        ({"unix_socket_directories": "/nonexistent"}, "could not create lock file"),
        ({"logging_collector": "on", "log_directory": "/nonexistent/log"}, "could not write to its log_directory"),
        ({"min_wal_size": "2MB"}, 'min_wal_size" must be at least twice'),
        (CANNOT_START, "in huge pages, and 0 MB are to be had"),
        ({"wal_level": "minimal"}, "would not start with these settings: WAL streaming"),
        ({"shared_buffers": "7TB"}, "of shared memory, and the host has"),
        ({"no_such_setting": "1"}, "unrecognized configuration parameter"),
        ({"jit": "on"}, "ALTER SYSTEM RESET jit"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_touching_the_server(server, settings, cause):
    server.sql("ALTER SYSTEM SET jit = off; SELECT pg_reload_conf()")
    before = server.files(), server.started
    assert cause in change(server, NEW | settings, restart=False)["error"]
    assert (server.files(), server.started) == before


def test_a_restart_that_did_not_happen_is_noticed(server):
    assert "did not restart" in change(server, NEW, restart_command=["false"])["error"]
    assert (server.values(*OLD), "pgdyno.conf" in server.files()) == (OLD, False)


def test_a_server_that_stays_down_is_said_to_and_comes_back_with_the_next_run(server):
    script, owner = server.folder / "restart", f"runuser -u {server.user} -- " * (os.geteuid() == 0)
    control = f"{owner}{server.bindir}/pg_ctl -D {server.data} -l {server.folder}/log"
    script.write_text(f"{control} stop; exit 1")
    failed = change(server, NEW, restart_command=["sh", str(script)])
    assert (failed["up"], failed["summary"][:19], "rollback failed too" in failed["error"]) == (
        False,
        "The server is DOWN.",
        True,
    )
    script.write_text(f"{control} start")
    assert change(server, action="report")["up"]
    assert server.values(*OLD) == OLD


def test_what_overrides_a_setting_or_differs_from_the_lab_gets_a_warning(server):
    server.sql(
        'CREATE ROLE "the app"; ALTER ROLE "the app" SET work_mem = 64; ALTER DATABASE postgres SET work_mem = 128'
    )
    lab = {
        "version": 99,
        "cpus": 999,
        "memory_bytes": 1 << 50,
        "patched": True,
        "settings": {"jit": "off", "fsync": "true"},
    }
    done = change(server, {"work_mem": "7MB"}, measured_on=lab)
    wanted = [
        'ALTER ROLE "the app" RESET work_mem',
        "ALTER DATABASE postgres RESET",
        "on 99",
        "with 999",
        "GB",
        "stock",
        "jit = off (here on).",
    ]
    assert (done["error"], [part for part in wanted if part not in " ".join(done["warnings"])]) == (None, [])


def test_what_release_1_or_a_hand_put_in_the_file_is_kept(server):
    (server.data / "pgdyno.conf").write_text("# From pgdyno's experiment old.\njit = 'off'\n")
    server.append("include 'pgdyno.conf'")
    change(server, {"work_mem": "7MB"})
    with (server.data / "pgdyno.conf").open("a") as file:
        print("commit_delay = 5", file=file)
    done = change(server, {"work_mem": "8MB"})
    assert server.values("jit", "commit_delay", "work_mem") == {"jit": "off", "commit_delay": "5", "work_mem": "8MB"}
    assert "From pgdyno's experiment old." in done["changes"][0]["evidence"]
    assert "include 'pgdyno.conf'" not in server.files()["postgresql.conf"]
    server.append("work_mem = 1MB")
    assert "work_mem is not in force" in change(server, action="report", check=True)["warnings"][0]


@pytest.mark.parametrize("settings", [NEW, NEW | CANNOT_START], ids=["a change", "a rollback"])
def test_killed_at_any_step_the_next_run_brings_the_old_settings_or_the_new(server, settings):
    outcomes = []
    while not change(server, settings, at=len(outcomes) + 1, unrehearsed=True):
        assert change(server, action="report")["up"]
        outcomes.append(server.values(*NEW))
        assert outcomes[-1] == (NEW if "pgdyno.conf" in server.files() else OLD)
        if outcomes[-1] == NEW:
            change(server, action="undo")
    assert outcomes == ([OLD] * 5 + [NEW] * 2 if settings == NEW else [OLD] * len(outcomes))
    assert len(outcomes) >= 7


def test_a_lost_connection_does_not_stop_it_between_stop_and_start(server):
    assert change(server, NEW, at=5, signal=signal.SIGHUP)["restarted"]


@pytest.mark.root
@pytest.mark.xdist_group("chunks")
def test_a_sysctl_is_set_kept_for_the_next_boot_and_undone(lab, server):
    knob, folder = Path("/proc/sys/vm/dirtytime_expire_seconds"), lab.folder / "sysctl.d"
    before, name, file = knob.read_text(), f"vm.{knob.name}", folder / "99-zz-pgdyno.conf"
    folder.mkdir()
    for other in ("99-sysctl.conf", "zz.conf"):
        (folder / other).write_text(f"{name} = 1\n")
    try:
        done = change(server, sysctls={name: 43199}, sysctl_file=str(file))
        assert (knob.read_text(), file.read_text(), done["restarted"]) == ("43199\n", f"{name} = 43199\n", False)
        assert [warning.split()[0] for warning in done["warnings"]] == [str(folder / "zz.conf")]
        change(server, action="undo", sysctl_file=str(file))
        assert (knob.read_text(), file.exists()) == (before, False)
    finally:
        knob.write_text(before)


class DebianCluster(Server):
    """Under a root of its own, so that the machine's clusters are not touched."""

    def debian(self, *command):
        environment = {"PATH": "/usr/bin:/bin", "PG_CLUSTER_CONF_ROOT": str(self.folder)}
        return subprocess.check_output(
            list(map(str, command)), env=environment, cwd="/", text=True, **self.account.credentials()
        )

    def create(self):
        self.version = self.bindir.parent.name
        self.config = self.folder / self.version / "main"
        places = ["--datadir", self.data, "--socketdir", self.folder, "--logfile", self.folder / "log", "--port", 5432]
        self.debian("pg_createcluster", *places, "--locale=C", self.version, "main", "--", "--no-sync", "--auth=trust")
        (self.config / "environment").write_text("BUCKET = 'mine'\n")
        self.append(f"external_pid_file = '{self.folder}/pid'")

    def control(self, action, *_):
        self.debian("pg_ctlcluster", self.version, "main", action)


@pytest.mark.skipif(not shutil.which("pg_ctlcluster"), reason="Debian's tools are not installed")
def test_a_debian_cluster_is_restarted_by_its_own_tool_and_can_still_be_upgraded(servers):
    cluster = servers(kind=DebianCluster)
    (cluster.config / "environment").write_text("BUCKET = 'read anew'\n")
    assert "shared memory" in change(cluster, NEW | CANNOT_START, unrehearsed=True)["error"]
    assert (change(cluster, NEW)["restarted"], cluster.values(*NEW)) == (True, NEW)
    assert cluster.sql("CREATE TEMP TABLE t (x text); COPY t FROM PROGRAM 'printenv BUCKET'; TABLE t") == "read anew"
    # pg_upgradecluster takes postgresql.conf along, and not what that includes.
    (cluster.config / "pgdyno.conf").unlink()
    cluster.control("restart")
    assert cluster.values(*OLD) == OLD
