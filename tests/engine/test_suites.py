"""PostgreSQL's own suites and the series' TAP tests, on an assertion build."""

import re
from pathlib import Path

import pytest

from engine_account import attempt, hand_over, run
from engine_build import CORES, LONG_S
from engine_cluster import ALL_ON, STEADY, conf_text

off_and_on = pytest.mark.parametrize("settings", [{}, ALL_ON, STEADY], ids=["off", "on", "steady"])
TAP_TESTS = [
    "001_wal_write_chunk_size",
    "002_checkpoint_sort_writes",
    "003_checkpoint_write_combine_limit",
    "004_checkpoint_write_method",
    "005_checkpoint_batch_limit",
    "006_checkpointer_write_delay",
    "007_checkpoint_smooth",
    "008_checkpointer_fsync_delay",
    "009_checkpoint_steady",
    "010_pgbench_histogram",
    "011_adaptive_commit_delay",
    "012_wal_preallocate",
]


def prove(name: str, tree: Path, build, workspace: Path):
    """Runs a TAP test from the patched tree against the programs of either build."""
    env = {
        "PATH": f"{build.prefix}/bin:/usr/bin:/bin",
        "PG_REGRESS": str(build.tree / "src/test/regress/pg_regress"),
        "TESTDATADIR": str(workspace),
        "TESTLOGDIR": str(workspace / "log"),
    }
    return attempt(["prove", "-I../perl", f"t/{name}.pl"], cwd=tree / "src/test/write_path", env=env)


def test_every_patch_brings_docs_a_sample_line_and_a_tap_test(series_patches):
    for patch, test in zip(series_patches, TAP_TESTS, strict=True):
        files = re.findall(r"^\+\+\+ b/(\S+)", patch.read_text(), re.MULTILINE)
        settings = {"doc/src/sgml/config.sgml", "src/backend/utils/misc/postgresql.conf.sample"}
        assert ({"doc/src/sgml/ref/pgbench.sgml"} if "pgbench" in test else settings) <= set(files)
        assert f"src/test/write_path/t/{test}.pl" in files


@pytest.mark.parametrize("name", TAP_TESTS)
def test_tap_test_passes(name, patched_build, workspace):
    result = prove(name, patched_build.tree, patched_build, workspace)
    # A test that skips itself gives NOTESTS.
    assert "Result: PASS" in result.stdout, result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", TAP_TESTS)
def test_tap_test_fails_without_the_patches(name, patched_build, stock_build, workspace):
    result = prove(name, patched_build.tree, stock_build, workspace)
    assert "Result: FAIL" in result.stdout, result.stdout
    logs = "".join(log.read_text(errors="replace") for log in (workspace / "log").iterdir())
    assert re.search(r'unrecognized configuration parameter "(checkpoint|wal_|adapt)|option .--log-histogram', logs)


@pytest.mark.slow
@off_and_on
def test_regression_suite(settings, new_cluster, patched_build):
    # `make check` would force fsync off. The small max_wal_size keeps checkpoints running throughout.
    cluster = new_cluster()
    cluster.initialise()
    cluster.start(settings | {"max_wal_size": "64MB", "min_wal_size": "32MB", "max_prepared_transactions": 2})
    folder = patched_build.tree / "src/test/regress"
    output = run(["make", "installcheck-parallel"], cwd=folder, env=cluster.env, timeout=LONG_S)
    assert re.search(r"All \d+ tests passed", output)
    assert "checkpoint starting: wal" in cluster.log()
    cluster.stop()
    cluster.tool("pg_checksums", "--check")


@pytest.mark.slow
@off_and_on
def test_recovery_suite(settings, patched_build, workspace):
    conf = workspace / "extra.conf"
    conf.write_text(conf_text(settings))
    command = ["make", "check", f"PROVE_FLAGS=--jobs={CORES + 1}"]
    env = {"TEMP_CONFIG": str(hand_over(conf)), "PG_TEST_TIMEOUT_DEFAULT": "600"}
    output = run(command, cwd=patched_build.tree / "src/test/recovery", env=env, timeout=LONG_S)
    assert "Result: PASS" in output
    print(output[-300:])
