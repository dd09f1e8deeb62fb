"""The pages and the API over imported results, whose truth is known and whose names are hostile."""

import csv
import io
import itertools
import re

import jsonschema
import pytest
from openapi_spec_validator import validate

from dashboard import BEARER, client_of, upload
from pgdyno.usecases import timelines

MARKUP = "<img src=x onerror=alert(1)>'\"{{ 7 * 7 }}"
SIZES = {"1MB": 1.5, "64kB": 1, MARKUP: 0.5}
PAGES = ["/", "/launch", "/upload", "/hosts", "/compare?experiment=1&experiment=2", "/compare?trial=1,2", "/trials/3"]
PAGES += ["/experiments/1", "/experiments/1/recommendation", "/compare?experiment=1"]
READS = {
    "/experiments": "",
    "/experiments/{name}": "",
    **{
        f"/experiments/{{name}}/{part}": ""
        for part in ("trials", "progress", "recommendations", "charts", "logs/{log}")
    },
    **dict.fromkeys(
        (
            "/trials/{trial_id}",
            "/trials/{trial_id}/series",
            "/trials/{trial_id}/outline",
            "/hosts",
            "/inventories",
            "/matrices",
        ),
        "",
    ),
    "/overlay": "?trial=1,2",
    "/comparison": "?first=1&second=2",
}


def table(speed):
    rows = [["repeat", "host", "settings.size", "workload.clients", "tps", "p99_ms"]]
    for repeat, (size, gain), clients in itertools.product((1, 2, 3), reversed(SIZES.items()), (1, 4)):
        rows.append([repeat, MARKUP, size, clients, speed * gain * clients * (1 + repeat / 1000), 10 * gain])
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    made = client_of(tmp_path_factory.mktemp("home"))
    for name, speed in ((MARKUP, 1000), ("100%_slower", 500)):
        assert upload(made, {"results.csv": table(speed)}, name=name).status_code == 201
    return made


def test_every_route_is_described_and_answers_as_described(client):
    described = client.get("/api/v1/openapi.json").json
    validate(described)
    routed = {rule.rule for rule in client.application.url_map.iter_rules() if rule.rule.startswith("/api/")}
    assert {re.sub(r"<(\w+:)?(\w+)>", r"{\2}", rule) for rule in routed} == described["paths"].keys()
    for path, query in READS.items():
        answer = client.get("/api/v1" + path.format(name=1, trial_id=1, log="ansible") + query)
        schema = described["paths"][f"/api/v1{path}"]["get"]["responses"]["200"]["content"]["application/json"][
            "schema"
        ]
        jsonschema.validate(answer.json, {**schema, "components": described["components"]})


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


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", [2, 1]),
        ("q=%25_S", [2]),
        ("q=settings.size", [2, 1]),
        ("q=_x", []),
        ("state=failed", []),
        ("host=other", []),
        ("per_page=1&page=2", [1]),
        ("page=3", []),
    ],
)
def test_experiments_are_searched_filtered_and_paged(client, query, ids):
    assert [each["id"] for each in client.get(f"/api/v1/experiments?{query}").json["experiments"]] == ids


def test_the_list_has_each_headline(client):
    headline = client.get("/api/v1/experiments").json["experiments"][0]["headline"]
    assert (headline["verdicts"], headline["gain_pct"]) == ({"change": 2}, pytest.approx(200))


def test_trials_sort_by_what_a_value_means(client):
    def column(sort):
        return client.get(f"/api/v1/experiments/1/trials?sort={sort}").json["trials"]

    assert list(dict.fromkeys(t["factors"]["settings.size"] for t in column("settings.size"))) == [
        "64kB",
        "1MB",
        MARKUP,
    ]
    assert column("-tps")[0]["metrics"]["tps"] == pytest.approx(6018)


def test_the_charts_have_the_means_of_the_trials(client):
    charts = client.get("/api/v1/experiments/1/charts").json
    cells = {(cell["y"], cell["x"]): cell["mean"] for cell in charts["heat_map"]["cells"]}
    assert cells == pytest.approx({(size, n): 1002 * gain * n for size, gain in SIZES.items() for n in (1, 4)})
    lines = charts["against_load"]["lines"]
    assert [(line["choices"]["settings.size"], len(line["points"])) for line in lines] == [
        (s, 6) for s in reversed(SIZES)
    ]


def test_limits_in_the_address_change_the_advice_and_the_export(client):
    def advised(query):
        return client.get(f"/api/v1/experiments/1/recommendations?{query}").json["recommendations"][0]

    assert advised("")["choices"] == advised("max.p99_ms=")["choices"] == {"settings.size": "1MB"}
    assert advised("max.p99_ms=12")["choices"] == {"settings.size": "64kB"}
    assert "size = '64kB'" in client.get("/api/v1/experiments/1/export?max.p99_ms=12&where=clients=4").text


def test_a_bad_limit_stays_in_the_form_beside_its_error(client):
    page = client.get("/experiments/1/recommendation?max.p99_ms=soon&min_gain_pct=7")
    assert (page.status_code, 'value="soon"' in page.text, 'value="7"' in page.text) == (400, True, True)
    assert "limits.p99_ms: expected a number" in page.text


def test_an_import_cannot_be_resumed_or_run_again(client):
    assert client.post("/api/v1/experiments/1/resume", headers=BEARER).status_code == 400
    assert "has no matrix" in client.get("/launch?from=1").text


def test_a_spike_is_laid_to_the_phase_in_which_its_response_waited():
    worst = {-2: 9000, 20: 300, 21: 200, 33: 3500, 50: 100}
    seconds = list(range(-5, 60))
    series = {"second": seconds, "max_ms": [worst.get(second) for second in seconds]}
    found = timelines.Timeline.of(series).spikes([{"start": 10, "write_s": 20, "sync_s": 2}])
    assert [(spike["second"], spike["checkpoint_phase"]) for spike in found] == [
        (33, "sync"),
        (20, "write"),
        (50, None),
    ]


def test_a_thinned_series_keeps_every_spike_and_stall_at_its_second():
    odd = {7: 900, 20_001: 0, 43_199: 500, 30_000: None}
    timeline = timelines.Timeline.of(
        {"second": range(43_200), "tps": [odd.get(second, 100) for second in range(43_200)]}
    )
    line = timeline.outline(0, 43_200, 500)["lines"]["tps"]
    points = dict(zip(line["seconds"], line["values"], strict=True))
    assert ({at: value for at, value in points.items() if value != 100}, len(points) < 1100) == (
        {7: 900, 20_001: 0, 43_199: 500},
        True,
    )
    assert timeline.outline(5, 9, 500)["lines"]["tps"] == {
        "seconds": [4, 5, 6, 7, 8, 9],
        "values": [100, 100, 100, 900, 100, 100],
    }


def test_an_empty_home_says_what_to_do(tmp_path):
    client = client_of(tmp_path)
    assert "pgdyno run demo" in client.get("/").text
    assert ["/launch" in client.get(path).text.partition("<main")[2] for path in ("/hosts", "/compare")] == [True, True]
