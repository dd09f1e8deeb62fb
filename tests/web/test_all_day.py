"""Everyday work in the browser: nothing needs the terminal, nothing typed is lost, and nothing shown misleads."""

import csv
import io
import re
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from dashboard import TOKEN, chromium, client_of, downloaded, drawn, served, tab, upload
from lab import released_home
from pgdyno.reports.document import file_stem
from printouts import summary
from web_results import SERVER_LOG, client_with_results

SLOW = {"timeout": 600_000}
VISIBLE = "[...document.querySelectorAll('#timeline canvas')].map(c => Chart.getChart(c).isDatasetVisible(0))"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def signed_in(page):
    page.goto(f"/sign-in#token={TOKEN}")
    page.wait_for_url("/")


def test_from_a_question_to_a_running_experiment_and_its_deletion(lab, browser):
    with served(lab) as address, tab(browser, address, expected=["400", "401", "409"]) as page:
        page.goto("/ask")
        page.get_by_label("Setting", exact=True).fill("wal_compression")
        expect(page.locator("#setting-hint")).to_contain_text("one of pglz, lz4")
        for name, value in {"Values": "off, lz5", "Scale": "1", "Each trial lasts": "2s"}.items():
            page.get_by_label(name, exact=True).fill(value)
        page.get_by_role("button", name="Write the matrix").click()
        expect(page.get_by_role("alert").first).to_contain_text("nearest is lz4")
        page.get_by_label("Values").fill("off, lz4")
        page.get_by_role("button", name="Write the matrix").click()
        editor = page.get_by_label("Matrix", exact=True)
        editor.fill(edited := editor.input_value().replace("repeats: auto", "repeats: 50"))
        page.reload()
        expect(editor).to_have_value(edited)
        page.get_by_label("Start from").select_option("demo")
        page.get_by_role("button", name="Load").click()  # It asks, and is told no.
        page.evaluate("localStorage.setItem('pgdyno-token', 'an old one')")
        page.get_by_role("button", name="Launch").dblclick()
        expect(page.locator("#token-dialog .problem")).to_contain_text("no longer the right one")
        page.locator("#token-dialog").get_by_label("Token").fill(f"{address}/sign-in#token={TOKEN}")
        page.keyboard.press("Enter")
        expect(page.locator("#state")).to_have_text("running", **SLOW)
        finished = page.locator("[name=trial]:enabled")
        finished.first.check(**SLOW)
        expect(finished).not_to_have_count(finished.count(), **SLOW)
        expect(finished.first).to_be_checked()
        page.get_by_text("Rename, annotate or delete").click()
        page.get_by_role("button", name="Delete the experiment").click()
        expect(page.locator("#housekeeping .problem")).to_contain_text("cancel")
        page.get_by_label("Note", exact=True).fill("typed before a reload")
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#state")).to_have_text("cancelled", **SLOW)
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#note")).to_have_text("typed before a reload")
        (own,) = lab.json("list")["experiments"]
        lab.run("note", own["id"], "written elsewhere")
        page.get_by_text("Rename, annotate or delete").click()
        page.get_by_label("Name", exact=True).fill("renamed")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#note")).to_have_text("written elsewhere")
        page.get_by_text("Rename, annotate or delete").click()
        for answer in ("Keep", "Delete"):
            page.get_by_role("button", name="Delete the experiment").click()
            page.locator("#confirm-dialog").get_by_role("button", name=answer).click()
        expect(page.get_by_text("There are no experiments yet")).to_be_visible()


def test_a_probe_is_started_from_the_hosts_page(lab, browser):
    with served(lab) as address, tab(browser, address, expected=["400"]) as page:
        signed_in(page)
        page.goto("/hosts")
        page.get_by_label("Filesystem").fill("ext9")
        page.get_by_role("button", name="Probe").click()
        expect(page.locator("#probe [role=status]")).to_contain_text("ext4")
        page.get_by_label("Filesystem").fill("")
        page.get_by_role("button", name="Probe").click()
        expect(page.get_by_role("region", name="Probes of local")).to_contain_text("directory", **SLOW)


def test_an_overlay_hides_a_trial_everywhere_and_names_what_it_leaves_out(lab, browser):
    home = released_home(lab.folder)
    bare = upload(client_of(home), {"a": summary(5)}).json["experiments"][0]["id"]
    trials = [lab.json("show", name)["trials"][0]["id"] for name in ("pinned", "crashed", bare)]
    with served(lab) as address, tab(browser, address, viewport={"width": 400, "height": 900}) as page:
        page.goto(f"/compare?trial={','.join(map(str, trials))}")
        drawn(page, "timeline")
        expect(page.locator("#without-series")).to_contain_text(f"trial {trials[2]}")
        entries = page.locator("#timeline .legend button")
        assert all(0 <= box["x"] <= box["x"] + box["width"] <= 400 for box in (e.bounding_box() for e in entries.all()))
        entries.first.click()
        assert (entries.count(), set(page.evaluate(VISIBLE))) == (2, {False})
        assert downloaded(page, page.locator("#timeline [data-save=png]")).startswith(b"\x89PNG")


