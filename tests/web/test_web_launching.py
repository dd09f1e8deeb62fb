"""What a request's matrix may name, and what it is told when it is wrong."""

import json
import subprocess

import pytest

from dashboard import BEARER, client_of
from pgdyno.execution import callers
from pgdyno.execution.callers import make_offer
from pgdyno.store.store import Store

HEAD = "name: m\nworkload.duration: 1s\n"
SHA = "0" * 64
URL = "http://127.0.0.1:9/postgresql.tar.gz"
NAMING = [
    "workload.script: PATH",
    "workload.script: 'select-only@9, PATH @ 1'",
    "workload.script: [{file: PATH}]",
    "vary: {workload.script: [select-only, [simple-update, PATH]]}",
    "tune: {conf: PATH}",
    *(f"engine: e\nengines.e: {{{key}: PATH}}" for key in ("tarball", "folder", "git", "bindir", "patches")),
]


@pytest.fixture
def client(tmp_path):
    (offered := tmp_path / "offered").mkdir()
    (offered / "own.sql").write_text("SELECT 1")
    (offered / "own.conf").write_text("shared_buffers = 64MB")
    (tmp_path / "offered-not").write_text("private words")
    (offered / "link.patch").symlink_to(tmp_path / "offered-not")
    return client_of(tmp_path / "home", make_offer([], [str(offered), URL, "CC=clang"]))


def planned(client, keys):
    body = HEAD + keys.replace("engines.e:", "engines:\n  e:")
    return client.post("/api/v1/plans", data=body, headers=BEARER)


@pytest.mark.parametrize("keys", NAMING)
def test_a_file_that_was_not_offered_is_refused_alike_whether_or_not_it_exists(client, tmp_path, keys):
    paths = [f"{tmp_path}/offered-not", "../offered-not", "link.patch", "~/../nowhere"]
    before = [planned(client, keys.replace("PATH", path)) for path in paths]
    (tmp_path / "offered-not").unlink()
    assert [each.json for each in before] == [planned(client, keys.replace("PATH", path)).json for path in paths]
    if "bindir" in keys:
        before.pop()  # It is on the hosts, where ~ is a folder's name like any other.
    assert {(each.status_code, "--offer" in each.json["error"]) for each in before} == {(400, True)}


@pytest.mark.parametrize(
    "engine",
    [
        f"url: '{URL}.other', sha256: '{SHA}'",
        "git: 'http://127.0.0.1:9/postgres.git'",
        "patches: ['.']",
        "configure: [CC=./program]",
        "configure: ['CFLAGS=-O2 -fplugin=own.so']",
        "configure: [--with-includes=/home]",
    ],
)
def test_an_address_or_a_program_that_was_not_offered_is_refused_before_anything_runs(client, monkeypatch, engine):
    monkeypatch.delattr(subprocess, "run")
    assert "is not offered" in planned(client, f"engine: e\nengines.e: {{{engine}}}").json["error"]


@pytest.mark.parametrize(
    ("keys", "trials"),
    [
        ("workload.script: own.sql@2\nvary: {workload.clients: [1, 2]}", 10),
        (f"engine: e\nengines.e: {{url: '{URL}', sha256: '{SHA}', patches: [pgdyno]}}", 5),
        ("engine: e\nengines.e: {configure: [CC=clang, --enable-cassert, 'CFLAGS=-O2 -march=native']}", 5),
        ("tune: {conf: own.conf, trials: 4}\nrepeats: 2", 4 + 3 * 2),
    ],
)
def test_what_was_offered_can_be_named(client, keys, trials):
    assert planned(client, keys).json.get("trials") == trials


def test_every_shipped_matrix_can_be_planned(tmp_path):
    client = client_of(tmp_path, make_offer([], ["/opt/pgdyno"]))  # Where the example lab's guest has its engine.
    for name in client.get("/api/v1/matrices").json["shipped"]:
        answer = client.post("/api/v1/plans", data=client.get(f"/api/v1/matrices/{name}").data, headers=BEARER)
        assert answer.json.get("name") == name, answer.json


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ("repeat: 2", 3),
        ("settings:\n  work_mem: 4MB\n  shared_buffers: 1XB", 5),
        ("vary:\n  settings.a: [1]\n  workload.clients: [1, none]", 5),
        ("storage:\n  device: loop\n  filesytem: xfs", 5),
        ("limits:\n  tps: 1\n  p99_ms: soon", 5),
        ("repeats: 2\n\tseed: 1", 4),
        ("repeats: 1\nrepeats: 2", 4),
    ],
)
def test_an_error_has_its_line(client, keys, line):
    assert planned(client, keys).json["line"] == line


def test_a_matrix_can_be_sent_in_each_way(client):
    as_object = {"name": "m", "workload": {"duration": "1s"}}
    bodies = [{"json": {"matrix": HEAD}}, {"json": {"matrix": as_object, "inventory": "local", "tune": None}}]
    bodies += [
        {"data": HEAD, "content_type": kind} for kind in ("application/yaml", "application/x-www-form-urlencoded")
    ]
    assert [client.post("/api/v1/plans", headers=BEARER, **body).json["trials"] for body in bodies] == [5] * 4


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("", 400, "matrix: is required"),
        ("[]", 400, "expected JSON"),
        ("[" * 100_000, 400, "expected JSON"),
        ('{"matrix": "\\ud800"}', 400, "expected JSON"),
        ("{}", 400, "matrix: is required"),
        (json.dumps({"matrix": HEAD, "inventory": "../hosts.yml"}), 400, "is not offered; choose from local"),
        (json.dumps({"matrix": HEAD, "hosts": ["@hosts.txt"]}), 400, "unknown host"),
        (json.dumps({"matrix": "#" * (2 << 20)}), 400, "at most 1 MB"),
        (" " * (7 << 20), 413, "1 MB for a matrix"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_launches_nothing(client, body, status, message):
    answer = client.post("/api/v1/experiments", data=body, content_type="application/json", headers=BEARER)
    assert (answer.status_code, message in answer.json["error"]) == (status, True), answer.json
    assert client.get("/api/v1/experiments").json["total"] == 0


def test_a_full_queue_refuses_more(client, monkeypatch):
    monkeypatch.setattr(callers, "MOST_EXPERIMENTS", 0)
    assert client.post("/api/v1/experiments", data=HEAD, headers=BEARER).status_code == 429


def test_an_experiment_on_an_inventory_that_was_not_offered_is_not_resumed(client, tmp_path):
    with Store(tmp_path / "home") as store:
        store.experiments.add(
            {"uid": "u", "name": "theirs", "goal": {}}, "running", "grid", str(tmp_path / "theirs.yml")
        )
    assert "is not offered" in client.post("/api/v1/experiments/theirs/resume", headers=BEARER).json["error"]
    assert client.get("/api/v1/experiments?state=interrupted").json["total"] == 1
    assert client.get("/api/v1/experiments?state=running").json["total"] == 0
