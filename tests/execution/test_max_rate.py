"""The highest rate within a limit, on a real server whose capacity queueing theory gives."""

import re

from dashboard import chromium, drawn, served, tab
from made_up import advice, made_up

SLEEP = {"sql": "SELECT pg_sleep(current_setting('gin_fuzzy_search_limit')::int / 1000.0)"}


def test_a_trial_closes_in_on_the_rate_and_confirms_it(lab):
    workload = {"script": SLEEP, "scale": 1, "duration": "2s"}
    settings = {"max_wal_size": "32MB", "gin_fuzzy_search_limit": 10}
    matrix = lab.matrix(workload=workload, settings=settings, objective="max_rate", limits={"mean_ms": 100})
    shown = lab.json("run", matrix)
    (trial,) = shown["trials"]
    # One client that needs 10 ms can never do 100 a second. How close it comes is for the benchmark.
    assert (0 < trial["metrics"]["max_rate"] < 100, trial["metrics"]["mean_ms"] <= 100) == (True, True)
    assert "tps at a mean latency under 100 ms" in shown["recommendations"][0]["summary"]
    lab.run("report", 1, "--output", lab.folder / "report.md")
    assert "against the rate" in (lab.folder / "report.md").read_text()
    with chromium() as browser, served(lab) as address, tab(browser, address) as page:
        page.goto("/experiments/1")
        assert trial["metrics"]["max_rate"] in [point["x"] for point in drawn(page, "load")[0][0]]
        page.goto("/trials/1")
        assert page.locator("#rates tbody tr").last.inner_text().split()[2:3] == ["confirming"]


def test_the_answer_gives_the_rates_and_holds_only_for_the_limits_that_were_used():
    setups, edge = [{"workload": {"held_to": "a p99 under 50 ms"}}] * 2, [{"p99_ms": 49.9}, {"p99_ms": 49.99}]
    trials = made_up([3100, 4200], metric="max_rate", setups=setups, also=edge, repeats=200)
    found = advice(trials, objective="max_rate", limits={"p99_ms": {"max": 50}}).summary
    assert re.match(r"Change to x=1: it holds 4,2\d0 tps at a p99 under 50 ms; the baseline holds 3,1\d0\.", found)
    assert advice(trials, objective="max_rate", limits={"p99_ms": {"max": 20}}).verdict == "inconclusive"
    assert advice(trials, objective="p99_ms").verdict == "inconclusive"
