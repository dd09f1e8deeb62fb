"""Who the dashboard lets read and change."""

import re

import pytest

from dashboard import BEARER, TOKEN, client_of, stranger_to
from pgdyno.errors import BadInput
from pgdyno_web import access

MATRIX = "name: m\nworkload: {duration: 1s}"


def addresses(client, method):
    rules = [rule for rule in client.application.url_map.iter_rules() if method in rule.methods]
    return [re.sub("<.*?>", "1", rule.rule) for rule in rules if rule.endpoint != "static"]


@pytest.mark.parametrize("given", [None, "Bearer wrong", "Bearer ", f"Basic {TOKEN}", TOKEN, "Bearer \xe9"])
def test_every_change_needs_the_token_on_loopback_too(tmp_path, given):
    client = client_of(tmp_path)
    headers = {"Authorization": given} if given else {}
    answers = {path: client.post(path, data=MATRIX, headers=headers) for path in addresses(client, "POST")}
    assert len(answers) >= 6
    assert {(each.status_code, each.headers["WWW-Authenticate"]) for each in answers.values()} == {(401, "Bearer")}
    assert client.get("/api/v1/experiments").json["experiments"] == []


@pytest.mark.parametrize("is_shared", [False, True])
def test_nothing_is_shown_without_the_token(tmp_path, is_shared):
    client = stranger_to(tmp_path, is_shared=is_shared)
    shown = [path for path in addresses(client, "GET") if client.get(path).status_code != 401]
    assert shown == ["/sign-in", "/api/v1/health"]
    assert client.get("/", headers=BEARER).status_code == 200


def test_the_cookie_reads_and_never_changes(tmp_path):
    client = stranger_to(tmp_path)
    cookie = client.post("/api/v1/session", headers=BEARER).headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, TOKEN in cookie) == (True, False)
    assert (client.get("/").status_code, client.post("/api/v1/plans", data=MATRIX).status_code) == (200, 401)
    client.delete("/api/v1/session")
    assert client.get("/").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://localhost:8000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_another_site_cannot_change_anything_even_with_the_token(tmp_path, headers, status):
    assert client_of(tmp_path).post("/api/v1/plans", data=MATRIX, headers=BEARER | headers).status_code == status


@pytest.mark.parametrize(
    ("host", "on_loopback", "when_shared"),
    [
        ("localhost:8432", 200, 200),
        ("[::1]:8432", 200, 200),
        ("192.0.2.7", 400, 200),
        ("LAB.example.org:80", 400, 200),
        ("elsewhere.example", 400, 400),
        ("localhost.elsewhere.example", 400, 400),
        ("localhost:1@elsewhere.example", 400, 400),
    ],
)
def test_only_the_dashboards_own_names_are_answered(tmp_path, host, on_loopback, when_shared):
    clients = client_of(tmp_path), client_of(tmp_path, is_shared=True, names=["localhost", "lab.example.org"])
    for path in ("/", "/api/v1/experiments", f"{clients[0].application.static_url_path}/icon.svg"):
        statuses = [client.get(path, headers=BEARER | {"Host": host}).status_code for client in clients]
        assert statuses == [on_loopback, when_shared]


@pytest.mark.parametrize("path", ["/", "/nothing", "/api/v1/experiments/none", "/api/v1/openapi.json"])
def test_every_answer_has_a_strict_content_policy(tmp_path, path):
    headers = client_of(tmp_path).get(path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert ("unsafe" in headers["Content-Security-Policy"], headers["X-Content-Type-Options"]) == (False, "nosniff")


def test_a_generated_token_is_private_and_outlives_the_server(tmp_path, monkeypatch):
    monkeypatch.setenv("PGDYNO_TOKEN", "")
    first = access.rules_for(tmp_path / "a")
    assert first.token == access.rules_for(tmp_path / "a").token != access.rules_for(tmp_path / "b").token
    assert (len(first.token) >= 40, first.token_file.stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.parametrize(
    ("host", "names", "is_shared"),
    [
        ("127.0.0.1", [], False),
        ("localhost", [], False),
        ("::1", [], False),
        ("0.0.0.0", [], True),
        ("::1", ["a"], True),
    ],
)
def test_a_dashboard_that_others_can_reach_is_shared_and_needs_a_long_token(
    tmp_path, monkeypatch, host, names, is_shared
):
    monkeypatch.setenv("PGDYNO_TOKEN", TOKEN)
    assert access.rules_for(tmp_path, host, names).is_shared == is_shared
    monkeypatch.setenv("PGDYNO_TOKEN", "short")
    if is_shared:
        with pytest.raises(BadInput, match="needs 16 characters"):
            access.rules_for(tmp_path, host, names)
