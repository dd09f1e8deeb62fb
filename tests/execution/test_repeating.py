"""More repeats for a real experiment, and fewer for one that cannot work."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dashboard import TOKEN, chromium, served, tab
from made_up import made_up
from pgdyno.execution.host_worker import hopeless

SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}


def test_extend_adds_repeats_with_fresh_seeds_and_plan_learns_the_noise(lab):
    matrix = lab.matrix(settings=SMALL, vary={"settings.work_mem": ["4MB", "5MB"]})
    unknown = lab.json("plan", matrix)["outlook"]
    assert (unknown["smallest_gain_pct"], unknown["turns_would_help"]) == (None, True)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            first = lab.json("run", matrix)
        finally:
            hog.kill()
    assert all("disturbed" in trial["warning_codes"] for trial in first["trials"])
    assert "paired: true" in first["recommendations"][0]["summary"]

    for options, message in [
        (["--repeats", 0], "greater than or equal to 1"),
        (["--repeats", 10**6], "the limit is"),
        (["--time", "1s"], "one repeat takes about"),
        (["--time", "soon"], "time:"),
        (["--time", "1h", "--repeats", 2], "not both"),
    ]:
        assert message in lab.run("extend", "test", *options, status=2).stderr
    with chromium() as browser, served(lab) as address, tab(browser, address) as page:
        page.goto(f"/sign-in#token={TOKEN}")
        page.get_by_role("link", name="test", exact=True).click()
        page.get_by_label("More repeats").fill("1")
        page.get_by_role("button", name="Run them").click()
        page.wait_for_selector("#live")
        assert "still running" in lab.run("extend", "test", "--repeats", 1, status=2).stderr
        expect(page.locator("h1")).to_contain_text("done", timeout=900_000)
        page.get_by_role("link", name="Make work_mem=5MB the baseline").click()
        expect(page.locator(".verdict")).to_contain_text("Judged against work_mem=5MB")
    more = lab.json("extend", "test", "--repeats", 1)
    assert (more["id"], more["trials"][:2]) == (first["id"], first["trials"])
    seeds = {(t["repeat"], json.loads(Path(t["bundle"], "spec.json").read_text())["seed"]) for t in more["trials"]}
    assert [len(set(each)) for each in (seeds, *zip(*seeds, strict=True))] == [3, 3, 3]
    assert [len(row["values"]) for row in more["recommendations"][0]["comparison"]] == [3, 3]

    few, many = (
        lab.json("plan", lab.matrix(settings=SMALL, vary={"settings.geqo": ["on", "off"]}, repeats=count))["outlook"]
        for count in (3, 30)
    )
    assert (few["experiments"], few["smallest_gain_pct"] > many["smallest_gain_pct"] > 0) == ([1], True)
    assert lab.leftovers() == []


def test_identical_failures_stop_an_experiment_early(lab):
    workload = {"script": {"sql": "SELECT * FROM missing"}, "scale": 1, "duration": "1s"}
    matrix = lab.matrix(workload=workload, settings=SMALL, vary={"settings.geqo": ["on", "off"]}, repeats=50)
    message = lab.run("run", matrix, status=1).stderr
    assert "stopped early, since the first 3 trials failed" in message
    assert 'relation "missing" does not exist' in message
    assert lab.json("compare", "test", "--fail-on-regression", status=1)["unmeasured"] == 1
    assert lab.leftovers() == []


@pytest.mark.parametrize(
    ("states", "is_hopeless"), [("fff.....", True), ("ff......", False), ("fdff....", False), ("f.f.f...", False)]
)
def test_failures_that_may_be_one_configurations_own_stop_nothing(states, is_hopeless):
    names = {"f": "failed", "d": "done", ".": "queued"}
    trials = [
        replace(trial, state=names[letter], error=f"client {trial.id} aborted")
        for trial, letter in zip(made_up([1, 1], repeats=4), states, strict=True)
    ]
    assert bool(hopeless(trials)) == is_hopeless
