"""Warnings and counters, from made-up measurements whose truth is known."""

import random
from collections import Counter

import pytest

from pgdyno.model.records import Bundle, Checkpoint
from pgdyno.results.result import result_of
from pgdyno_agent.formats.histogram import Histogram

FINISHED = (Checkpoint(2, "time", 10, 1, 0.5, 1.5),)


def result(
    tps=(1000,) * 12,
    client_cores=0.2,
    checkpoints=FINISHED,
    wal_per_s=10**6,
    failed=0,
    exit_status=0,
    rate=None,
    warmup=0,
):
    histogram = Histogram()
    histogram.add(Counter({1000: sum(tps)}))
    end = warmup + len(tps)

    def sample(second, reported):
        # Writes cost twice as much during the warm-up as after it.
        written = 3 * reported + 3 * min(reported, warmup)
        counters = {"reported_wal_bytes": 0.98 * wal_per_s * reported, "reported_write_bytes": wal_per_s * written}
        host = {"cpu_ticks": {"user": 100 * second, "idle": 100 * second, "iowait": 0, "steal": 0}, "devices": {}}
        sizes = dict.fromkeys(("dirty_bytes", "writeback_bytes", "wal_used_bytes", "wal_folder_bytes"), 1)
        return {"time": second, "lsn": wal_per_s * second, **counters, **host, **sizes}

    samples = [sample(second, max(0, second - 1)) for second in range(end + 1)] + [sample(end, end)]
    window = {"start": warmup, "count_from": warmup, "end": end, "launched": 0}
    idle = {"user": 0, "idle": 0, "iowait": 0, "steal": 0}
    window["client"] = {"cores_used": client_cores, "cpus": 2, "before": idle, "after": samples[-1]["cpu_ticks"]}
    log = {
        "histogram": histogram.to_json(),
        "seconds": [[n, count, 1000 * count, 1000] for n, count in enumerate(tps) if count],
    }
    parts = {"samples": samples, "window": window | {"exit_status": exit_status, "threads": 1}, "storage": {}}
    parts |= {"transactions": log | {"failed": failed, "skipped": 0, "unreadable": 0}, "host": {"cpus": 2}}
    manifest = {"id": "a", "state": "done", "error": None, "started": 0, "finished": 1}
    spec = {"key": "1", "workload": {"tool": "pgbench", "rate": rate}, "settings": {}, "kernel": {}}
    return result_of(Bundle(manifest, spec, parts, list(checkpoints)))


@pytest.mark.parametrize(
    ("circumstances", "codes"),
    [
        ({}, []),
        ({"checkpoints": [Checkpoint(11, "time")]}, ["no_checkpoint"]),
        ({"checkpoints": [], "wal_per_s": 0}, []),
        ({"client_cores": 0.97}, ["client_bound"]),
        ({"rate": 1200}, ["rate_not_kept"]),
        ({"rate": 1010}, []),
        ({"failed": 5}, ["failed"]),
        ({"exit_status": 2}, ["aborted"]),
        ({"tps": range(700, 1300, 50)}, ["drift"]),
        ({"tps": [1000] * 11 + [0]}, []),
        ({"tps": [random.Random(n).randint(900, 1100) for n in range(30)]}, []),
    ],
)
def test_warnings(circumstances, codes):
    assert [warning.code for warning in result(**circumstances).warnings] == codes


def test_counters_that_report_late_still_cover_only_the_window():
    metrics = result(warmup=5).metrics
    assert (metrics["wal_bytes"], metrics["wal_write_bytes"]) == (12 * 10**6, pytest.approx(36 * 10**6))


def test_a_stalled_second_has_no_latency_and_an_unmeasured_metric_is_absent():
    stalled = result(tps=[5, 0, 4], checkpoints=[])
    assert (stalled.details["series"]["tps"], stalled.details["series"]["mean_ms"]) == ([5, 0, 4], [1, None, 1])
    assert not {"tenth_worst_ms", "checkpoint_max_s", "wal_device_write_bytes"} & stalled.metrics.keys()
