"""Every route against every role, and what is a runner's own."""

import io
import re

import pytest

from dashboard import BEARER, stranger_to, upload
from pgdyno import Lab

ROLES = ("viewer", "runner", "operator")
OPEN = {"static", "pages.sign_in", "api.sign_out", "api.health"}
# Every route that takes more than a viewer, or changes anything. A new one must be added here.
TAKES = {
    "viewer": "sign_in configure",
    "runner": "launch plan draft upload delete prune cancel resume extend relabel describe probe start_observing",
    "operator": "apply undo applied plan_capture start_capture stop_capture cancel_probe tokens add_token remove_token "
    "backup",
}
SHEET = "repeat,settings.work_mem,tps\n1,4MB,10\n1,8MB,{}\n"


@pytest.fixture
def team(tmp_path):
    lab = Lab(tmp_path / "home")
    tokens = {name: lab.add_token(name, role)["token"] for name, role in [*zip(ROLES[:2], ROLES, strict=False)]}
    tokens |= {name: lab.add_token(name, role)["token"] for name, role in (("boss", "operator"), ("other", "runner"))}
    return lab, stranger_to(lab.home), {name: {"Authorization": f"Bearer {each}"} for name, each in tokens.items()}


def test_every_route_against_every_role(team):
    _, client, headers = team
    takes = {f"api.{name}": role for role, names in TAKES.items() for name in names.split()}
    rules = list(client.application.url_map.iter_rules())
    assert takes.keys() <= {rule.endpoint for rule in rules}
    for rule, method in ((one, each) for one in rules for each in one.methods - {"HEAD", "OPTIONS"}):
        if rule.endpoint in OPEN:
            continue
        needed, path = takes[rule.endpoint] if method != "GET" else takes.get(rule.endpoint, "viewer"), rule.rule
        path = re.sub(r"<.*?>", "99", path)
        assert stranger_to(team[0].home).open(path, method=method).status_code == 401, rule
        for role, person in zip(ROLES, ("viewer", "runner", "boss"), strict=True):
            # A body that no route takes keeps any from starting work.
            status = client.open(path, method=method, headers=headers[person], json={"nothing": 1}).status_code
            assert (status == 403, status in (401, 500)) == (ROLES.index(role) < ROLES.index(needed), False), rule


def test_a_runner_changes_only_their_own(team):
    lab, client, headers = team
    files = {"file": (io.BytesIO(SHEET.format(11).encode()), "a.csv"), "name": "mine"}
    assert client.post("/api/v1/imports", data=files, headers=headers["runner"]).status_code == 201
    upload(client, {"b.csv": SHEET.format(12)}, name="theirs")
    assert [each["owner"] for each in lab.experiments()] == ["operator", "runner"]
    for method, path in (("DELETE", ""), ("POST", "/cancel"), ("PATCH", "?note=x"), ("POST", "/labels?key=work_mem")):
        assert client.open(f"/api/v1/experiments/1{path}", method=method, headers=headers["other"]).status_code == 403
    files = {"file": (io.BytesIO(SHEET.format(13).encode()), "c.csv"), "into": "1", "replace": "true"}
    assert client.post("/api/v1/imports", data=files, headers=headers["other"]).status_code == 403
    assert len(lab.show(1)["trials"]) == 2
    pruned = client.post("/api/v1/prune", json={"older_than": "0s"}, headers=headers["runner"]).json
    assert ([each["id"] for each in pruned["experiments"]], [each["id"] for each in lab.experiments()]) == ([1], [2])


def test_a_token_is_stored_as_a_hash_and_goes_at_once_with_its_cookie(team):
    lab, client, headers = team
    stored = b"".join(file.read_bytes() for file in lab.home.glob("pgdyno.sqlite3*"))
    assert headers["viewer"]["Authorization"].split()[1].encode() not in stored
    client.post("/api/v1/session", headers=headers["boss"])
    assert "Signed in as boss" in client.get("/").text
    assert client.get("/api/v1/backup").status_code == 401  # A cookie only reads results.
    assert client.delete("/api/v1/tokens/BOSS", headers=BEARER).status_code == 200
    assert (client.get("/").status_code, client.get("/", headers=headers["boss"]).status_code) == (401, 401)
    assert client.get("/api/v1/health").json == {"status": "ok"}


def test_the_commands(lab):
    token = lab.run("token", "add", "ci", "--role", "Runner").stdout.splitlines()[-1]
    assert stranger_to(lab.home).get("/", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert "has a token already" in lab.run("token", "add", "CI", "--role", "viewer", status=2).stderr
    assert "operator" in lab.run("token", "add", "x", "--role", "oprator", status=2).stderr
    assert token not in (listed := lab.run("token", "list").stdout) and "runner" in listed
    assert lab.json("token", "remove", "ci") == {"tokens": []}
    lab.run("token", "remove", "ci", status=2)
