"""The dashboard, served by `pgdyno serve` and drawn by Chromium."""

import csv
import io
import re
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dashboard import ALL_DRAWN, TOKEN, chromium, client_of, downloaded, drawn, served, tab, upload
from lab import eventually
from web_results import SERVER_LOG

MATRIX = """name: from the browser
workload: {scale: 1, duration: 2s, clients: CLIENTS}
vary:
  settings.wal_write_chunk_size: [8192, 1024]
settings.full_page_writes: off
accept_risks: [full_page_writes]
repeats: 2
objective: wal_write_bytes_per_txn
"""
GRID = "repeat,settings.application_name,workload.clients,tps,p99_ms\n" + "".join(
    f"{repeat},{name},{clients},{100 * clients + repeat},{clients}\n"
    for repeat in (1, 2)
    for name in ("plain", "=1+1")
    for clients in (1, 2, 4)
)
RANGES = "[...document.querySelectorAll('.timed canvas')].map(c => Chart.getChart(c).scales.x).map(x => [x.min, x.max])"
SLOW = {"timeout": 900_000}  # The engine may have to be built.


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def address(chunks):
    with served(chunks) as own:
        yield own


def test_a_user_launches_cancels_resumes_and_takes_the_export(lab, browser):
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    hosts = {"picked": local, "broken": local | {"ansible_python_interpreter": "/nonexistent"}}
    with (
        served(lab, "-i", lab.write("lab.yml", {"all": {"hosts": hosts}})) as first,
        tab(browser, first, expected=["400 (BAD REQUEST)"]) as page,
    ):
        page.goto(f"/sign-in#token={TOKEN}")
        page.get_by_role("link", name="Launch the demo").click()
        page.get_by_label("Matrix", exact=True).fill(MATRIX)
        expect(page.locator("#fault")).to_contain_text("Line 2: workload.clients")
        page.get_by_label("Matrix", exact=True).fill(MATRIX.replace("CLIENTS", "2"))
        page.get_by_label("broken").uncheck()
        expect(page.locator("#outline")).to_contain_text("4 trials, about")
        page.get_by_role("button", name="Launch").click()
        expect(page.locator("#live .log")).to_contain_text("TASK", **SLOW)
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("h1")).to_contain_text("cancelled", **SLOW)
        page.get_by_role("button", name="Resume").click()
        page.wait_for_selector("#live")
    eventually(lab.load_is_running, 900)  # With no web server.
    with served(lab) as second, tab(browser, second) as page:
        page.goto("/experiments/from the browser")
        expect(page.locator("#live ~ #results #effects[data-drawn]")).to_be_visible(**SLOW)
        expect(page.locator("h1")).to_contain_text("done", **SLOW)
        assert len(drawn(page, "effects")[0][0]) == 4
        page.get_by_role("link", name="Recommendation").click()
        page.get_by_role("link", name="ALTER SYSTEM").click()
        exported = downloaded(page, page.get_by_role("link", name="Download pgdyno.sql")).decode()
        assert exported == lab.run("export", 1, "--format", "alter-system").stdout
        assert exported.strip() == page.locator("#exported").inner_text().strip()


def test_a_user_goes_from_the_answer_to_a_trial_and_zooms(chunks, browser, address):
    trial = next(each for each in chunks.trials if 1024 in each["factors"].values())
    with tab(browser, address, viewport={"width": 1200, "height": 1400}) as page:
        page.goto("/")
        page.get_by_role("link", name="chunks <b>{{ 7 * 7 }}").click()
        assert page.locator(".verdict").inner_text().startswith("Change to wal_write_chunk_size=1024")
        (points, _), (gains,) = drawn(page, "effects")
        assert sorted(p["x"] for p in points) == sorted(t["metrics"]["wal_write_bytes_per_txn"] for t in chunks.trials)
        assert gains[0]["x"] == chunks.json("recommend", 1)["recommendations"][0]["gain_pct"]
        assert downloaded(page, page.locator("#effects [data-save=png]")).startswith(b"\x89PNG")
        page.get_by_role("link", name=f"Trial {trial['id']}", exact=True).click()
        assert len(drawn(page, "timeline")) >= 5
        assert drawn(page, "percentiles")[0][0][-1]["y"] == trial["metrics"]["max_ms"]
        expect(page.locator("#differences tbody :is(th, td)")).to_have_text(["wal_write_chunk_size", "8kB", "1kB"])
        rows = list(csv.DictReader(io.StringIO(downloaded(page, page.locator("#timeline [data-save=csv]")).decode())))
        assert max(float(row["max_ms"]) for row in rows if int(row["second"]) >= 0) <= trial["metrics"]["max_ms"]
        whole, box = page.evaluate(RANGES)[0], page.locator("#timeline canvas").first.bounding_box()
        page.mouse.move(box["x"] + 400, box["y"] + 80)
        page.mouse.down()
        page.mouse.move(box["x"] + 900, box["y"] + 80, steps=3)
        page.mouse.up()
        page.wait_for_url("**/*from=*")
        (zoomed,) = {tuple(each) for each in page.evaluate(RANGES)}
        assert zoomed[1] - zoomed[0] < whole[1] - whole[0]
        page.get_by_role("button", name="Show all").press("Enter")
        assert (page.evaluate(RANGES)[-1], "from=" in page.url) == (whole, False)
        page.get_by_role("link", name="Overlay on the baseline").click()
        assert len(drawn(page, "timeline")[1]) == len(drawn(page, "percentiles")[0]) == 2


