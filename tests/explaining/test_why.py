"""`why`, on a real run with a planted cause."""

import re

import pytest
from playwright.sync_api import expect

from dashboard import chromium, drawn, served, tab
from planted import CAUSES


@pytest.mark.root
def test_a_lost_index_is_named_in_the_terminal_on_the_pages_and_in_a_report(lab):
    matrix, pattern = CAUSES["a lost index"]
    ran = lab.json("run", lab.matrix(**matrix | {"collect": "waits, statements, profile", "repeats": 4}))
    assert [trial["warnings"] for trial in ran["trials"] if "not_collected" in trial["warning_codes"]] == []
    (explained,) = lab.json("why", 1)["explanations"]
    first = explained["findings"][0]
    assert (first["kind"], bool(re.search(pattern, first["summary"]))) == ("statement", True)
    statement, *others = explained["statements"]  # On a busy machine, those that pgbench starts with show too.
    assert statement["plan_changed"] and not any("pgbench_accounts WHERE" in each["text"] for each in others)
    assert first["value"] == pytest.approx(statement["ms"][1] - statement["ms"][0], rel=0.05)
    # The rest of a transaction is the client's wait for a CPU, which other tests make long.
    assert explained["ms"][0] < first["value"] < explained["ms"][1]
    assert sum(after for _, after in explained["time"].values()) == pytest.approx(explained["ms"][1], rel=0.2)
    assert "1. Each transaction spends" in lab.run("why", 1).stdout
    lab.run("report", 1, "--output", "report.html")
    assert (lab.folder / "report.html").read_text().count("Its plan changed") == 1
    with served(lab) as address, chromium() as browser, tab(browser, address) as page:
        page.goto("/experiments/1/why")
        expect(page.locator("#statements")).to_contain_text("the plan changed")
        expect(page.locator("#findings code").first).to_contain_text("SELECT abalance FROM pgbench_accounts")
        expect(page.locator("main")).not_to_contain_text(re.compile(r"`|select_\w+_[0-9a-f]{6}"))
        expect(page.locator("#statements details p").first).to_have_text("The baseline's")
        assert len(drawn(page, "spent")[0][0]) == 2
        assert {"PostgresMain", "ExecSeqScanWithQualProject"} <= {
            bar["frame"]["name"] for bar in drawn(page, "flames")[0][0]
        }
        page.set_viewport_size({"width": 400, "height": 900})
        timing = page.locator("#statements td.number").last.bounding_box()
        assert timing["x"] + timing["width"] <= 400
        page.goto("/trials/1")
        assert len(drawn(page, "timeline")) >= 6
        expect(page.locator("#spikes")).to_contain_text("What the server was doing")


def test_one_after_another_an_older_engine_names_what_it_lacks_and_the_trial_stands(lab):
    matrix, _ = CAUSES["a sleep"]
    lab.env["PATH"] = f"{lab.folder}:{lab.env['PATH']}"
    lab.write("perf", "#!/bin/sh\necho no events; exit 1").chmod(0o755)  # The fault.
    keys = {"engine": "system", "paired": False, "repeats": 2, "collect": ["waits", "statements", "profile"]}
    trials = lab.json("run", lab.matrix(**matrix | keys))["trials"]
    assert {(trial["state"], "not_collected" in trial["warning_codes"]) for trial in trials} == {("done", True)}
    document = lab.json("why", 1)
    (explained,) = document["explanations"]
    assert "It lacks profile: perf failed: no events." in document["notes"]
    assert explained["time"]["Timeout: PgSleep"] == pytest.approx(explained["ms"], rel=0.35)
    assert explained["worst"] == []
    (of_the_tail,) = lab.json("why", 1, "--objective", "max_ms")["explanations"]
    assert [line.split(", ")[1] for line in of_the_tail["worst"]] == [
        "the median one of the baseline",
        "the median one of variant=planted",
    ]
    assert "the clients' time went on pg_sleep" in lab.run("why", 1, "--objective", "max_ms").stdout
    assert [(each["text"], each["plans"][0]) for each in explained["statements"]] == [
        ("SELECT pg_sleep(current_setting(?)::int / ?)", ["Result"])
    ]


def test_collecting_statements_leaves_a_measured_checkpoint_no_more_files_to_sync(lab):
    workload = {"script": {"sql": "CHECKPOINT"}, "scale": 1, "clients": 1, "transactions": 1}
    synced = []
    for number, collect in enumerate(([], ["statements"]), start=1):
        lab.run("run", lab.matrix(workload=workload, repeats=1, collect=collect))
        (log,) = lab.folder.glob(f"**/experiments/{number}/bundles/*/*/server.log")
        synced.append(int(re.findall(r"sync files=(\d+)", log.read_text())[-1]))
    assert synced[1] <= synced[0] + 1
