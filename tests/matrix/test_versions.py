"""What each version takes, held against its real server."""

import json
import subprocess

import pytest

from made_up import made_up, stored
from pgdyno.errors import BadInput
from pgdyno.importing.options import checked_label
from pgdyno.production import export
from pgdyno.settings.catalogue import OF_VERSION, from_trial
from pgdyno.store.store import Store
from pgdyno_agent.cluster.settings import READ_BACK
from servers import conda_bindir

VERSIONS = [None, *(pytest.param(each, marks=pytest.mark.slow) for each in (13, 14, 16, 17, 18))]
LABELS = [
    *(("wal_compression", "lz5"), ("wal_compression", "pglz"), ("work_mme", "8MB"), ("io_method", "sync")),
    *(("work_mem", "8MB settings.jit=off"), ("max_wal_size", "16MB"), ("wal_level", "minimal")),
    *(("old_snapshot_threshold", "1min"), ("checkpoint_segments", "32"), ("block_size", "4096")),
    *(("max_connections", "2"), ("random_page_cost", "fast"), ("checkpoint_timeout", "5s"), ("work_mem", "'8MB'")),
]


@pytest.mark.parametrize("version", VERSIONS)
def test_no_export_holds_what_its_version_refuses(servers, tmp_path, version):
    """catalogue.json is `from_trial` of these servers. A minor release may add a few settings."""
    server = servers(**({"bindir": conda_bindir(version)} if version else {}))
    major = int(server.sql("SHOW server_version_num")) // 10000
    real = from_trial({name.lower(): row for name, row in json.loads(server.sql(READ_BACK)).items()})
    real.pop("extension_destdir", None)  # Debian's own.
    assert [name for name, each in OF_VERSION[major].items() if real.get(name, {}).get("type") != each["type"]] == []
    assert len(real.keys() - OF_VERSION[major].keys()) <= 5
    server.append("include 'pgdyno.conf'")
    with Store(tmp_path) as store:
        for name, value in LABELS:
            experiment = stored(store, "labelled", made_up([100], factors=[{f"settings.{name}": value}]))
            for trial in store.trials.of(experiment.id):
                store.imports.place(
                    trial.id, store.trials.spec(trial.id) | {"setup": {"engine": {"version": str(major)}}}
                )
            text = export.export(store, experiment, "conf", {"accept_risks": ["wal_level"]})[0]
            (server.data / "pgdyno.conf").write_text(text)
            server.control("restart")
            if f"Left out: {name}" in text:
                (server.data / "pgdyno.conf").write_text(f"{name} = '{value}'")
                with pytest.raises((subprocess.CalledProcessError, AssertionError)):
                    server.control("restart")
            else:
                assert server.values(name) == {name: value.strip("'")}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("settings.wal_compression", "lz5", "one of pglz"),
        ("settings.work_mem", "8MB settings.jit=off", "second label, settings.jit"),
        ("variant", "a, workload.clients=8", "second label, workload.clients"),
    ],
)
def test_a_label_that_no_version_takes_is_refused(key, value, cause):
    with pytest.raises(BadInput, match=cause):
        checked_label(key, value)


def test_a_label_loses_the_quotes_of_a_configuration_file():
    assert checked_label("settings.shared_buffers", "'8GB'") == ("settings.shared_buffers", "8GB")
    assert checked_label("settings.search_path", '"$user", "a"')[1] == '"$user", "a"'