def test_every_page_fits_a_narrow_dark_window(browser, address):
    paths = ["/", "/launch", "/upload", "/hosts", "/compare?experiment=1", "/trials/1", "/experiments/1"]
    with tab(browser, address, viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        for path in [*paths, "/experiments/1/recommendation", "/experiments/1/log"]:
            page.goto(path)
            page.wait_for_function(ALL_DRAWN)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_an_upload_asks_for_the_token_and_its_charts_download_without_formulas(lab, browser):
    with served(lab) as own, tab(browser, own, expected=["401 (UNAUTHORIZED)"]) as page:
        page.goto("/upload")
        page.get_by_label("Or paste").fill(GRID)
        page.get_by_label("Name").fill("grid")
        page.get_by_role("button", name="Import").click()
        for typed in ("wrong", TOKEN):
            page.get_by_label("Token").fill(typed)
            page.get_by_label("Token").press("Enter")
            expect(page.get_by_text("That is not the token")).to_be_visible(visible=typed != TOKEN)
        link = page.get_by_role("link", name="grid")
        expect(link).to_be_visible()
        expect(page.get_by_label("Name")).to_have_value("")
        assert page.evaluate("Object.keys(sessionStorage).filter((key) => key.startsWith('draft'))") == []
        link.click()
        assert [point["y"] for point in drawn(page, "load")[0][0]] == [101.5, 201.5, 401.5]
        assert len(drawn(page, "heat")[0][0]) == 6
        for figure in ("effects", "load", "heat"):
            rows = csv.DictReader(io.StringIO(downloaded(page, page.locator(f"#{figure} [data-save=csv]")).decode()))
            assert {row["settings.application_name"] for row in rows} == {"plain", "'=1+1"}
        chart = page.locator("#load canvas").first
        box = chart.evaluate("(canvas) => Chart.getChart(canvas).legend.legendHitBoxes[0]")
        chart.click(position={"x": box["left"] + 5, "y": box["top"] + 5})
        page.wait_for_url(re.compile("hide=load"))
        page.reload()
        drawn(page, "load")
        shown = chart.evaluate("(canvas) => Chart.getChart(canvas).getSortedVisibleDatasetMetas().map((m) => m.index)")
        assert shown == [2, 3]  # Each line has its means and its trials.


def test_a_long_log_keeps_its_spike_and_gains_detail_when_zoomed_and_a_history_is_drawn(lab, browser):
    worst_us = [900_000 if second == 2000 else 2000 + second % 7 for second in range(3500)]
    log = "".join(f"{1_700_000_000 + at} 2 {1000 + us} {1000**2 + us**2} 1000 {us}\n" for at, us in enumerate(worst_us))
    for files in ({"pgbench_log.1": log}, {"postgresql.log": SERVER_LOG}):
        assert upload(client_of(lab.home), files).status_code == 201
    with served(lab) as own, tab(browser, own) as page:
        page.goto("/trials/1")
        thinned = drawn(page, "timeline")[1][0]
        assert (len(thinned) < 1100, max(point["y"] for point in thinned)) == (True, 900)
        page.locator("#spikes").get_by_role("link").first.click()
        page.wait_for_url("**/*from=*")
        zoomed = drawn(page, "timeline")[1][0]
        assert ({b["x"] - a["x"] for a, b in pairwise(zoomed)}, max(point["y"] for point in zoomed)) == ({1}, 900)
        page.goto("/experiments/2")
        assert [point["y"] for point in drawn(page, "history")[-1][0]] == [2] * 12


def test_the_api_gives_what_the_cli_prints(chunks):
    client = client_of(chunks.home)
    (listed,) = client.get("/api/v1/experiments").json["experiments"]
    assert chunks.json("list")["experiments"][0].items() < listed.items()
    assert client.get("/api/v1/experiments/1").json == chunks.json("show", 1)
    assert client.get("/api/v1/experiments/1/recommendations").json == chunks.json("recommend", 1)
    assert client.get("/api/v1/hosts").json["hosts"][0]["facts"]["cpus"] >= 1
    assert "checkpoint complete" in client.get("/api/v1/trials/1/files/server.log").text
    assert client.get("/api/v1/trials/1/files/..%2f..%2f..%2fplan.json").status_code == 404


def test_bundles_from_one_dashboard_upload_to_another_once(chunks, tmp_path):
    source, target = client_of(chunks.home), client_of(tmp_path)
    bundles = {f"{t['id']}.tar.gz": source.get(f"/api/v1/trials/{t['id']}/bundle").data for t in chunks.trials}
    assert upload(target, dict(list(bundles.items())[:2])).json["imported"] == 2
    assert target.get("/api/v1/experiments/1/recommendations").json["recommendations"][0]["verdict"] == "inconclusive"
    assert [upload(target, bundles).json["imported"] for _ in range(2)] == [4, 0]
    ours, theirs = (each.get("/api/v1/experiments/1/recommendations").json for each in (source, target))
    assert ours["recommendations"][0]["summary"] == theirs["recommendations"][0]["summary"]


def test_a_bundle_whose_facts_would_break_the_pages_is_refused(chunks, tmp_path):
    files = {f"b/{file.name}": file.read_bytes() for file in Path(chunks.trials[0]["bundle"]).iterdir()}
    answer = upload(client_of(tmp_path), files | {"b/storage.json": '{"data": {"mount_options": null}}'})
    assert (answer.status_code, "storage.data.mount_options" in answer.json["error"]) == (400, True)
