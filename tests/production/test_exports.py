import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from made_up import made_up, stored
from pgdyno import paths
from pgdyno.production.export import FORMATS, export
from pgdyno.production.prescription import Prescription, Setting
from pgdyno.settings.notes import PATCHED_DEFAULTS
from pgdyno.store.store import Store

BASE = {"settings.shared_buffers": "128MB", "settings.wal_compression": "off", "settings.wal_write_chunk_size": 8192}
HOST = {"kernel.vm.dirty_bytes": 67108864, "storage.filesystem": "xfs", "storage.write_cache": "off"}
FACTORS = [
    BASE | HOST,
    BASE | HOST | {"settings.shared_buffers": "4GB"},
    BASE | HOST | {"settings.shared_buffers": "4GB", "settings.wal_write_chunk_size": 4096},
]


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        yield opened


def exported(store, form, factors=FACTORS, **options):
    experiment = stored(store, "night run", made_up([100, 120, 150][: len(factors)], factors=factors, host="db1"))
    return export(store, experiment, form, **options)[0]


@pytest.mark.parametrize("form", sorted({name for name, form in FORMATS.items() if form.render} - {"sql", "pgbouncer"}))
def test_every_configuration_carries_its_evidence_its_marks_and_the_hosts_part(store, form):
    text = exported(store, form)
    for part in ("night run", "95% interval", "vm.dirty_bytes = 67108864", "/etc/fstab", " xfs ", "hdparm -W0"):
        assert part in text
    assert re.search(r"shared_buffers.{3,4}4GB.*needs a restart", text)
    assert re.search(r"wal_write_chunk_size.{3,4}4096.*patched engine only", text)


@pytest.mark.parametrize(
    ("form", "path"),
    [
        ("ansible", ["pgdyno_apply_settings"]),
        ("patroni", ["postgresql", "parameters"]),
        ("cnpg", ["spec", "postgresql", "parameters"]),
    ],
)
def test_yaml_forms_hold_strings_where_their_tools_look(store, form, path):
    found = yaml.safe_load(exported(store, form))
    for key in path:
        found = found[key]
    assert found == {"shared_buffers": "4GB", "wal_compression": "off", "wal_write_chunk_size": "4096"}


def lines_in_force(text):
    return [line.split("  #")[0] for line in text.splitlines() if line and not line.startswith("#")]


def test_for_stock_no_patched_setting_is_written(store):
    assert lines_in_force(exported(store, "conf", goal_keys={"stock_only": True})) == [
        "shared_buffers = '4GB'",
        "wal_compression = 'off'",
    ]


def test_a_risk_in_the_baseline_is_left_out_until_it_is_accepted(store):
    factors = [{"settings.fsync": "off", "settings.port": 5555, "settings.jit": jit} for jit in ("on", "off")]
    assert lines_in_force(exported(store, "conf", factors)) == ["jit = 'on'"]
    accepted = exported(store, "conf", factors, goal_keys={"accept_risks": "fsync"})
    assert lines_in_force(accepted) == ["fsync = 'off'", "jit = 'off'"]


def test_the_operators_own_settings_stay_out_of_cloudnativepg():
    settings = [Setting("cluster_name", "a", True, False), Setting("shared_preload_libraries", 'a, "b c"', True, False)]
    document = yaml.safe_load("\n".join(FORMATS["cnpg"].render(Prescription([], settings, {}, {}))))
    assert document["spec"]["postgresql"] == {"shared_preload_libraries": ["a", "b c"], "parameters": {}}


@given(st.text(), st.text())
def test_text_stays_text_in_yaml(value, evidence):
    prescription = Prescription([evidence], [Setting("search_path", value, False, False)], {}, {})
    document = yaml.safe_load("\n".join(FORMATS["patroni"].render(prescription)))
    assert document == {"postgresql": {"parameters": {"search_path": value}}}


def test_results_come_with_their_recommendation(store):
    document = json.loads(exported(store, "json"))
    assert (len(document["trials"]), document["recommendations"][0]["verdict"]) == (15, "change")


def test_the_patched_settings_are_those_of_the_series():
    patches = "".join(file.read_text() for file in paths.patch_series().glob("*.patch"))
    assert dict(re.findall(r"^\+#(\w+) = (\S+)", patches, re.MULTILINE)) == PATCHED_DEFAULTS


def test_changes_only_leaves_out_what_the_baseline_had_and_the_whole_export_announces_it(store):
    factors = [BASE | HOST | {"settings.max_wal_senders": 0, "settings.jit": jit} for jit in ("on", "off")]
    only = exported(store, "conf", factors, changes_only=True)
    assert (lines_in_force(only), "sysctl.d" in only, "/etc/fstab" in only) == (["jit = 'off'"], False, False)
    whole = " ".join(exported(store, "conf", factors, goal_keys={"limits": {"tps": 50}}).replace("#", "").split())
    assert (
        "because the baseline had them: shared_buffers=128MB, wal_compression=off, wal_write_chunk_size=8192." in whole
    )
    assert "Left out: max_wal_senders (0), since it rules out standbys" in whole
    assert "Limits that it kept: tps at least 50 tps." in whole


@pytest.mark.parametrize(
    ("form", "asked", "written"),
    [
        ("cnpg", {"max_wal_size": "64MB"}, {"max_wal_size": "64MB", "min_wal_size": "48MB"}),
        ("cnpg", {"max_wal_size": "1GB", "min_wal_size": "1024"}, {"max_wal_size": "1GB", "min_wal_size": "1008MB"}),
        ("cnpg", {"max_wal_size": "4GB", "min_wal_size": "2GB"}, {"max_wal_size": "4GB", "min_wal_size": "2GB"}),
        ("cnpg", {"max_wal_size": "32MB", "min_wal_size": "32MB"}, {}),
        ("cnpg", {"min_wal_size": "2GB", "wal_level": "minimal", "wal_log_hints": "false"}, {}),
        ("patroni", {"max_connections": "24", "wal_keep_size": "0", "wal_log_hints": "off"}, {}),
        (
            "patroni",
            {"max_connections": "25", "wal_keep_size": "1GB"},
            {"max_connections": "25", "wal_keep_size": "1GB"},
        ),
    ],
)
def test_a_manager_gets_only_what_it_accepts_and_the_rest_is_named(form, asked, written):
    text = "\n".join(
        FORMATS[form].render(Prescription([], [Setting(*pair, False, False) for pair in asked.items()], {}, {}))
    )
    document = yaml.safe_load(text)
    assert document.get("spec", document)["postgresql"]["parameters"] == written
    assert all(f"Left out: {name}" in text for name in asked.keys() - written.keys())
