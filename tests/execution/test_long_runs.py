"""Queues, deadlines, cancelling and a full disk, on the local host."""

import json
import subprocess
from pathlib import Path

import pytest

from lab import SHORT, Lab, eventually


def test_a_hung_trial_hits_its_deadline(lab):
    workload = {"script": {"sql": "SELECT pg_sleep(1000);"}, "scale": 1, "duration": "1s"}
    matrix = lab.matrix(workload=workload, settings={"max_wal_size": "32MB"}, deadline="3s")
    (trial,) = lab.json("run", matrix, status=1)["trials"]
    assert trial["error"] == "the load passed its deadline of 3 s"
    assert lab.leftovers() == []


@pytest.mark.slow
def test_experiments_queue_and_two_people_take_turns_on_a_host(lab):
    other = Lab()
    try:
        endless = lab.start("run", lab.matrix(name="endless", workload={"scale": 1, "duration": "1h", "rate": 1}))
        eventually(lab.load_is_running, 900)
        queued = lab.start("run", lab.matrix(name="queued"))
        colleague = other.start("run", other.matrix())
        assert any("waiting for experiment 1" in line for line in queued.stderr)
        eventually(lambda: list(other.state.glob("jobs/*.json")))
        assert not other.processes("postgres")
        assert lab.json("cancel", "endless")["state"] == "cancelled"
        for process in (endless, queued, colleague):
            process.communicate()
        assert [process.returncode for process in (endless, queued, colleague)] == [1, 0, 0]
        windows = [
            json.loads((Path(t["bundle"]) / "window.json").read_text())
            for each, name in ((lab, "queued"), (other, "test"))
            for t in each.json("show", name)["trials"]
        ]
        earlier, later = sorted(windows, key=lambda window: window["start"])
        assert earlier["end"] < later["start"]
        assert lab.leftovers() == other.leftovers() == []
    finally:
        other.close()


@pytest.mark.slow
@pytest.mark.root
def test_trials_that_met_a_full_disk_are_run_again_by_resume(lab):
    lab.state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400M,mode=755", "tmpfs", lab.state], check=True)
    try:
        workload = {**SHORT, "duration": "4s"}
        run = lab.start("run", lab.matrix(workload=workload, settings={"max_wal_size": "64MB"}, repeats=3))
        eventually(lambda: list(lab.home.glob("experiments/1/bundles/local/0*")) and lab.load_is_running(), 900)
        subprocess.run(["dd", "if=/dev/zero", f"of={lab.state}/filler", "bs=1M"], capture_output=True)
        run.communicate()
        assert run.returncode == 1
        first = lab.json("show", "test")["trials"][0]
        (lab.state / "filler").unlink()
        shown = lab.json("resume", "test")
        assert shown["trials"][0] == first
        assert sorted(trial["repeat"] for trial in shown["trials"] if trial["state"] != "superseded") == [1, 2, 3]
    finally:
        lab.run("clean")
        subprocess.run(["umount", lab.state], check=True)
    assert lab.leftovers() == []
