import re
from pathlib import Path

import pytest


def test_the_figures_agree_with_sysbenchs_own_and_each_size_is_loaded(lab):
    workload = {"tool": "sysbench", "tables": 2, "clients": 4, "duration": "2s"}
    workload["prepare"] = "SELECT 'rows: ' || count(*) FROM sbtest2"
    matrix = lab.matrix(workload=workload, settings={"max_wal_size": "64MB"}, vary={"workload.table_size": [500, 2000]})
    for trial in lab.json("run", matrix)["trials"]:
        output, metrics = Path(trial["bundle"], "load.log").read_text(), trial["metrics"]
        own = {label: float(figure) for label, figure in re.findall(r"^ +(\w[\w ]+): +([\d.]+)", output, re.MULTILINE)}
        assert f"rows: {trial['factors']['workload.table_size']}\n" in Path(trial["bundle"], "agent.log").read_text()
        assert metrics["transactions"] == own["total number of events"]
        assert metrics["tps"] == pytest.approx(own["total number of events"] / own["total time"], rel=0.01)
        assert [metrics["mean_ms"], metrics["max_ms"]] == pytest.approx([own["avg"], own["max"]], rel=0.05, abs=0.1)


def test_a_load_that_aborts_fails_its_trial_with_the_cause(lab):
    workload = {"tool": "sysbench", "script": "OLTP_Insert", "table_size": 10, "duration": "1s"}
    matrix = lab.matrix(workload=workload, settings={"default_transaction_read_only": "on", "max_wal_size": "32MB"})
    (trial,) = lab.json("run", matrix, status=1)["trials"]
    assert re.match("sysbench aborted: .*read-only transaction", trial["error"])
