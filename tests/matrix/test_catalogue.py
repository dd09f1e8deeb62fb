"""What is caught before a launch, where it is marked, and the matrices that questions give."""

import html
import json
import re
import subprocess
from pathlib import Path

import pytest

from dashboard import BEARER, client_of
from pgdyno.errors import BadInput
from pgdyno.execution import preflight
from pgdyno.execution.callers import make_offer
from pgdyno.matrix import goal, settings
from pgdyno.settings import refusals
from pgdyno.settings.catalogue import KNOWN_NAMES, OF_ENGINE, from_trial
from pgdyno.store.store import Store
from pgdyno_agent.host.lab import Lab as HostLab

MATRIX = """name: typos
workload: {{scale: 1, duration: 1s}}
settings:
  work_mem: 4MB
  {key}: {fine}
vary:
  settings.geqo: [on, off]
  settings.{key}:
    - {fine}
    - {value}
"""
VALUES = {
    "checkpoint_timeout": ["30MB", "29s", "30", "1d", "2d", "0.5min", "soon", "0x20"],
    "wal_compression": ["lz5", "LZ4", "true", "0", "zstd"],
    "wal_level": ["archive", "on"],
    "shared_buffers": ["127kB", "64kB", "16", "1e3", "5min"],
    "random_page_cost": ["-1", "1.5", "1ms"],
    "vacuum_cost_delay": ["500us", "101"],
    "jit": ["of", "o", "YES"],
    "block_size": ["8192"],
    "client_min_messages": ["info", "debug", "loud"],
    "sort_mem": ["1MB"],
}


def planned(client, text, **fields):
    return client.post("/api/v1/plans", json={"matrix": text, **fields}, headers=BEARER)


def test_the_shipped_catalogue_is_the_engines_and_agrees_with_it(chunks):
    """catalogue.json is `from_trial` of a trial on the patched engine, with a line for each setting."""
    with Store(chunks.home) as store:
        details = store.trials.details(chunks.trials[0]["id"])
    real, shipped = from_trial(details["settings"]), OF_ENGINE["patched"]
    assert {name: (e["type"], e["unit"]) for name, e in real.items()} == {
        n: (e["type"], e["unit"]) for n, e in shipped.items()
    }
    assert set(real) - {n for n, e in real.items() if e["context"] == "internal"} <= KNOWN_NAMES
    (folder := chunks.folder / "empty").mkdir()
    (folder / "postgresql.conf").touch()
    for name, value in ((name, value) for name, values in VALUES.items() for value in values):
        command = [Path(details["engine"]["bindir"]) / "postgres", "-D", folder, "-c", f"{name}={value}", "-C", "port"]
        refused = subprocess.run(command, capture_output=True, **HostLab.from_options({}).credentials()).returncode
        assert bool(list(refusals.of_engine(real, "it", {name: [value]}))) == bool(refused), (name, value)


@pytest.mark.parametrize(
    ("key", "fine", "value", "hint", "line"),
    [
        ("shared_bufers", "1GB", "2GB", "shared_buffers", 8),
        ("wal_compression", "off", "lz5", "nearest is lz4", 10),
        ("checkpoint_timeout", "5min", "30MB", "a time from 30s to 1d", 10),
    ],
)
def test_a_slip_is_refused_unless_the_engines_source_may_differ(
    chunks, tmp_path, monkeypatch, key, fine, value, hint, line
):
    text = MATRIX.format(key=key, fine=fine, value=value)
    for route in ("plans", "experiments"):
        refused = client_of(chunks.home).post(f"/api/v1/{route}", json={"matrix": text}, headers=BEARER)
        assert (refused.status_code, hint in refused.json["error"], refused.json["line"]) == (400, True, line)
    assert hint in chunks.run("plan", chunks.write("typos.yml", text), status=2).stderr
    for engine in ("patched", "system"):
        refused = planned(client_of(tmp_path), f"{text}engine: {engine}")
        assert (refused.status_code, refused.json["line"]) == (400, line)
    (tmp_path / "own.tar").touch()
    monkeypatch.setenv("PGDYNO_SOURCE", str(tmp_path / "own.tar"))
    doubted = planned(client_of(tmp_path), text).json
    assert (hint in doubted["outlook"]["doubts"][0], doubted["doubtful_line"]) == (True, line)


@pytest.mark.parametrize(
    ("name", "value", "unit"),
    [
        ("work_mem", "64M", "MB"),
        ("work_mem", "64m", "MB"),
        ("checkpoint_timeout", "5m", "min"),
        ("x", "1G", "GB"),
        ("x", "5m", "min"),
    ],
)
def test_the_hint_for_a_unit_is_of_the_right_kind(name, value, unit):
    with pytest.raises(BadInput, match=f"nearest valid one is {unit} "):
        settings.checked_value(name, value)


def test_goals_as_people_type_them():
    with pytest.raises(BadInput, match=r"p99_ms.*mean_ms.*max_ms"):
        goal.resolve({"objective": "Latency"})
    found = goal.resolve({"limits": {"tps": "2,000", "p99_ms": "1 500 ms", "mean_ms": "2,5"}, "min_gain_pct": "2%"})
    assert (found.limits, found.min_gain_pct) == (
        {"tps": {"min": 2000}, "p99_ms": {"max": 1500}, "mean_ms": {"max": 2.5}},
        2,
    )


def test_all_that_the_launch_page_offers_is_accepted(tmp_path, monkeypatch):
    monkeypatch.setattr(preflight, "COPIES", 0)  # The full studies are for a larger disk than a test may have.
    client = client_of(tmp_path, make_offer([], ["/opt"]))  # One study names the example lab's engine.
    samples = map(html.unescape, re.findall(r'class="sample">(.*?)</pre>', client.get("/launch").text, re.DOTALL))
    shipped = [client.get(f"/api/v1/matrices/{name}").text for name in client.get("/api/v1/matrices").json["shipped"]]
    capitals = "name: a\nworkload: {Duration: 1s}\nsettings: {TimeZone: UTC}\n"
    varied = (capitals + each for each in ("vary: {Settings.Work_Mem: [1MB, 2MB]}", "tune: {space: [Shared_Buffers]}"))
    for text in (*samples, *shipped, *varied):
        answer = planned(client, text).json
        assert answer.get("outlook", answer).get("doubts") == [], (text, answer)


@pytest.mark.parametrize(
    "asked",
    [
        {"question": "compare", "setting": "Work_Mem", "values": "4mb, 64MB"},
        {"question": "compare", "setting": "max_wal_size", "values": "1GB,8GB", "objective": "p99_ms"},
        {"question": "patch", "patch": "fix.patch"},
        {"question": "capacity", "limit": "20ms", "setting": "geqo", "values": "on, off"},
        {"question": "tune", "dump": "shop.sql", "script": "q.sql", "space": "memory, planner"},
    ],
    ids=json.dumps,
)
def test_each_question_gives_a_matrix_that_can_be_launched(tmp_path, asked):
    for name, content in {
        "fix.patch": "--- /dev/null\n+++ b/NOTE\n@@ -0,0 +1 @@\n+a\n",
        "q.sql": "SELECT 1;",
        "shop.sql": "-- PostgreSQL database dump\n",
    }.items():
        (tmp_path / name).write_text(content)
    client = client_of(tmp_path / "home", make_offer([], [str(tmp_path)]))
    answer = planned(client, client.post("/api/v1/drafts", json=asked, headers=BEARER).json["matrix"])
    assert (answer.status_code, answer.json.get("tune")) == (200, asked["question"] == "tune"), answer.json
