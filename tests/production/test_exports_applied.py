"""Exports on a real server that is not the lab's: loaded, read back, applied and rolled back."""

import getpass
import os
import subprocess
from pathlib import Path

import pytest

from pgdyno.production.export import FORMATS
from pgdyno.production.prescription import Prescription, Setting
from pgdyno.store.store import Store
from pgdyno_agent.host.lab import Lab as HostLab

ADVISED = {"wal_write_chunk_size": "1kB", "max_wal_size": "32MB", "cluster_name": "it's {{ 7 * 7 }}"}


class Production:
    def __init__(self, lab, bindir):
        self.host = HostLab.from_options({})
        self.bindir, self.data = bindir, lab.folder / "production"
        self.data.mkdir()
        self.host.hand_over(self.data)
        self.run("initdb", "--no-sync", "--auth=trust", "-D", self.data)
        self.append(f"listen_addresses = ''\nunix_socket_directories = '{self.data}'")
        self.control("start")

    def run(self, program, *arguments, **options):
        command = [self.bindir / program, *arguments]
        return subprocess.check_output(command, text=True, cwd="/", **self.host.credentials(), **options).strip()

    def control(self, action):
        self.run("pg_ctl", action, "-D", self.data, "-l", self.data / "log")

    def append(self, text):
        with (self.data / "postgresql.conf").open("a") as file:
            print(text, file=file)

    def sql(self, script):
        return self.run("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-h", self.data, "postgres", input=script)

    def values(self, names):
        return {name: self.sql(f"SHOW {name}") for name in names}

    def files(self):
        return {file.name: file.read_text() for file in self.data.glob("*.conf")}


@pytest.fixture
def server(chunks, lab):
    with Store(chunks.home) as store:
        made = Production(lab, Path(store.trials.details(chunks.trials[0]["id"])["engine"]["bindir"]))
    yield made
    made.control("stop")


def test_the_conf_starts_a_server_without_touching_its_addresses_or_logging(chunks, server):
    untouched = server.values(["port", "unix_socket_directories", "log_line_prefix", "restart_after_crash"])
    (server.data / "pgdyno.conf").write_text(chunks.run("export", 1, "--format", "conf").stdout)
    server.append("include 'pgdyno.conf'")
    server.control("restart")
    assert server.values(ADVISED | untouched) == ADVISED | untouched


def test_alter_system_takes_effect_and_its_rollback_puts_back_what_was_there(chunks, server):
    server.sql("ALTER SYSTEM SET max_wal_size = '3GB'; ALTER SYSTEM SET search_path = '$user', 'a b';")
    stored = set(server.files()["postgresql.auto.conf"].splitlines())
    awkward = {
        "shared_preload_libraries": "auto_explain, pg_prewarm",
        "search_path": "x, y",
        "log_line_prefix": "\\'; --",
    }
    settings = [Setting(name, value, False, False) for name, value in awkward.items()]
    script = "\n".join(FORMATS["alter-system"].render(Prescription(["a\nDROP x;"], settings, {}, {})))
    printed = server.sql(chunks.run("export", 1, "--format", "alter-system").stdout + script)
    server.control("restart")
    assert server.values(ADVISED | awkward) == ADVISED | awkward
    server.sql("\n".join(line for line in printed.splitlines() if line.startswith("ALTER")))
    assert set(server.files()["postgresql.auto.conf"].splitlines()) == stored


@pytest.fixture
def apply(lab, server):
    inventory = lab.inventory(
        pgdyno_apply_user=server.host.user if os.geteuid() == 0 else getpass.getuser(),
        pgdyno_apply_psql=str(server.bindir / "psql"),
        pgdyno_apply_connection=f"host={server.data} dbname=postgres",
        pgdyno_apply_sysctl_file=str(lab.folder / "sysctl.conf"),
    )
    return lambda export, *options, status=0: (
        lab.run("apply", lab.write("export.yml", export), "-i", inventory, *options, status=status).stdout
    )


def test_apply_shows_its_diff_in_check_mode_then_installs_once(chunks, server, apply):
    export, before = chunks.run("export", 1, "--format", "ansible").stdout, server.files()
    checked = apply(export, "--check")
    assert ("+include 'pgdyno.conf'" in checked, "restart is needed for cluster_name" in checked) == (True, True)
    assert server.files() == before
    assert "changed=1" in apply(export)
    assert server.values(ADVISED) == ADVISED
    assert "changed=0" in apply(export)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"work_mem": "7MB", "shared_preload_libraries": "absent"}, "rolled back"),
        ({"work_mem": "7MB", "no_such_setting": "1"}, "unrecognized configuration parameter"),
        ({"work_mem": "7MB", "jit": "on"}, "ALTER SYSTEM RESET jit"),
    ],
)
def test_an_export_that_cannot_work_leaves_the_server_running_as_it_was(server, apply, settings, cause):
    server.sql("ALTER SYSTEM SET jit = off")
    before = server.files()
    assert cause in apply({"pgdyno_apply_settings": settings}, status=1)
    assert (server.files(), server.values(["work_mem"])) == (before, {"work_mem": "4MB"})


def test_a_server_that_might_not_start_again_is_left_alone(server, apply):
    server.append("shared_preload_libraries = 'absent'")
    before = server.files()
    assert "(shared_preload_libraries)" in apply({"pgdyno_apply_settings": {"shared_buffers": "64MB"}}, status=1)
    assert (server.files(), server.values(["shared_buffers"])) == (before, {"shared_buffers": "128MB"})


@pytest.mark.root
def test_a_sysctl_is_set_and_kept_for_the_next_boot_and_no_restart_is_made_without_need(lab, server, apply):
    knob = Path("/proc/sys/vm/dirtytime_expire_seconds")
    before, started = knob.read_text(), server.sql("SELECT pg_postmaster_start_time()")
    try:
        apply({"pgdyno_apply_settings": {"work_mem": "7MB"}, "pgdyno_apply_sysctls": {f"vm.{knob.name}": 43199}})
        assert (knob.read_text(), (lab.folder / "sysctl.conf").read_text()) == ("43199\n", f"vm.{knob.name} = 43199\n")
    finally:
        knob.write_text(before)
    assert (server.sql("SHOW work_mem"), server.sql("SELECT pg_postmaster_start_time()")) == ("7MB", started)
