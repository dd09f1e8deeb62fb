"""The pages, with hostile names, bad parameters and little to show."""

import pytest
from typer.testing import CliRunner

from dashboard import BEARER, client_of, upload
from made_up import made_up
from pgdyno.cli import app
from pgdyno.model.records import Goal
from pgdyno.results.results_csv import write_results
from pgdyno_web.formatting import FILTERS
from web_results import MARKUP, SERVER_LOG, client_with_results

PAGES = ["/", "/launch", "/upload", "/hosts", "/compare?experiment=1&experiment=2", "/compare?trial=1,2", "/trials/3"]
PAGES += ["/experiments/1", "/experiments/1/recommendation", "/compare?experiment=1"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return client_with_results(tmp_path_factory.mktemp("home"))


@pytest.mark.parametrize("path", PAGES)
def test_names_stay_text(client, path):
    page = client.get(path)
    assert (page.status_code, "<img src=x" in page.text, "&#34;49" in page.text) == (200, False, False)


@pytest.mark.parametrize("value", ["", "0", "-1", "9" * 30, "1e999", "nan", "\0", "²", "%", MARKUP])
def test_no_parameter_makes_the_server_fail(client, value):
    names = [
        "q",
        "state",
        "host",
        "page",
        "per_page",
        "sort",
        "warning",
        "objective",
        "min_gain_pct",
        "max.tps",
        "min.x",
    ]
    names += [
        "accept_risks",
        "stock_only",
        "condition",
        "x",
        "y",
        "all",
        "format",
        "where",
        "from",
        "offset",
        "trial",
        "to",
        "buckets",
    ]
    paths = ["/", "/launch", "/compare", "/experiments/1", "/experiments/1/recommendation"]
    paths += ["/api/v1/experiments/1/export", "/api/v1/experiments/1/logs/ansible", "/api/v1/trials/1/outline"]
    answers = {(path, name): client.get(path, query_string={name: value}) for path in paths for name in names}
    answers |= {path: client.get(path + value) for path in ("/trials/", "/experiments/", "/api/v1/trials/1/files/")}
    assert [key for key, answer in answers.items() if answer.status_code >= 500] == []
    assert [key for key, each in answers.items() if each.mimetype == "text/html" and "<img src=x" in each.text] == []


def test_a_bad_limit_stays_in_the_form_beside_its_error(client):
    page = client.get("/experiments/1/recommendation?max.p99_ms=soon&min_gain_pct=7")
    assert (page.status_code, 'value="soon"' in page.text, 'value="7"' in page.text) == (400, True, True)
    assert "The limit on 99th percentile latency: expected a number" in page.text


def test_an_import_cannot_be_resumed_or_run_again(client):
    assert client.post("/api/v1/experiments/1/resume", headers=BEARER).status_code == 400
    assert "has no matrix" in client.get("/launch?from=1").text


def test_an_empty_home_says_what_to_do(tmp_path):
    client = client_of(tmp_path)
    assert "Launch the demo" in client.get("/").text
    assert ["/launch" in client.get(path).text.partition("<main")[2] for path in ("/hosts", "/compare")] == [True, True]


def test_a_server_log_gets_its_history_and_a_matrix_that_can_be_launched(tmp_path):
    client = client_of(tmp_path)
    upload(client, {"postgresql.log": SERVER_LOG, "postgresql.conf": "max_wal_size = 1GB"})
    page = client.get("/experiments/1").text
    for words in ("Set max_wal_size = ", "Unmeasured", "0 timed, 12 forced by WAL", ">stall<"):
        assert words in page
    assert "Unmeasured" in client.get("/").text
    matrix = client.get("/api/v1/experiments/1/matrix").data
    assert client.post("/api/v1/plans", data=matrix, headers=BEARER).json["combinations"] >= 2


def test_a_comparison_names_the_stand_in_disk_that_all_its_trials_shared(tmp_path):
    client, disk = client_of(tmp_path), "emulated hdd disk"
    upload(client, {"r.csv": write_results(made_up([100, 200], stand_in=disk), Goal())})
    assert f"not a real disk: {disk}<" in client.get("/compare?trial=1,2").text
    assert disk in CliRunner().invoke(app, "compare 1", env={"PGDYNO_HOME": str(tmp_path)}).stdout


def test_a_findings_statement_is_code_and_stays_text():
    shown = FILTERS["with_code"]
    assert shown("<b> in `SELECT '<i>`'`, so") == "&lt;b&gt; in <code>SELECT &#39;&lt;i&gt;`&#39;</code>, so"
    assert shown("a <b> and one `") == "a &lt;b&gt; and one `"