def test_limits_follow_the_reader_across_tabs_and_into_the_report(lab, browser):
    client_with_results(lab.home)
    with served(lab) as address, tab(browser, address) as page:
        page.goto("/experiments/2/recommendation")
        page.get_by_label("Throughput, at least").fill("2,000")
        page.get_by_label("Objective").select_option("p99_ms")
        page.get_by_role("button", name="Recommend").click()
        for name in ("Results", "Recommendation"):
            page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_label("Throughput, at least")).to_have_value("2,000")
        report = downloaded(page, page.get_by_role("link", name="Download a report")).decode()
        assert "best 99th percentile latency? It must keep these limits" in report


def test_two_pastes_are_offered_for_comparison_and_a_form_names_its_own_fields(lab, browser):
    with served(lab) as address, tab(browser, address, expected=["400"]) as page:
        signed_in(page)
        page.goto("/upload")
        page.get_by_label("Or paste").fill("repeat;tps\n1;1,234\n")
        page.get_by_role("button", name="Import").click()
        expect(page.locator("#outcome")).to_contain_text("“A CSV's decimal mark” set to point")
        for number, rates in enumerate(((100, 101, 102), (150, 151, 153)), 1):
            page.get_by_label("Or paste").fill("".join(map(summary, rates)))
            page.get_by_role("button", name="Import").click()
            expect(page.locator("#outcome")).to_contain_text(f"pasted (#{number})")
        page.get_by_role("link", name="Compare it with").click()
        expect(page.locator(".verdict")).to_contain_text("It is an improvement")


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("size=1MB", [2, 1]),
        ("size = 64kb", [2, 1]),
        ("#1", [1]),
        ("change slower", [2]),
        ("keep", []),
        ("done #2", [2]),
    ],
)
def test_search_finds_what_the_list_prints(tmp_path, words, found):
    listed = client_with_results(tmp_path).get("/api/v1/experiments", query_string={"q": words}).json
    assert [each["id"] for each in listed["experiments"]] == found


def test_a_report_on_pasted_runs_makes_nothing_up(tmp_path):
    client = client_of(tmp_path)
    for variant, rates in {"a": (100, 101), "b": (150, 151)}.items():
        upload(client, {"runs": "".join(map(summary, rates))}, name="отчёт", label=f"variant={variant}")
    answer = client.get("/api/v1/experiments/1/report")
    assert ("random order" in answer.text, "None" in answer.text, "s defaults" in answer.text) == (True, False, False)
    assert "filename*=UTF-8''%D0%BE" in answer.headers["Content-Disposition"]
    assert len(set(map(file_stem, ("отчёт", "報告", "🙂", "🙃", "कि", "की")))) == 6
    upload(client, {"log": SERVER_LOG})
    assert "<h1>" in client.get("/api/v1/experiments/2/report", headers={"Accept": "text/html,*/*;q=0.8"}).text


def test_the_comparisons_metric_is_the_same_in_either_order_and_pooling_is_on_the_page(tmp_path):
    client = client_of(tmp_path)
    for objective, rates in (("tps", (100, 101)), ("mean_ms", (110, 111))):
        upload(client, {"runs": "".join(map(summary, rates))}, name=objective, objective=objective)
    for query in ("experiment=1&experiment=2", "experiment=2&experiment=1"):
        assert "by mean latency" in client.get(f"/compare?{query}").text
        assert "by throughput" in client.get(f"/compare?{query}&objective=tps").text
    assert "Pooled from" in client.get("/experiments/1/recommendation?pooled=true").text


def test_crash_tests_are_listed_and_a_csv_keeps_its_storage(tmp_path):
    client = client_of(released_home(tmp_path))
    (test, *_), page = client.get("/api/v1/hosts").json["hosts"][0]["crash_tests"], client.get("/hosts").text
    assert (f'/trials/{test["trial"]}"' in page, "survived" in page, test["lost_commits"]) == (True, True, 0)
    rows = csv.DictReader(io.StringIO(client.get("/api/v1/experiments/crashed/export?format=csv").text))
    assert '"filesystem"' in next(rows)["in_force"]


def test_the_matrix_from_a_logs_advice_runs(lab):
    lab.json("import", lab.write("server.log", SERVER_LOG))
    matrix = yaml.safe_load(lab.run("history", 1, "--matrix").stdout)
    # Its own trials would each span two checkpoint timeouts.
    matrix["workload"] |= {"scale": 1, "rate": 100, "warmup": 0, "duration": "1s"}
    ran = lab.json("run", lab.write("test.yml", matrix | {"repeats": 1, "engine": "system"}))
    assert {t["factors"]["variant"]: t["state"] for t in ran["trials"]} == dict.fromkeys(matrix["variants"], "done")


def test_every_page_links_only_to_routes_that_exist(tmp_path):
    app = client_of(tmp_path).application
    templates = "".join(file.read_text() for file in Path(app.root_path, "templates").glob("*.html"))
    named = set(re.findall(r"""(?:address|url_for)\(["'](\w+\.\w+)["']""", templates))
    assert len(named) > 10 and named <= set(app.view_functions)
