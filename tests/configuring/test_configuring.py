"""Configurations for machines that were never benchmarked."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import pgdyno
from lab import released_home
from made_up import made_up, stored
from pgdyno.configuring import configuration
from pgdyno.configuring.machine import Description
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import given as validated
from pgdyno.model.risks import risk_of_setting
from pgdyno.store.store import Store
from pgdyno_agent.formats import conf
from pgdyno_agent.host.facts import memory
from servers import conda_bindir

MB, GB = 1 << 20, 1 << 30
MACHINES = st.fixed_dictionaries(
    {
        "memory": st.integers(29 * 8, 41 * 8).map(lambda eighths: int(2 ** (eighths / 8))),
        "cpus": st.integers(1, 512),
        "connections": st.integers(1, 5000),
        "disk": st.sampled_from([None, "ssd", "cloud", "hdd"]),
        "disk_size": st.none() | st.integers(GB, 1 << 46),
    }
)
CATALOGUE = "SELECT json_object_agg(name, json_build_array(vartype, unit, min_val, max_val, enumvals)) FROM pg_settings"
LAB = {"cpus": 8, "memory": "32GB"}


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        yield opened


def configured(store, **machine):
    return configuration.configure(store, validated(Description, machine))


def by_name(document):
    return {each["name"]: (each["value"], each["basis"]) for each in document["settings"]}


@pytest.mark.parametrize(
    "version", [None, *(pytest.param(each, marks=pytest.mark.slow) for each in (13, 14, 16, 17, 18))]
)
def test_any_machine_gets_values_within_the_versions_bounds_that_add_up_and_start(store, servers, version):
    server = servers(**({"bindir": conda_bindir(version)} if version else {}))
    catalogue, version = json.loads(server.sql(CATALOGUE)), int(server.sql("SHOW server_version_num")) // 10000
    small = []

    @settings(max_examples=200)
    @given(MACHINES)
    def check(machine):
        document = configured(store, version=version, **machine)
        values = {name: value for name, (value, _) in by_name(document).items()}
        for name, value in values.items():
            kind, unit, least, most, options = catalogue[name]
            assert (
                float(least) <= conf.in_unit(value, unit) <= float(most)
                if least
                else value in (options or ["on", "off"])
            ), kind
            assert not risk_of_setting(name, value)
        size = {name: conf.in_unit(value, "B") for name, value in values.items()}
        hashes = 2 * size["work_mem"] * (2 if version >= 15 else 1)
        sessions = size["max_connections"] * (2 * MB + size["shared_buffers"] / 512 + hashes)
        taken = size["shared_buffers"] + size["wal_buffers"] + 4 * size["maintenance_work_mem"] + sessions
        assert taken <= document["memory"]["total"] <= 0.9 * machine["memory"]
        assert size["min_wal_size"] < size["max_wal_size"] <= (machine["disk_size"] or 1 << 60) / 2
        assert size["max_connections"] >= machine["connections"] or "pooler" in document["notes"][0]
        if machine["memory"] <= memory()["MemTotal"] / 4:
            small.append(document)

    check()
    assert len(small) >= 5
    server.append("include 'pgdyno.conf'")
    for document in small[:: len(small) // 5]:
        (server.data / "pgdyno.conf").write_text(configuration.as_text(document, "conf"))
        server.control("restart")
        assert server.values("work_mem", "shared_buffers").items() <= {
            (name, value) for name, (value, _) in by_name(document).items()
        }


def measured(store, name, choices, levels=(100, 150), script="tpcb-like", version="18.1", volume=None, **fields):
    """Made-up results, as if from a lab host with 8 cores and 32 GB."""
    factors = [{f"settings.{key}": values[number] for key, values in choices.items()} for number in range(len(levels))]
    experiment = stored(store, name, made_up(levels, factors=factors, host="lab1", **fields))
    for trial in store.trials.of(experiment.id):
        setup = trial.setup | {"engine": {"version": version}, "workload": {"tool": "pgbench", "script": script}}
        host = {"cpus": 8, "memory_bytes": 32 * GB, "disk": {"rpm": 0}}
        store.imports.record(trial, {"host": host, "storage": {"data": volume} if volume else {}})
        store.imports.place(trial.id, store.trials.spec(trial.id) | {"setup": setup})
    return experiment


def test_a_confirmed_result_is_measured_only_for_like_hardware_version_and_workload(store):
    experiment = measured(store, "delay", {"commit_delay": (0, 100)})
    (first, *_), matrix = (document := configured(store, **LAB))["settings"], yaml.safe_load(document["matrix"])
    assert (first["name"], first["value"], first["basis"], first["experiment"]) == (
        "commit_delay",
        "100",
        "measured",
        experiment.id,
    )
    assert (matrix["settings"]["commit_delay"], "shared_buffers" in matrix["variants"]["configured"]["settings"]) == (
        "100",
        True,
    )
    for unlike in ({"cpus": 16}, {"memory": "64GB"}, {"disk": "hdd"}, {"version": 17}, {"workload": "read"}):
        other = configured(store, **LAB | unlike)
        assert {basis for _, basis in by_name(other).values()} == {"rule"}
        assert any("Not used: Experiment 1" in note for note in other["notes"]) != ("workload" in unlike)


@pytest.mark.parametrize(
    "doubtful",
    [
        {"choices": {"commit_delay": (0, 100)}, "levels": (100, 101)},
        {"choices": {"commit_delay": (0, 100), "fsync": ("on", "off")}},
        {"choices": {"commit_delay": (0, 100), "wal_write_chunk_size": (8192, 4096)}},
        {"choices": {"commit_delay": (0, 100)}, "stand_in": "emulated hdd"},
        {"choices": {"commit_delay": (0, 100)}, "script": "SQL 1234abcd"},
        {"choices": {"commit_delay": (0, 100), "work_mem": ("4MB", "2GB")}},
        {"choices": {"max_wal_size": ("32MB", "64MB")}},
    ],
    ids=["too small", "a risk", "a patch", "a stand-in", "own script", "too much memory", "less than the rule"],
)
def test_nothing_doubtful_is_called_measured(store, doubtful):
    measured(store, "doubtful", **doubtful)
    assert by_name(configured(store, **LAB)) == by_name(configured(store, **LAB, workload="read"))


def test_an_emulated_disk_counts_only_for_the_kind_that_it_imitates_and_says_so(store):
    cloud = {"kind": "emulated", "profile": "cloud"}
    measured(store, "plain", {"commit_delay": (0, 100)}, volume=cloud, stand_in="emulated cloud disk")
    measured(store, "slowed", {"commit_delay": (0, 10)}, volume=cloud | {"bandwidth": MB}, stand_in="emulated, slow")
    for described in (LAB | {"disk": "cloud"}, {"like": "plain"}):
        first = configured(store, **described)["settings"][0]
        assert (first["value"], first["basis"]) == ("100", "measured")
        assert first["reason"].endswith("Its disk was an emulated cloud disk.")
    for other in (None, "ssd", "hdd"):
        assert "commit_delay" not in by_name(configured(store, **LAB | {"disk": other}))


def test_a_rule_that_was_measured_to_lose_gives_way_and_the_newest_result_wins(store):
    measured(store, "compiling", {"jit": ("on", "off")}, (100, 80))
    measured(store, "older", {"commit_delay": (0, 100)})
    measured(store, "newer", {"commit_delay": (0, 10)})
    found = by_name(configured(store, **LAB))
    assert (found["jit"], found["commit_delay"]) == (("on", "measured"), ("10", "measured"))


def test_memory_is_scaled_to_another_size_of_machine_with_its_arithmetic(store):
    measured(store, "buffers", {"shared_buffers": ("4GB", "12GB")})
    first = configured(store, cpus=16, memory="64GB")["settings"][0]
    assert (first["value"], first["basis"], "12GB x 64.0 GB / 32.0 GB = 24GB" in first["reason"]) == (
        "24GB",
        "scaled",
        True,
    )


def test_a_users_own_workload_counts_when_it_is_named(store):
    measured(store, "shop", {"work_mem": ("4MB", "16MB")}, script="SQL 1234abcd")
    assert (
        by_name(configured(store, like="shop"))["work_mem"]
        == by_name(configured(store, workload="shop", **LAB))["work_mem"]
        == ("16MB", "measured")
    )


@pytest.mark.parametrize("memory", ["16GB", "16 gb", "16G", "16Gi", "16GiB", "16384MB", 16 * GB])
def test_a_size_is_taken_as_people_write_it_and_the_matrix_can_be_planned(store, tmp_path, memory):
    document = configured(store, cpus="4", memory=memory, version="17.2", disk="NVMe")
    (file := tmp_path / "test.yml").write_text(document["matrix"])
    assert {trial["settings"].get("shared_buffers") for trial in pgdyno.Lab(tmp_path).plan(file)["trials"]} == {
        None,
        "4GB",
    }


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"memory": "16"}, "with a unit"),
        ({"memory": "16kB"}, "from 256MB"),
        ({"version": 12}, "13"),
        ({"cpus": None}, "both"),
        ({"disk": "sdd"}, "nearest"),
    ],
)
def test_a_slip_names_its_cause(store, machine, cause):
    with pytest.raises(BadInput, match=cause):
        configured(store, **LAB | machine)


def test_an_imported_log_gives_the_size_of_the_wal(tmp_path):
    with Store(released_home(tmp_path)) as released:
        found = by_name(configured(released, like="server", **LAB))
    assert (found["max_wal_size"][1], found["shared_buffers"]) == ("scaled", ("8GB", "rule"))


def test_the_servers_own_workers_and_hashes_count_and_its_workers_stay(store):
    has = "autovacuum_max_workers=10, hash_mem_multiplier=8, max_worker_processes=27, autovacuum_work_mem=4GB"
    size = {name: conf.in_unit(value, "B") for name, (value, _) in by_name(configured(store, has=has, **LAB)).items()}
    upkeep = size["maintenance_work_mem"] + 10 * size["autovacuum_work_mem"]
    assert size["shared_buffers"] * (1 + 118 / 512) + upkeep + 108 * 2 * 8 * size["work_mem"] <= 0.9 * 32 * GB
    assert size["max_worker_processes"] == 27
    assert by_name(configured(store, has=has, cpus=32, memory="96GB"))["max_worker_processes"][0] == "51"
    assert by_name(configured(store, cpus=8, memory="96GB"))["maintenance_work_mem"][0] == "2047MB"


def test_an_import_is_not_measured_for_another_machine_and_keeps_its_connections(store):
    factors = [{"settings.io_method": method, "settings.max_connections": 300} for method in ("worker", "sync")]
    stored(store, "sheet", made_up([100, 150], factors=factors))
    found = by_name(configured(store, like="sheet", version=15, **LAB))
    assert ("io_method" in found, found["max_connections"][0]) == (False, "300")
