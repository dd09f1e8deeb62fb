import shutil
import sqlite3

import pytest

from lab import CHECKOUT
from pgdyno.errors import PgdynoError
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno.store.database import MIGRATIONS, connect
from pgdyno.store.store import Store

INSERT = "INSERT INTO experiments (uid, name, state, created, goal) VALUES ('u', 'old', 'done', 0, '{}')"


@pytest.fixture
def first_schema(tmp_path):
    (folder := tmp_path / "migrations").mkdir()
    shutil.copy(min(MIGRATIONS.glob("*.sql")), folder)
    connect(tmp_path / "pgdyno.sqlite3", folder).execute(INSERT)
    return folder


def test_an_older_database_opens_whole(tmp_path, first_schema):
    with Store(tmp_path) as store:
        assert (store.experiments.find("old").id, store.probes.all()) == (1, [])


def test_a_migration_that_fails_changes_nothing(tmp_path, first_schema):
    (first_schema / "0002_bad.sql").write_text("DELETE FROM experiments;\nNONSENSE;\n")
    with pytest.raises(PgdynoError):
        connect(tmp_path / "pgdyno.sqlite3", first_schema)
    plain = sqlite3.connect(tmp_path / "pgdyno.sqlite3")
    assert plain.execute("SELECT name, user_version FROM experiments, pragma_user_version").fetchall() == [("old", 1)]


def test_a_newer_database_is_refused(tmp_path):
    sqlite3.connect(tmp_path / "pgdyno.sqlite3").execute("PRAGMA user_version = 999")
    with pytest.raises(PgdynoError, match="a newer pgdyno wrote it"):
        Store(tmp_path)


def test_a_repeat_stays_on_one_host_and_trials_can_be_appended_meanwhile(tmp_path):
    plan = make_plan(
        parse(b"{name: m, workload: {duration: 1s}, vary: {settings.geqo: [on, off]}, repeats: 2}", Scope(CHECKOUT))
    )
    with Store(tmp_path) as store:
        experiment = store.experiments.add(plan["experiment"], "running").id
        for spec in plan["trials"]:
            store.trials.append(experiment, spec)
        store.trials.share_out(experiment, ["small", "large"])

        def take(host, kind):
            trial = store.trials.claim(experiment, host, kind)
            return trial and (store.trials.fail(trial.id, "") or trial.repeat)

        assert [take(host, "small") for host in "abbaa"] == [1, 2, 2, 1, None]
        assert [take("c", "large") for _ in range(5)] == [1, 1, 2, 2, None]
        store.trials.append(experiment, {**plan["trials"][0], "repeat": 3, "block": 2}, "small")
        assert take("b", "small") == 3
