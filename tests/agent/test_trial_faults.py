"""Real trials that go wrong, or whose results should not be believed."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from lab import eventually


def test_settings_that_the_engine_lacks_or_rejects_are_reported_before_any_trial(lab):
    """Only the engine itself can tell that it lacks what another version has."""
    matrix = lab.matrix(
        engine="system",
        settings={"checkpoint_segments": 3, "datestyle": "soon"},
        vary={"settings.timezone": ["UTC", "x"]},
    )
    message = lab.run("run", matrix, status=2).stderr
    assert "has no such setting. The nearest is checkpoint_" in message
    assert "settings.datestyle" in message
    assert "rejects 'x'" in message
    assert {trial["state"] for trial in lab.json("show", "test")["trials"]} == {"queued"}


def test_a_patch_that_does_not_apply_is_reported_by_name(lab):
    lab.write("0001-wrong.patch", "--- a/configure\n+++ b/configure\n@@ -1 +1 @@\n-no such line\n+anything\n")
    matrix = lab.matrix(engine="mine", engines={"mine": {"patches": ["0001-wrong.patch"]}})
    assert "patch 0001-wrong.patch does not apply" in lab.run("run", matrix, status=2).stderr


def test_failed_trials_keep_their_logs_and_do_not_stop_the_rest(lab):
    lab.write("own.sql", "\\set id random(1, 100000 * :scale)\r\nINSERT INTO notes VALUES (:id, '{{ 1 / 0 }}');\r\n")
    workload = {"scale": 1, "clients": 2, "transactions": 200, "protocol": "prepared"}
    workload |= {
        "script": ["select-only@1", {"file": "own.sql", "weight": 3}],
        "setup": "CREATE TABLE notes (n int, t text)",
    }
    variants = {
        "good": {},
        "no start": {"settings.wal_level": "minimal"},
        "aborts": {"settings.default_transaction_read_only": "on"},
        "clamped": {"settings.wal_buffers": "8kB"},
    }
    shown = lab.json("run", lab.matrix(workload=workload, variants=variants), status=1)
    trials = {trial["factors"]["variant"]: trial for trial in shown["trials"]}
    assert (trials["good"]["state"], trials["good"]["metrics"]["transactions"]) == ("done", 400)
    assert "weight: 3" in (Path(trials["good"]["bundle"]) / "load.log").read_text()
    assert "max_wal_senders" in trials["no start"]["error"]
    assert "FATAL" in (Path(trials["no start"]["bundle"]) / "server.log").read_text()
    assert "read-only transaction" in trials["aborts"]["error"]
    assert trials["aborts"]["metrics"] == {}
    assert "asked for 8kB, the server uses 32kB" in trials["clamped"]["error"]
    assert len(lab.json("recommend", "test")["recommendations"][0]["excluded"]) == 3
    assert lab.leftovers() == []


def test_the_installed_engine_works_and_warns_of_a_rate_not_kept(lab, system_engine):
    script = {"sql": "UPDATE pgbench_accounts SET abalance = 1 WHERE aid <= 200;\n\\sleep 20 ms\nSELECT :client_id"}
    workload = {"script": script, "scale": 1, "duration": "2s", "rate": 500, "latency_limit": "50ms", "cache": "cold"}
    (trial,) = lab.json("run", lab.matrix(engine="system", workload=workload))["trials"]
    assert {"rate_not_kept", "no_checkpoint"} <= set(trial["warning_codes"])
    assert trial["metrics"]["skipped"] > trial["metrics"]["transactions"] > 0
    assert ("wal_write_bytes" in trial["metrics"]) == (int(trial["engine"]["version"][:2]) >= 18)


def test_ctrl_c_keeps_finished_trials_leaves_nothing_and_can_be_resumed(lab):
    run = lab.start("run", lab.matrix(workload={"scale": 1, "duration": "3s"}, repeats=2))
    eventually(lambda: list(lab.home.glob("experiments/1/bundles/local/0*")), 900)
    eventually(lab.load_is_running)
    (data,) = lab.state.glob("experiments/*/trials/*/volumes/data/mount/pgdyno/data")
    _, _, _, _, socket_folder, tcp_address, *_ = (data / "postmaster.pid").read_text().splitlines()
    assert (Path(socket_folder).stat().st_mode & 0o077, data.stat().st_mode & 0o077, tcp_address) == (0, 0, "")
    run.send_signal(signal.SIGINT)
    assert "pgdyno resume 1" in run.communicate()[1]
    assert lab.leftovers() == []
    assert not Path(socket_folder).exists()
    stopped = lab.json("show", "test")
    assert (stopped["state"], [trial["state"] for trial in stopped["trials"]]) == ("cancelled", ["done", "queued"])
    resumed = lab.json("resume", "test")
    assert (resumed["state"], resumed["trials"][0], resumed["trials"][1]["state"]) == (
        "done",
        stopped["trials"][0],
        "done",
    )


@pytest.mark.ansible
def test_ansible_alone_provisions_once_and_runs_a_planned_matrix(lab):
    planned = lab.run("plan", lab.matrix(settings={"cluster_name": "{{ 1 / 0 }}"}, repeats=2), "--json").stdout
    assert not lab.home.exists()
    assert not lab.state.exists()
    variables = {"pgdyno_plan": lab.write("plan.json", planned), "pgdyno_bundles": lab.folder / "out"}
    assert "changed=0" not in lab.playbook("matrix", "--check", **variables)
    assert not lab.state.exists()
    assert "changed=0" not in lab.playbook("provision", **variables)
    assert "changed=0" in lab.playbook("provision", "--check", **variables)
    assert "changed=0" in lab.playbook("provision", **variables)
    lab.playbook("trial", pgdyno_trial=2, **variables)
    first = json.loads((lab.folder / "out/local/00002/bundle.json").read_text())
    lab.playbook("matrix", **variables)
    assert json.loads((lab.folder / "out/local/00002/bundle.json").read_text()) == first
    assert lab.leftovers() == []
    lab.run("import", "out")
    assert [(trial["repeat"], trial["state"]) for trial in lab.json("show", "test")["trials"]] == [
        (1, "done"),
        (2, "done"),
    ]


def test_a_trial_whose_postmaster_is_killed_runs_again_and_is_not_held_against_it(lab):
    run = lab.start("run", lab.matrix(workload={"scale": 1, "duration": "3s"}, settings={"max_wal_size": "32MB"}))
    eventually(lab.load_is_running, 900)
    (pid_file,) = lab.state.glob("experiments/*/trials/*/volumes/data/mount/pgdyno/data/postmaster.pid")
    os.kill(int(pid_file.read_text().split()[0]), signal.SIGKILL)
    run.communicate()
    killed, again = lab.json("show", "test")["trials"]
    assert (run.returncode, killed["state"], again["state"]) == (0, "superseded", "done")
    assert killed["error"] == "the server was stopped from outside the trial"
    assert lab.leftovers() == []


def test_two_versions_get_the_same_data_checksums_unless_the_matrix_varies_them(lab, system_engine):
    variants = {"new": {}, "old": {"engine": "system"}, "unchecked": {"storage.data_checksums": "off"}}
    trials = lab.json("run", lab.matrix(variants=variants, settings={"max_wal_size": "32MB"}))["trials"]
    read_back = {
        trial["factors"]["variant"]: json.loads(Path(trial["bundle"], "settings.json").read_text())["data_checksums"][
            "value"
        ]
        for trial in trials
    }
    assert read_back == {"new": "on", "old": "on", "unchecked": "off"}
    assert lab.json("recommend", "test")["recommendations"][0]["comparison"][2]["changes"] == {
        "storage.data_checksums": "off"
    }


@pytest.mark.root
@pytest.mark.ansible
def test_a_home_that_fills_up_says_so_and_can_be_resumed(lab):
    lab.home.mkdir()
    subprocess.run(["mount", "--types=tmpfs", "--options=size=16M", "tmpfs", lab.home], check=True)
    try:
        run = lab.start("run", lab.matrix(workload={"scale": 1, "duration": "2s"}, settings={"max_wal_size": "32MB"}))
        eventually(lab.load_is_running, 900)
        with contextlib.suppress(OSError):
            (lab.home / "filler").write_bytes(bytes(16 << 20))
        complaints = [
            run.communicate()[1],
            lab.run("resume", 1, status=1).stderr,
            lab.run("run", "demo", status=1).stderr,
        ]
        assert [each for each in complaints if f"{lab.home}, is full" not in each or "Traceback" in each] == []
        (lab.home / "filler").unlink()
        assert [trial["state"] for trial in lab.json("resume", 1)["trials"]] == ["done"]
    finally:
        eventually(lambda: not lab.processes("pgdyno.execution.background"))
        subprocess.run(["umount", lab.home], check=True)
