import fcntl
import sqlite3
import subprocess
import time

import pytest

import pgdyno
from dashboard import BEARER, client_of
from lab import released_home
from pgdyno.execution.background import LOCK
from pgdyno.production.rollout import note_citations
from pgdyno.store.experiments import Experiments
from pgdyno.store.store import Store


@pytest.fixture
def home(tmp_path):
    return released_home(tmp_path)


def names(home):
    return [each["name"] for each in pgdyno.Lab(home).experiments()]


def cite(home, name, undone=None):
    found = pgdyno.Lab(home).show(name)
    change = {"id": "c1", "at": 1.0, "undone": undone, "evidence": [f"From {name} (id {found['id']}), other (id 2)."]}
    note_citations(home, home / "servers.yml", {"db1": [change]})


def test_a_name_and_a_note_through_every_door(home):
    client, lab = client_of(home), pgdyno.Lab(home)
    number = lab.rename("pinned", "совет <b>")["id"]
    address = f"/api/v1/experiments/{number}"
    assert client.patch(address, json={"note": "line\r\n<i>two</i>"}, headers=BEARER).json["name"] == "совет <b>"
    assert lab.show("совет <b>")["note"] == "line\n<i>two</i>"
    assert "&lt;i&gt;two" in client.get(f"/experiments/{number}").text
    assert [client.patch(address, json={"name": bad}, headers=BEARER).status_code for bad in ("7", "a/b", "")] == [
        400
    ] * 3
    assert (client.patch(address, json={"note": "x"}).status_code, client.delete(address).status_code) == (401, 401)
    assert lab.note(number, "")["note"] is None


def test_a_note_that_somebody_has_changed_is_not_overwritten(home):
    pgdyno.Lab(home).note("pinned", "theirs")
    answer = client_of(home).patch("/api/v1/experiments/pinned", json={"note": "mine", "note_was": ""}, headers=BEARER)
    assert (answer.status_code, pgdyno.Lab(home).show("pinned")["note"]) == (409, "theirs")


def test_deleting_leaves_no_row_and_no_file(home):
    lab = pgdyno.Lab(home)
    assert lab.delete(*names(home), dry_run=True)["bytes"] > 0
    lab.delete(*(each["id"] for each in lab.experiments()))
    with sqlite3.connect(home / "pgdyno.sqlite3") as database:
        tables = ("experiments", "plans", "hosts", "trials", "trial_documents", "imports")
        assert [database.execute(f"SELECT count(*) FROM {each}").fetchone()[0] for each in tables] == [0] * 6
    assert list((home / "experiments").iterdir()) == []


def test_it_is_all_or_nothing(home, monkeypatch):
    before, lab = names(home), pgdyno.Lab(home)
    with Store(home) as store, (store.folder(2) / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        store.experiments.set_state(2, "running")
        with pytest.raises(pgdyno.PgdynoError, match=r"nothing was deleted.*running"):
            lab.delete(1, 2)
        store.experiments.set_state(2, "done")
    deleting = Experiments.delete
    monkeypatch.setattr(Experiments, "delete", lambda self, number: deleting(self, number) if number == 1 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        lab.delete(1, 2)
    assert (names(home), (home / "experiments" / "1").exists()) == (before, True)


def test_an_applied_change_is_named_and_keeps_its_evidence_from_pruning(home):
    lab = pgdyno.Lab(home)
    cite(home, "pinned")
    assert "db1 cites pinned" in lab.delete("pinned", dry_run=True)["warnings"][0]
    assert [each["name"] for each in lab.prune(max_size="0B")["spared"]] == names(home) == ["pinned"]
    cite(home, "pinned", undone=2.0)
    assert lab.delete("pinned")["warnings"] == []


def test_pruning_takes_the_oldest_and_a_dry_run_takes_nothing(home, monkeypatch):
    lab, before = pgdyno.Lab(home), names(home)
    everything = lab.prune(max_size="0B", dry_run=True)
    assert (
        lab.prune(max_size=f"{everything['bytes'] - 1}B", dry_run=True)["experiments"] == everything["experiments"][:1]
    )
    assert (lab.prune(older_than="100y")["experiments"], names(home)) == ([], before)
    monkeypatch.setattr(time, "time", lambda: 4e9)
    asked = {"older_than": "90d", "only": [1]}
    assert len(client_of(home).post("/api/v1/prune", json=asked, headers=BEARER).json["experiments"]) == 1
    for bad in ({}, {"older_than": "3m"}, {"max_size": "10"}):
        with pytest.raises(pgdyno.BadInput):
            lab.prune(**bad)


def test_the_command_asks_first(lab):
    released_home(lab.folder)
    for answer, status in (("", 2), ("n\n", 2), ("y\n", 0)):
        process = lab.start("delete", "pinned", stdin=subprocess.PIPE)
        assert ("This would delete pinned" in process.communicate(answer)[1], process.returncode) == (True, status)
    assert lab.json("note", "crashed", "kept")["note"] == "kept"
    assert lab.run("--version").stdout.startswith("pgdyno 0.")
    lab.env |= {"_PGDYNO_COMPLETE": "complete_bash", "COMP_WORDS": "pgdyno show cr", "COMP_CWORD": "2"}
    assert lab.run().stdout.split() == ["crashed"]
