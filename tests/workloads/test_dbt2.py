"""DBT-2 through the real kit."""

import gzip
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from lab import eventually

pytestmark = pytest.mark.skipif(not shutil.which("dbt2"), reason="DBT-2 is not installed: `dbt2` is not on the PATH")
WORKLOAD = {"tool": "dbt2", "warehouses": 1, "connections": 2, "duration": "6s"}


def test_the_figures_equal_the_kits_own_report(lab):
    (trial,) = lab.json("run", lab.matrix(workload={**WORKLOAD, "keep_log": True}))["trials"]
    logs = [
        lab.write(log.stem, gzip.decompress(log.read_bytes()).decode())
        for log in Path(trial["bundle"]).glob("mix-*.gz")
    ]
    assert len(logs) == 2
    report = subprocess.run(["dbt2", "post-process.sqlite3", *logs], capture_output=True, text=True, check=True).stdout
    metrics = trial["metrics"]
    assert f"Throughput: {metrics['notpm']:.2f} new-order" in report
    for kind in ("new_order", "payment", "order_status", "delivery", "stock_level"):
        _, mean, p90, count, rollbacks, _ = re.search(rf"{kind.replace('_', ' ').title()} (.*)", report)[1].split()
        assert (int(count), int(rollbacks)) == (metrics[f"{kind}_count"], metrics[f"{kind}_rollbacks"])
        assert [float(mean), float(p90)] == pytest.approx(
            [metrics[f"{kind}_{name}_ms"] / 1000 for name in ("mean", "p90")], abs=0.00051
        )
    assert metrics["wal_bytes"] > 0
    assert "no_checkpoint" in trial["warning_codes"]
    assert lab.leftovers() == []


def test_a_server_that_dies_or_refuses_or_errs_fails_the_trial_with_the_cause(lab):
    variants = {
        "dies": {},
        "full": {"settings.max_connections": 2, "settings.superuser_reserved_connections": 0},
        "errs": {"settings.default_transaction_read_only": "on"},
    }
    run = lab.start("run", lab.matrix(workload=WORKLOAD, variants=variants))

    def doomed():
        specs = [
            spec for spec in lab.state.glob("experiments/*/trials/*/bundle/spec.json") if '"dies"' in spec.read_text()
        ]
        return (
            specs and list(specs[0].parents[1].glob("work/mix-*")) and next(specs[0].parents[1].rglob("postmaster.pid"))
        )

    os.kill(int(eventually(doomed, 900).read_text().split()[0]), signal.SIGSEGV)
    run.communicate()
    errors = {trial["factors"]["variant"]: trial["error"] for trial in lab.json("show", "test")["trials"]}
    assert "the server died" in errors["dies"]
    assert "too many clients" in errors["full"]
    assert "read-only transaction" in errors["errs"]
    assert lab.leftovers() == []


def test_an_empty_load_fails_the_trial_with_the_cause(lab):
    # The fault: the kit's data generator cannot find its locale.
    (lab.folder / "bin").mkdir()
    lab.write("bin/dbt2-datagen", f'#!/bin/sh\nLOCPATH=/nonexistent exec {shutil.which("dbt2-datagen")} "$@"\n').chmod(
        0o755
    )
    lab.env["PATH"] = f"{lab.folder / 'bin'}:{lab.env['PATH']}"
    (trial,) = lab.json("run", lab.matrix(workload=WORKLOAD), status=1)["trials"]
    assert re.search(r"load is incomplete: .* has 0 of", trial["error"])
