"""An import can be corrected."""

import pytest

from pgdyno.errors import BadInput
from pgdyno.importing.labelling import relabel
from pgdyno.importing.options import Options
from pgdyno.importing.pipeline import import_paths
from pgdyno.model.setups import asked_settings
from pgdyno.store.store import Store
from pgdyno.views.history import history_of
from printouts import server_log, summary, write

LOG = server_log(12, 300, 3000, "time")


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "home") as opened:
        yield opened


def take(store, files, **options):
    folder = store.home.parent / f"in-{len(list(store.home.parent.iterdir()))}"
    paths = [write(folder, name, content) for name, content in files.items()]
    return import_paths(store, paths, Options(**({} if "into" in options else {"name": "prod"}) | options))


def settings_of(store, name="prod"):
    return history_of(store, store.experiments.find(name))["settings"]


def runs_settings(store):
    return [asked_settings(t.setup) | t.factors for t in store.trials.of(store.experiments.find("prod").id)]


def test_a_wrong_configuration_is_replaced_and_can_come_back(store):
    take(store, {"log": LOG, "postgresql.conf": "max_wal_size = 1GB\nwork_mem = 1MB"})
    for size in ("16GB", "1GB", "16GB", "16GB"):
        done = take(store, {"postgresql.conf": f"max_wal_size = {size}"})
        assert settings_of(store) == {"max_wal_size": size}
    assert (done["imported"], done["already_stored"]) == (0, 1)


def test_alter_systems_file_is_laid_over_and_has_the_last_word(store):
    take(store, {"log": LOG, "postgresql.conf": "max_wal_size = 16GB\nwork_mem = 1MB"})
    take(store, {"postgresql.auto.conf": "work_mem = '2MB'\njit = off"})
    assert history_of(store, store.experiments.find("prod"))["advice"]["settings"] == {}
    take(store, {"pasted": "# It will be overwritten by the ALTER SYSTEM command.\nwork_mem = '3MB'"})
    take(store, {"tune.sql": "ALTER SYSTEM SET wal_buffers = '8MB';"})
    take(store, {"postgresql.conf": "max_wal_size = 32GB\nwork_mem = 1MB"})
    assert settings_of(store) == {"max_wal_size": "32GB", "work_mem": "3MB", "wal_buffers": "8MB"}
    take(store, {"postgresql.conf": "max_wal_size = 32GB"}, replace=True)
    assert settings_of(store) == {"max_wal_size": "32GB"}


def test_the_runs_get_a_corrected_configuration_unless_it_was_for_later_ones(store):
    take(store, {"a": summary(100), "postgresql.conf": "work_mem = 1MB"})
    take(store, {"postgresql.conf": "work_mem = 2MB"})
    assert runs_settings(store) == [{"work_mem": "2MB"}]
    assert "--replace" in take(store, {"b": summary(101)})["warnings"][0]
    assert runs_settings(store) == [{"settings.work_mem": "1MB"}, {"settings.work_mem": "2MB"}]
    take(store, {"postgresql.conf": "work_mem = 2MB"}, replace=True)
    assert runs_settings(store) == [{"work_mem": "2MB"}] * 2


def test_a_mistyped_key_is_named_and_can_be_corrected_or_removed(store):
    warnings = take(store, {"a": summary(100)}, labels={"settings.max_wal_sise": "1GB", "variant": "x"})["warnings"]
    assert "settings.max_wal_size" in warnings[0]
    take(store, {"a": summary(100)}, labels={"settings.max_wal_size": "1GB"})
    experiment = store.experiments.find("prod")
    assert relabel(store, experiment, "variant", None) == ["settings.max_wal_size"]
    relabel(store, experiment, "settings.max_wal_size", "settings.min_wal_size")
    assert runs_settings(store) == [{"settings.min_wal_size": "1GB"}]
    with pytest.raises(BadInput, match=r"nearest valid one is settings.min_wal_size"):
        relabel(store, experiment, "variant", None)


def test_a_configuration_goes_to_the_experiment_that_was_picked(store):
    take(store, {"log": LOG, "postgresql.conf": "max_wal_size = 2GB"})
    take(store, {"runs.csv": "repeat,tps\n1,5\n"})
    take(store, {"postgresql.conf": "max_wal_size = 4GB"}, into="1")
    assert settings_of(store, 1) == {"max_wal_size": "4GB"}
    assert take(store, {"postgresql.conf": "max_wal_size = 2GB"})["experiments"][0]["id"] == 2


def test_a_second_paste_offers_the_first_to_compare_with(store):
    offers = [take(store, {"pasted.txt": summary(*run)}, name=None)["comparable"] for run in ((5, 8), (6, 2), (7, 8))]
    assert offers == [[], [], [{"id": 1, "name": "pasted"}]]


def test_counts_of_checkpoints_give_a_direction_and_no_size(store):
    for name, timed in (("prod", 100), ("calm", 9000)):
        take(store, {"counts": f" checkpoints_timed | checkpoints_req\n---+---\n {timed} | 300\n(1 row)\n"}, name=name)
    advice = [history_of(store, store.experiments.find(name))["advice"] for name in ("prod", "calm")]
    assert [(each["verdict"], each["settings"]) for each in advice] == [("unknown", {}), ("keep", {})]
    assert "75.0%" in advice[0]["summary"]
