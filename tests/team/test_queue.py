"""Experiments that share a host, and a controller that comes back."""

import itertools
import os
import signal

from dashboard import client_of, served
from lab import SHORT, eventually

READS = {"engine": "system", "workload": SHORT | {"script": "select-only"}}


def finished(lab, number):
    return [each for each in lab.json("show", number)["trials"] if each["state"] == "done"]


def test_a_short_question_does_not_wait_for_a_long_one(lab):
    night = lab.write("night.yml", {"name": "night", "repeats": 500, **READS})
    with lab.start("run", night) as long:
        eventually(lab.load_is_running)
        question = lab.write("question.yml", {"name": "question", "repeats": 3, **READS})
        with lab.start("run", question) as short:
            host = eventually(lambda: next((h for h in lab.json("queue")["hosts"] if h["waiting"] and h["running"]), 0))
            assert {host["running"]["name"], host["waiting"][0]["name"]} == {"night", "question"}
            assert host["waiting"][0]["starts"] >= host["running"]["starts"] and host["running"]["owner"]
            assert "night (#1)" in client_of(lab.home).get("/queue").text
            short.communicate()
        assert short.returncode == 0
        long.send_signal(signal.SIGINT)
        long.communicate()
    order = sorted((each["bundle"] for number in (1, 2) for each in finished(lab, number)), key=os.path.getmtime)
    assert len(list(itertools.groupby("/experiments/2/" in each for each in order))) >= 4
    assert lab.json("queue")["hosts"] == [{"host": "local", "running": None, "waiting": []}]
    kept = lab.json("cancel", 1, "--discard")
    assert (kept["state"], list(kept["trial_counts"])) == ("done", ["done"])


def test_the_dashboard_takes_up_what_a_reboot_interrupted(lab):
    with lab.start("run", lab.matrix(repeats=3, **READS)) as running:
        eventually(lab.load_is_running)
        for pid in (running.pid, *lab.processes()):
            if os.path.exists(f"/proc/{pid}"):
                os.kill(pid, signal.SIGKILL)
    eventually(lambda: lab.json("show", 1)["state"] == "interrupted")
    with served(lab, "--resume"):
        eventually(lambda: lab.json("show", 1)["state"] == "done")
    assert len(finished(lab, 1)) == 3
