"""The two promises: what was written against a release keeps working, and what it stored opens whole."""

import contextlib
import csv
import json
import lzma
import re
import sqlite3
from pathlib import Path

import pytest
import yaml

import record
from lab import CHECKOUT, released_home
from pgdyno.importing import pipeline
from pgdyno.results.bundle import read_bundle
from pgdyno.results.result import result_of
from pgdyno.store.store import Store
from pgdyno.tuning.scores import was_dropped
from servers import inventory_of

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))

# A bundle that is imported gets these over whole checkpoint cycles, and whole seconds.
WORKED_OUT_ANEW = re.compile(r"\.metrics\.wal_\w+_per_txn: |\.details\.series\.")
ADDED_TO_EXPORTS = ("pgdyno_apply_measured_on:",)


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: f"release {folder.name}")
def release(request):
    return request.param


@pytest.fixture(scope="module")
def interface(release):
    return json.loads(lzma.decompress((release / "interface.json.xz").read_bytes()))


@pytest.fixture(scope="module")
def home(release, tmp_path_factory):
    return released_home(tmp_path_factory.mktemp("release"), release.name)


def lost(then, now, where):
    """What `now` no longer says. A document may gain keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from lost(value, now.get(key, "(absent)"), f"{where}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, pair in enumerate(zip(then, now, strict=True)):
            yield from lost(*pair, f"{where}[{number}]")
    elif now != (pytest.approx(then, rel=1e-6, abs=1e-6) if isinstance(then, float) else then):
        yield f"{where}: {then!r} became {now!r}"


SENTENCES = ("notes", "arithmetic", "alarms", "reasons")


def without_prose(answer, asked=""):
    """Sentences for people may be put better. A CSV's cells are kept, and the documents in them may gain keys."""
    if asked == "matrix" and answer:
        return yaml.safe_load(answer)
    if isinstance(answer, dict):
        return {
            key: len(value) if key in SENTENCES and isinstance(value, list) else without_prose(value, key)
            for key, value in answer.items()
            if not (key in ("summary", "title", "reason") and str(value) == value)
        }
    if isinstance(answer, list):
        return list(map(without_prose, answer))
    if asked.endswith("--format csv"):
        return [row | {"in_force": json.loads(row["in_force"])} for row in csv.DictReader(answer.splitlines())]
    if asked.startswith("export "):
        return [line for line in answer.splitlines() if not line.startswith(("#", "-- ", "  - ", *ADDED_TO_EXPORTS))]
    return answer


def test_the_cli_the_api_and_the_exports_say_the_same_of_its_home(release, home):
    then = json.loads(lzma.decompress((release / "answers.json.xz").read_bytes()))
    del then["export pinned --format cnpg"]  # Corrected: CloudNativePG rejects its two equal sizes of WAL.
    now = record.answers(home, [asked for asked in then if not asked.startswith("GET ")])
    assert "\n".join(lost(without_prose(then), without_prose(now), "")) == ""


def test_its_bundles_give_the_figures_and_warnings_that_it_stored(home, tmp_path):
    def outcomes(store):
        trials = [trial for name in ("pinned", "crashed") for trial in store.trials.of(store.experiments.find(name).id)]
        return [
            {"state": t.state, "metrics": t.metrics, "warnings": [w.code for w in t.warnings], "setup": t.setup}
            | {"details": store.trials.details(t.id)}
            for t in trials
        ]

    with Store(home) as old, Store(tmp_path) as new:
        assert pipeline.import_paths(new, [home])["imported"] == 9
        assert [each for each in lost(outcomes(old), outcomes(new), "") if not WORKED_OUT_ANEW.search(each)] == []


def test_its_flags_routes_roles_and_playbooks_are_all_there(interface, home):
    now = {"flags": record.flags(), "routes": record.routes(home), "ansible": record.ansible_names(CHECKOUT)}
    now["lab"] = record.python_names()
    assert [name for kind, names in now.items() for name in interface.get(kind, []) if name not in names] == []


@pytest.mark.parametrize("file", sorted(Path(__file__).parent.glob("*/server.json.xz")), ids=lambda f: f.parent.name)
def test_its_change_to_a_server_is_listed_and_taken_back(file, lab, server):
    for name, text in json.loads(lzma.decompress(file.read_bytes())).items():
        (server.data / name).write_text(text)
        server.account.hand_over(server.data / name)
    server.append("include_if_exists 'pgdyno.conf'")
    server.control("restart")
    (listed,) = lab.json("applied", "-i", inventory_of(server))["servers"]
    assert ([each["settings"] for each in listed["changes"]], server.sql("SHOW work_mem")) == (
        [{"work_mem": "64MB"}],
        "64MB",
    )
    lab.run("undo", "-i", inventory_of(server))
    assert server.sql("SHOW work_mem") == "4MB"


def test_a_trial_that_release_1_dropped_is_still_known_as_dropped(tmp_path):
    home, error = released_home(tmp_path), "dropped early, after 3 s: about 9 tps is too slow"
    with contextlib.closing(sqlite3.connect(home / "pgdyno.sqlite3")) as database, database:
        database.execute("UPDATE trials SET stage = 'search', error = ? WHERE id = 8", (error,))
    (manifest,) = home.glob("experiments/2/bundles/*/00008/bundle.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"error": error}))
    with Store(home) as store:
        assert [was_dropped(trial) for trial in store.trials.of(2)] == [False, True]
    assert result_of(read_bundle(manifest.parent)).setup["failure"] == "dropped"
