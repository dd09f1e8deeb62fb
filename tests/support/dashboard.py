"""Serves the dashboard and drives it: with Flask's client, or with `pgdyno serve` and Chromium."""

import contextlib
import io
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pgdyno_web import create_app
from pgdyno_web.access import Rules

TOKEN = "a-token-for-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
ALL_DRAWN = "() => !document.querySelector('[data-chart]:not([data-drawn])')"
POINTS = "f => [...f.querySelectorAll('canvas')].map(c => Chart.getChart(c).data.datasets.map(d => d.data))"


def client_of(home, offer=None, **rules):
    """It is signed in, as a browser is: it can read, and a change takes BEARER."""
    client = stranger_to(home, offer, **rules)
    client.post("/api/v1/session", headers=BEARER)
    return client


def stranger_to(home, offer=None, **rules):
    return create_app(home, Rules(TOKEN, **rules), offer).test_client()


def upload(client, files, **fields):
    parts = [(io.BytesIO(data.encode() if isinstance(data, str) else data), name) for name, data in files.items()]
    return client.post("/api/v1/imports", data={"file": parts, **fields}, headers=BEARER)


@contextlib.contextmanager
def served(lab, *options, port=0):
    """Yields the address, without its last slash."""
    lab.env["PGDYNO_TOKEN"] = TOKEN
    with lab.start("serve", "--port", port, *options) as server:
        try:
            yield server.stderr.readline().split()[-1].rstrip("/")
        finally:
            server.terminate()
        assert "Traceback" not in (output := server.stderr.read()), output


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextlib.contextmanager
def tab(browser, address, expected=(), **options):
    """Fails on any console message but the `expected`, and on any request that leaves the dashboard."""
    problems = []
    with browser.new_context(base_url=address, **options) as context:
        context.request.post("/api/v1/session", headers=BEARER)
        page = context.new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        yield page
    assert not (left := [problem for problem in problems if not any(part in problem for part in expected)]), left


def drawn(page, figure):
    """The points of each dataset of each of a figure's charts."""
    page.wait_for_selector(f"#{figure}[data-drawn]")
    return page.locator(f"#{figure}").evaluate(POINTS)


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()
