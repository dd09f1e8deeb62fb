"""Backups, notifications, and what a pull request is told."""

import http.server
import json
import random
import tarfile
import threading
from xml.etree import ElementTree

import pytest

from lab import SHORT, released_home
from pgdyno import Lab
from pgdyno.errors import BadInput
from servers import advised


def test_a_restored_home_gives_the_same_answers(tmp_path):
    old, new, file = Lab(released_home(tmp_path, 2)), Lab(tmp_path / "new"), tmp_path / "backup"
    old.add_token("ci", "runner")
    old.backup(file)
    assert old.backup(file)["experiments"] == new.restore(file)["experiments"] > 1
    assert file.stat().st_mode & 0o077 == 0

    def answers(lab):
        found = [(lab.show(each["id"]), lab.recommend(each["id"])) for each in lab.experiments()]
        return json.dumps([found, lab.tokens(), lab.hosts()]).replace(str(lab.home), "")

    assert answers(new) == answers(old)
    assert {each.relative_to(new.home) for each in new.home.rglob("server.log")} == {
        each.relative_to(old.home) for each in old.home.rglob("server.log")
    }
    with pytest.raises(BadInput, match="not empty"):
        new.restore(file)


def test_a_bad_backup_loses_nothing(tmp_path):
    old, new, file = Lab(released_home(tmp_path, 2)), Lab(tmp_path / "new"), tmp_path / "backup"
    (other := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(BadInput, match="in the way"):
        old.backup(other)
    with pytest.raises(BadInput, match="no backup"):
        new.restore(other)
    old.backup(file)
    for lost in (4, file.stat().st_size // 2):
        other.write_bytes(file.read_bytes()[:-lost])
        with pytest.raises(BadInput, match=r"cut short|no backup"):
            new.restore(other)
    with tarfile.open(other, "w:gz") as archive:
        for name in ("pgdyno.sqlite3", "experiments/../../escaped"):
            archive.add(old.home / "pgdyno.sqlite3", name)
    with pytest.raises(BadInput, match="which no home has"):
        new.restore(other)
    assert new.experiments() == [] and new.restore(file)["experiments"]


@pytest.fixture
def inbox():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"json://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_people_are_told_of_an_end_and_once_of_a_regression(lab, inbox):
    assert "nothing says where" in lab.run("notify", status=2).stderr
    (lab.home / "notify").write_bytes(f"\ufeff# The team\r\n\r\n{inbox.url}\r\n".encode())
    lab.env["NO_PROXY"] = "127.0.0.1"
    lab.run("run", lab.matrix(engine="system", workload=SHORT | {"script": "select-only"}))
    noise = random.Random(1)
    for night in range(16):
        tps = (1000 if night < 10 else 800) + noise.random() * 10
        lab.run("import", lab.write("night.csv", f"repeat,workload.clients,tps\n1,4,{tps}\n"), "--name", "nightly")
    titles = [each["title"] for each in inbox.received]
    assert (len(titles), "is done" in titles[0], titles[-1]) == (2, True, "pgdyno: nightly has regressed")
    (lab.home / "notify").write_text("nonsense://secret")
    assert "secret" not in lab.run("notify", status=1).stderr


def test_a_pull_request_gets_markdown_and_junit(lab):
    advised(lab, "patch", {"cluster_name": "a"}, {"cluster_name": "<b>|@all"}, tps=(150, 100))
    comment = lab.run("compare", "patch", "--format", "markdown", "--fail-on-regression", status=1).stdout
    assert "patch failed" in comment and "\\<b\\>\\|@\N{ZERO WIDTH SPACE}all | regression |" in comment
    suite = ElementTree.fromstring(lab.run("compare", "patch", "--format", "JUnit").stdout).find("testsuite")
    assert (suite.get("failures"), suite.find("testcase").get("name")) == ("1", "cluster_name=<b>|@all")
    unmeasured = ElementTree.fromstring(lab.run("statements", "patch", "--format", "junit").stdout)
    assert "not ruled out" in unmeasured.find(".//failure").get("message")
    assert Lab(lab.home).check("patch") == comment
    assert "markdown, junit" in lab.run("compare", "patch", "--format", "md", status=2).stderr
