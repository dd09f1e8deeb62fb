"""Real servers that take turns under load."""

import json
import os
import signal
import time
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import eventually
from pgdyno_agent.formats.own_clock import OwnClock
from pgdyno_agent.system import processes

SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}
# The setting does nothing here but say how much work a transaction is.
SIZED = {"sql": "SELECT count(*) FROM generate_series(1, current_setting('gin_fuzzy_search_limit')::int)"}


def part(trial, name):
    return json.loads(Path(trial["bundle"], f"{name}.json").read_text())


def postmasters(lab):
    files = sorted(lab.state.glob("experiments/*/trials/*/volumes/data/mount/pgdyno/data/postmaster.pid"))
    return [int(file.read_text().split()[0]) for file in files]


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(0, 99)), min_size=1), st.data())
def test_the_own_clock_counts_the_turns_and_not_the_rests(lengths, data):
    turns, now = [], 1000
    for work, rest in lengths:
        turns.append((now, now + work))
        now += work + rest
    moment = data.draw(st.integers(1000, turns[-1][1]))
    assert OwnClock(turns).at(moment) == 1000 + sum(max(0, min(end, moment) - start) for start, end in turns)


def test_two_engines_get_the_same_time_never_at_once_and_their_rests_count_in_nothing(lab, system_engine):
    variants = {
        "slow": {"engine": "system", "settings.gin_fuzzy_search_limit": 20_000},
        "quick": {"engine": "patched", "settings.gin_fuzzy_search_limit": 2000},
        "broken": {"settings.wal_level": "minimal"},
    }
    workload = {"script": SIZED, "scale": 1, "clients": 2, "warmup": "1s", "duration": "2s"}
    matrix = lab.matrix(workload=workload, lab_settings=SMALL, variants=variants, paired=True, repeats="auto")
    shown = lab.json("run", matrix, status=1)
    first = {trial["factors"]["variant"]: trial for trial in shown["trials"] if trial["repeat"] == 1}
    assert "max_wal_senders" in first.pop("broken")["error"]
    spans = {name: part(trial, "turns")["spans"] for name, trial in first.items()}
    assert all(one[1] <= other[0] for one, other in pairwise(sorted(spans["slow"] + spans["quick"])))
    for name, trial in first.items():
        metrics = trial["metrics"]
        assert len(spans[name]) > 10
        assert metrics["transactions"] == pytest.approx(2 * metrics["tps"])
        # By Little's law. With the rests in them, the latencies would make twice as many clients.
        assert metrics["tps"] * metrics["mean_ms"] / 1000 == pytest.approx(2, rel=0.25)
        assert not {"p99_ms", "max_ms"} & metrics.keys()
        assert part(trial, "settings")["max_wal_size"]["value"] == "32MB"

    (advice,) = shown["recommendations"]
    assert (advice["verdict"], advice["choices"]) == ("change", {"variant": "quick"})
    repeats = {name: [t["repeat"] for t in shown["trials"] if t["factors"]["variant"] == name] for name in variants}
    assert repeats["broken"] == [1, 2]
    assert 3 <= len(repeats["quick"]) == len(repeats["slow"]) < 20
    assert "turns cannot judge p99_ms" in lab.run("recommend", 1, "--objective", "p99_ms").stdout
    assert [each for each in ("conf", "ansible") if "wal_size" in lab.run("export", 1, "--format", each).stdout] == []
    assert "regression" in lab.run("compare", "patched", "system", "--fail-on-regression", status=1).stderr
    assert lab.leftovers() == []


def test_a_resting_server_does_no_work_and_a_killed_one_has_its_whole_repeat_run_again(lab):
    workload = {"tool": "sysbench", "script": "oltp_write_only", "table_size": 1000, "duration": "4s"}
    matrix = lab.matrix(workload=workload, settings=SMALL, vary={"settings.geqo": ["on", "off"]}, paired=True)
    run = lab.start("run", matrix)
    eventually(lambda: len(lab.processes("sysbench")) == len(postmasters(lab)) == 2, 900)

    def is_wholly_at_rest(postmaster):
        statuses = processes.statuses()
        return {statuses[pid][0] for pid in [postmaster, *processes.children(postmaster)] if pid in statuses} == {"T"}

    for postmaster in postmasters(lab):
        eventually(lambda: is_wholly_at_rest(postmaster), 5)  # noqa: B023
    os.kill(postmasters(lab)[0], signal.SIGKILL)
    run.communicate()
    trials = lab.json("show", "test")["trials"]
    assert (run.returncode, [trial["state"] for trial in trials]) == (0, ["superseded"] * 2 + ["done"] * 2)
    assert all(trial["metrics"]["wal_bytes"] > trial["metrics"]["transactions"] > 0 for trial in trials[2:])
    assert lab.leftovers() == []


def test_ctrl_c_leaves_no_server_stopped_and_ansible_alone_takes_turns_too(lab):
    keys = {"settings": SMALL, "vary": {"settings.geqo": ["on", "off"]}, "paired": True}
    run = lab.start("run", lab.matrix(workload={"scale": 1, "duration": "1h"}, **keys))
    eventually(lambda: len(lab.load_is_running()) == 2, 900)
    time.sleep(0.5)
    run.send_signal(signal.SIGINT)
    assert "pgdyno resume 1" in run.communicate()[1]
    assert lab.leftovers() == []

    plan = lab.write("plan.json", lab.run("plan", lab.matrix(name="alone", **keys), "--json").stdout)
    lab.playbook("matrix", pgdyno_plan=plan, pgdyno_bundles=lab.folder / "out")
    lab.run("import", "out")
    assert [len(part(trial, "turns")["spans"]) > 3 for trial in lab.json("show", "alone")["trials"]] == [True, True]


def test_servers_that_do_not_fit_in_memory_together_are_refused_before_any_trial(lab):
    each = f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') * 0.55 / 2**20:.0f}MB"
    matrix = lab.matrix(settings={"shared_buffers": each}, vary={"settings.geqo": ["on", "off"]}, paired=True)
    assert "memory" in lab.run("run", matrix, status=2).stderr
    assert {trial["state"] for trial in lab.json("show", "test")["trials"]} == {"queued"}
