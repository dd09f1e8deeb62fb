"""What a real matrix on the patched engine measures, stores, advises and exports."""

import gzip
import json
import math
import shutil
from pathlib import Path

import pytest

from pgdyno.settings.catalogue import unit_of
from pgdyno.store.store import Store

CHUNK = "settings.wal_write_chunk_size"


def details(chunks, trial):
    with Store(chunks.home) as store:
        return store.trials.details(trial["id"])


def test_every_combination_is_measured_in_every_repeat(chunks):
    measured = sorted((trial["repeat"], trial["factors"][CHUNK], trial["state"]) for trial in chunks.trials)
    assert measured == [(repeat, size, "done") for repeat in (1, 2, 3) for size in (1024, 8192)]
    assert chunks.leftovers() == []


def test_progress_names_the_trial_its_phase_and_the_time_left(chunks):
    assert "of trials left: trial 2 on local measuring" in chunks.ran.stderr
    assert "trials left" not in chunks.ran.stdout


def test_latencies_agree_with_the_raw_log_over_the_measured_window(chunks):
    trial = chunks.trials[0]
    bundle, metrics = Path(trial["bundle"]), trial["metrics"]
    window = json.loads((bundle / "window.json").read_text())
    rows = [
        line.split()
        for log in bundle.glob("transactions.*.gz")
        for line in gzip.decompress(log.read_bytes()).splitlines()
    ]
    latencies = sorted(int(row[2]) / 1000 for row in rows if int(row[4]) + int(row[5]) / 1e6 >= window["start"])
    assert len(rows) > len(latencies) == metrics["transactions"]
    assert (metrics["max_ms"], metrics["tenth_worst_ms"]) == (latencies[-1], latencies[-10])
    for name, share in (("p50_ms", 0.5), ("p90_ms", 0.9), ("p99_ms", 0.99), ("p999_ms", 0.999)):
        assert metrics[name] == pytest.approx(latencies[math.ceil(share * len(latencies)) - 1], rel=0.01)
    assert metrics["tps"] == pytest.approx(len(latencies) / (window["end"] - window["start"]))


def test_a_trial_keeps_its_series_checkpoints_and_provenance(chunks):
    trial = chunks.trials[0]
    kept = details(chunks, trial)
    assert kept["series"]["second"][:5] == [-1, 0, 1, 2, 3]
    assert {"tps", "max_ms", "wal_bytes_per_s", "dirty_bytes", "cpu_busy_pct"} <= kept["series"].keys()
    finished = [checkpoint for checkpoint in kept["checkpoints"] if checkpoint["total_s"] is not None]
    assert finished[0]["cause"] == "wal"
    assert finished[0]["write_s"] + finished[0]["sync_s"] <= finished[0]["total_s"] + 0.002
    assert kept["settings"]["wal_write_chunk_size"]["setting"] == str(trial["factors"][CHUNK])
    assert kept["settings"]["synchronous_commit"]["setting"] == "on"
    assert kept["settings"]["cluster_name"]["setting"] == "it's {{ 7 * 7 }}"
    engine = kept["engine"]
    assert engine["major"] == 18
    assert "--with-zstd" in engine["configure"]
    assert all(engine[key] for key in ("patches", "compiler", "cflags", "libc", "kernel_headers"))
    assert all(kept["host"][key] for key in ("kernel", "cpu_model", "memory_bytes"))
    assert not {"notpm", "recovery_s", "lost_commits"} & trial["metrics"].keys()


def test_smaller_chunks_are_advised_for_handing_less_wal_to_the_kernel(chunks):
    (advice,) = chunks.json("recommend", "chunks <b>{{ 7 * 7 }}")["recommendations"]
    assert (advice["verdict"], advice["choices"], advice["condition"]) == ("change", {CHUNK: 1024}, {})
    assert 0 < advice["interval_pct"][0] < advice["gain_pct"] < advice["interval_pct"][1]
    assert advice["summary"] in chunks.ran.stdout
    for trial in chunks.trials:
        assert trial["metrics"]["wal_write_bytes"] > trial["metrics"]["wal_bytes"]


def test_an_objective_that_was_not_measured_is_inconclusive_and_exports_the_baseline(chunks):
    assert chunks.json("recommend", 1, "--objective", "notpm")["recommendations"][0]["verdict"] == "inconclusive"
    exported = chunks.run("export", 1, "--objective", "notpm")
    assert "wal_write_chunk_size = '8192'" in exported.stdout
    assert "This is the baseline" in exported.stderr


def test_bundles_give_the_same_figures_in_another_home_and_import_once(chunks, lab):
    assert lab.json("import", chunks.home, "--dry-run")["trials"] == 6
    assert not lab.home.exists()
    assert lab.json("import", chunks.home, "--name", "copy")["imported"] == 6
    assert lab.json("import", chunks.home)["imported"] == 0
    assert [t["metrics"] for t in lab.json("show", "copy")["trials"]] == [t["metrics"] for t in chunks.trials]
    assert lab.json("recommend", "copy") == chunks.json("recommend", 1)


@pytest.mark.parametrize(
    ("file", "content"),
    [("samples.json", "[]"), ("window.json", '{"start": 1'), ("spec.json", "{}"), ("bundle.json", '{"format": 99}')],
)
def test_one_damaged_bundle_keeps_the_whole_import_out(chunks, lab, file, content):
    copies = [shutil.copytree(trial["bundle"], lab.folder / "in" / str(trial["id"])) for trial in chunks.trials[:2]]
    (copies[1] / file).write_text(content)
    assert "bundle" in lab.run("import", lab.folder / "in", status=2).stderr.replace("damaged", "bundle")
    assert lab.json("list") == {"experiments": []}
    assert not list(lab.home.rglob("bundle.json"))


def test_the_units_that_are_known_without_a_server_are_the_servers(chunks):
    known = {name: row["unit"] for name, row in details(chunks, chunks.trials[0])["settings"].items() if unit_of(name)}
    assert (len(known) > 50, known) == (True, {name: unit_of(name) for name in known})
