"""Exports on a real server that is not the lab's: loaded, read back, applied and rolled back."""

import subprocess
from pathlib import Path

import pytest

from pgdyno.production.export import FORMATS
from pgdyno.production.prescription import Prescription, Setting
from pgdyno.store.store import Store
from servers import inventory_of

ADVISED = {"wal_write_chunk_size": "1kB", "max_wal_size": "32MB", "cluster_name": "it's {{ 7 * 7 }}"}


@pytest.fixture
def patched(chunks, servers):
    with Store(chunks.home) as store:
        return servers(bindir=Path(store.trials.details(chunks.trials[0]["id"])["engine"]["bindir"]))


def script_for(*settings):
    return "\n".join(FORMATS["alter-system"].render(Prescription(["a\nDROP x;"], list(settings), {}, {})))


def test_the_conf_starts_a_server_without_touching_its_addresses_or_logging(chunks, patched):
    untouched = patched.values("port", "unix_socket_directories", "log_line_prefix", "restart_after_crash")
    (patched.data / "pgdyno.conf").write_text(chunks.run("export", 1, "--format", "conf").stdout)
    patched.append("include 'pgdyno.conf'")
    patched.control("restart")
    assert patched.values(*ADVISED | untouched) == ADVISED | untouched


def test_alter_system_takes_effect_and_its_rollback_puts_back_what_was_there(chunks, patched):
    patched.sql("ALTER SYSTEM SET max_wal_size = '3GB'; ALTER SYSTEM SET search_path = '$user', 'a b';")
    stored = set(patched.files()["postgresql.auto.conf"].splitlines())
    awkward = {
        "shared_preload_libraries": "auto_explain, pg_prewarm",
        "search_path": "x, y",
        "log_line_prefix": "\\'; --",
    }
    settings = [Setting(name, value, False, False) for name, value in awkward.items()]
    script = script_for(*settings)
    printed = patched.sql(chunks.run("export", 1, "--format", "alter-system").stdout + script)
    patched.control("restart")
    assert patched.values(*ADVISED | awkward) == ADVISED | awkward
    patched.sql("\n".join(line for line in printed.splitlines() if line.startswith("ALTER")))
    assert set(patched.files()["postgresql.auto.conf"].splitlines()) == stored


def test_alter_system_gets_past_an_extension_that_is_not_loaded_and_stops_first_on_a_stock_engine(server):
    settings = [
        Setting(name, "7", False, False)
        for name in ("commit_delay", "auto_explain.log_min_duration", "commit_siblings")
    ]
    with pytest.raises(subprocess.CalledProcessError):
        server.sql(script_for(*settings, Setting("wal_write_chunk_size", "4096", False, True)))
    assert "commit_delay" not in server.files()["postgresql.auto.conf"]
    printed = server.sql(script_for(*settings))
    assert all(f"{each.name} = '7'" in server.files()["postgresql.auto.conf"] for each in settings)
    server.sql("\n".join(line for line in printed.splitlines() if line.startswith("ALTER")))
    assert "=" not in server.files()["postgresql.auto.conf"]


def test_a_file_shows_its_diff_in_check_mode_then_installs_once_and_restarts(chunks, lab, patched):
    export, before = lab.write("export.yml", chunks.run("export", 1, "--format", "ansible").stdout), patched.files()
    command = ["apply", export, "-i", inventory_of(patched)]
    checked = lab.run(*command, "--check").stdout
    assert ("+include_if_exists 'pgdyno.conf'" in checked, "restart is needed for cluster_name" in checked) == (
        True,
        True,
    )
    assert patched.files() == before
    applied = lab.run(*command, "--restart").stdout
    assert ("Warning" in applied, patched.values(*ADVISED)) == (False, ADVISED)
    assert applied.splitlines()[-1].startswith("db: The server is up, with the new settings: max_wal_size = 32MB")
    installed = patched.files()
    assert "with the same settings as before" in lab.run(*command).stdout
    assert patched.files() == installed


def test_advice_that_needs_the_patch_is_refused_by_a_stock_server(chunks, server):
    refused = chunks.run("apply", 1, "-i", inventory_of(server), status=1)
    assert 'unrecognized configuration parameter "wal_write_chunk_size"' in refused.stderr
    assert "stock engine" in refused.stdout
    assert refused.stdout.splitlines()[-1] == "db: The server is up, with the old settings."
