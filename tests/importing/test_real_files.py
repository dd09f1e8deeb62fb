"""Files that pgbench, the server, pg_test_fsync and DBT-2 really wrote, each held to what another source says of it."""

import gzip
from pathlib import Path

import pytest

from pgdyno.importing.pipeline import inspect
from printouts import read

FILES = Path(__file__).with_name("real_files")
# From the servers' own statistics views: the checkpoints that ended, and the buffers that they wrote.
# The log of 15 also counts the SLRU buffers, which its view leaves out.
CHECKPOINTS = {"15": (3, 4115 + 6), "18": (3, 4948)}
PASTES = {
    "as written": lambda text: text,
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "quoted in a reply": lambda text: "Here is mine:\n\n" + "".join(f"> {line}\n" for line in text.splitlines()),
    "in a code block": lambda text: f"```\n{text}```\n",
}
versions = pytest.mark.parametrize("version", CHECKPOINTS)


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("15/logged/summary.txt", {"tps": 469.377793, "transactions": 200, "threads": 2}),
        ("15/throttled/summary.txt", {"tps": 83.790145, "transactions": 251, "duration_s": 3}),
        ("15/serializable.txt", {"tps": 202.737223, "transactions": 75, "failed": 125}),
        ("18/aggregated/summary.txt", {"tps": 457.94119, "transactions": 1831, "scale": 2}),
        ("18/throttled/summary.txt", {"tps": 101.546158, "skipped": 11, "script": "tpcb-like@3,select-only@1"}),
        ("18/serializable.txt", {"tps": 242.364037, "transactions": 81, "failed": 119}),
    ],
)
def test_a_summary_gives_its_figures_however_it_was_pasted(tmp_path, name, expected, paste):
    (run,) = read(tmp_path, PASTES[paste]((FILES / name).read_text()))["runs"]
    assert {key: run[key] for key in expected} == expected


@versions
@pytest.mark.parametrize("run", ["logged", "throttled"])
def test_a_transaction_log_agrees_with_its_summary(version, run):
    (summary,) = inspect([FILES / version / run / "summary.txt"])["runs"]
    log = inspect(sorted((FILES / version / run).glob("pgbench_log.*")))
    assert (log["transactions"], log["skipped"]) == (summary["transactions"], summary["skipped"] or 0)
    assert log["tps"] == pytest.approx(summary["tps"], rel=0.03)
    if run == "throttled":  # Otherwise the summary's mean is worked out from its tps.
        assert (log["mean_ms"], log["lag_ms"]) == pytest.approx(
            (summary["latency_avg_ms"], summary["lag_ms"]), abs=1e-3
        )


@versions
def test_an_aggregate_log_lacks_only_its_last_interval(version):
    found = inspect([FILES / version / "aggregated"])
    (summary,) = found["runs"]
    assert 0 <= summary["transactions"] - found["transactions"] < 1.5 * summary["tps"]


@versions
@pytest.mark.parametrize("form", ["log", "csv", "json"])
def test_a_servers_log_agrees_with_its_statistics_in_every_format(tmp_path, version, form):
    file = FILES / version / f"server.{form}.gz"
    for found in (inspect([file]), read(tmp_path, gzip.decompress(file.read_bytes()).replace(b"\n", b"\r\n"))):
        assert (found["completed"], sum(found["buffers"]), found["unreadable_lines"]) == (*CHECKPOINTS[version], 0)


@pytest.mark.parametrize("paste", PASTES)
def test_pg_test_fsync_gives_its_rates(tmp_path, paste):
    found = read(tmp_path, PASTES[paste]((FILES / "18" / "pg_test_fsync.txt").read_text()))
    rates = {"open_datasync": 343.764, "fdatasync": 1730.24, "fsync": 2596.165, "open_sync": 2424.547}
    assert found["one_write_ops_per_s"] == rates | {"fsync_writethrough": None}


@pytest.mark.parametrize("pattern", ["mix-*", "summary.rst"])
def test_dbt2s_logs_and_its_report_agree(pattern):
    found = inspect(sorted((FILES / "dbt2").glob(pattern)))
    assert (found["notpm"], found["transactions"], found["aborted"]) == (5700, 755, False)
