"""The API's description, lists and charts."""

import re

import jsonschema
import pytest
from openapi_spec_validator import validate

from dashboard import client_of, upload
from lab import released_home
from web_results import MARKUP, SIZES, client_with_results

READS = {
    "/experiments": "",
    "/experiments/{name}": "",
    **{
        f"/experiments/{{name}}/{part}": ""
        for part in ("trials", "progress", "recommendations", "charts", "why", "trend", "logs/{log}")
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


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return client_with_results(tmp_path_factory.mktemp("home"))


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


def test_a_request_without_a_body_may_say_that_it_is_json(client):
    for path in ("/api/v1/experiments", "/api/v1/experiments/1"):
        named = client.get(path, content_type="application/json")
        assert (named.status_code, named.json) == (200, client.get(path).json)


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


def test_a_sweep_that_raises_the_threads_with_the_clients_is_one_line(tmp_path):
    client = client_of(tmp_path)
    upload(client, {"r.csv": "repeat,workload.clients,workload.threads,tps\n1,1,1,100\n1,8,4,700\n1,16,4,900"})
    (line,) = client.get("/api/v1/experiments/1/charts").json["against_load"]["lines"]
    assert [(point["load"], point["tps"]) for point in line["points"]] == [(1, 100), (8, 700), (16, 900)]


def test_a_trial_is_held_against_the_baseline_of_its_own_condition_and_repeat(client):
    trials = {each["id"]: each for each in client.get("/api/v1/experiments/1").json["trials"]}
    last = client.get(f"/api/v1/trials/{max(trials)}").json
    baseline = trials[last["baseline_trial"]]
    assert (baseline["repeat"], baseline["factors"]) == (3, {"settings.size": MARKUP, "workload.clients": 4})
    assert last["differences"] == [{"key": "settings.size", "values": [MARKUP, "1MB"]}]


def test_pooled_advice_for_one_condition_names_its_experiments(client):
    (advice,) = client.get("/api/v1/experiments/1/recommendations?pooled=true&where=clients=4").json["recommendations"]
    assert (advice["condition"], sorted(advice["experiments"])) == ({"workload.clients": 4}, [1, 2])


def test_limits_in_the_address_change_the_advice_and_the_export(client):
    def advised(query):
        return client.get(f"/api/v1/experiments/1/recommendations?{query}").json["recommendations"][0]

    assert advised("")["choices"] == advised("max.p99_ms=")["choices"] == {"settings.size": "1MB"}
    assert advised("max.p99_ms=12")["choices"] == {"settings.size": "64kB"}
    assert "Change to size=64kB" in client.get("/api/v1/experiments/1/export?max.p99_ms=12&where=clients=4").text


def test_the_report_downloads_under_a_plain_name(client):
    report = client.get("/api/v1/experiments/2/report")
    assert (report.headers["Content-Disposition"], "The answer" in report.text) == (
        "attachment; filename=100-_slower.html",
        True,
    )


def test_real_trials_crash_tests_and_probes_are_described_too(tmp_path):
    client = client_of(released_home(tmp_path))
    described = client.get("/api/v1/openapi.json").json
    for name, trial_id in ((1, 1), (2, 7), (2, 8), (4, 9)):
        for path, query in (READS | {"/experiments/4/history": ""}).items():
            if name == 4 and path.endswith("trend"):  # A server's log has no results to follow.
                continue
            answer = client.get("/api/v1" + path.format(name=name, trial_id=trial_id, log="ansible") + query)
            content = described["paths"][f"/api/v1{path.replace('/4/', '/{name}/')}"]["get"]["responses"]["200"][
                "content"
            ]
            schema = {**content["application/json"]["schema"], "components": described["components"]}
            assert list(jsonschema.Draft202012Validator(schema).iter_errors(answer.json)) == []
