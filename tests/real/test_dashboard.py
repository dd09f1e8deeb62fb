"""The dashboard, served by `pgdyno serve` and drawn by Chromium."""

import shutil
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import sync_playwright

from pgdyno_web import create_app

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
POINTS_DRAWN = "[...document.querySelectorAll('canvas')].map(c => Chart.getChart(c)?.data.datasets[0].data.length)"


@pytest.fixture(scope="module")
def address(chunks):
    with chunks.start("serve", "--port", 0) as server:
        yield server.stderr.readline().split()[-1]
        server.terminate()


def test_a_user_goes_from_the_list_to_charts_and_a_download(chunks, address):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    problems = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address)
        page.get_by_role("link", name="chunks <b>{{ 7 * 7 }}").click()
        page.wait_for_load_state("networkidle")
        assert page.locator(".verdict").inner_text().startswith("Change to wal_write_chunk_size=1024")
        trials, gains, rates, latencies = page.evaluate(POINTS_DRAWN)
        assert (trials, gains) == (6, 2)
        assert rates == latencies >= 5
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the advised configuration").click()
        assert download.value.path().read_text() == chunks.run("export", 1).stdout
        page.get_by_label("Objective").select_option("p99_ms")
        page.get_by_role("button", name="Show").click()
        assert page.get_by_role("columnheader", name="Mean 99th percentile latency").count() == 1
    assert problems == []


def test_the_api_gives_what_the_cli_prints(chunks):
    client = create_app(chunks.home).test_client()
    assert client.get("/api/v1/experiments").json == chunks.json("list")
    assert client.get("/api/v1/experiments/1").json == chunks.json("show", 1)
    assert client.get("/api/v1/experiments/1/recommendations").json == chunks.json("recommend", 1)
    assert client.get("/api/v1/experiments/other").status_code == 404
    assert client.get("/experiments/1?objective=nonsense").status_code == 400


def test_a_foreign_host_name_is_refused(address):
    with pytest.raises(urllib.error.HTTPError, match="400"):
        urllib.request.urlopen(urllib.request.Request(address, headers={"Host": "elsewhere.example"}))


def test_an_empty_home_says_what_to_do(tmp_path):
    assert "pgdyno run demo" in create_app(tmp_path).test_client().get("/").text
