import json
import math
import statistics
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import CHECKOUT
from pgdyno.results.checkpoint_log import read_checkpoints
from pgdyno.results.pg_test_fsync import read_test_fsync
from pgdyno_agent.devices import write_cache
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.dbt2_log import MixLog, markers
from pgdyno_agent.formats.histogram import Histogram
from pgdyno_agent.formats.pgbench_log import TransactionLog
from pgdyno_agent.trial.reset import following_segments

SAMPLES = CHECKOUT.parent / "shared" / "samples"
LATENCIES = st.lists(st.integers(0, 300) | st.integers(0, 10**10), min_size=1, max_size=300)


def samples(folder):
    expected = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.exists() else {}
    return [(name, entry["expect"]) for name, entry in expected.items() if name.startswith(f"{folder}/")]


@given(LATENCIES, LATENCIES, st.sampled_from([0.1, 50, 90, 99, 99.9, 100]))
def test_a_histogram_is_within_half_a_percent_and_exact_at_the_top(first, second, percent):
    histogram = Histogram()
    histogram.add(Counter(first))
    histogram.add(Counter(second))
    histogram = Histogram.from_json(json.loads(json.dumps(histogram.to_json())))
    ordered = sorted(first + second)
    exact = ordered[max(1, math.ceil(round(percent * len(ordered) / 100, 9))) - 1]
    assert histogram.percentile(percent) == pytest.approx(exact, rel=0.004)
    assert histogram.worst == ordered[::-1][:10]
    assert histogram.mean() == pytest.approx(statistics.fmean(ordered))
    assert histogram.deviation() == pytest.approx(statistics.pstdev(ordered))


OUTCOMES = st.integers(0, 10**7) | st.sampled_from(["skipped", "failed", "deadlock", "serialization"])


@given(st.lists(st.tuples(OUTCOMES, st.integers(0, 5_000_000)), max_size=60), st.sampled_from(["", " 17", " 17 0"]))
def test_a_transaction_log_counts_only_the_measured_window(rows, more_columns):
    epoch, start = 1_700_000_000_000_000, 1_500_000
    rows = sorted(rows, key=lambda row: row[1])
    lines = [f"0 1 {outcome} 0 {(epoch + at) // 10**6} {at % 10**6}{more_columns}\n" for outcome, at in rows]
    log = TransactionLog(epoch + start)
    log.read(line.encode() for line in [*lines, "\n", "0 1 55 0 17000"])
    measured = [outcome for outcome, at in rows if at >= start]
    latencies = [outcome for outcome in measured if isinstance(outcome, int)]
    assert (log.histogram.count, log.histogram.total) == (len(latencies), sum(latencies))
    assert (log.skipped, log.skipped + log.failed) == (measured.count("skipped"), len(measured) - len(latencies))
    assert log.unreadable == 1
    per_second = Counter((at - start) // 10**6 for outcome, at in rows if isinstance(outcome, int))
    assert {second: cell[0] for second, cell in log.seconds.items()} == per_second


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 10**6), st.booleans()), max_size=5))
def test_checkpoints_are_read_from_15_and_18(rows):
    lines = []
    for buffers, milliseconds, is_18 in rows:
        slru = ", wrote 3 SLRU buffers" if is_18 else ""
        lines += [
            "1700000010.500 [7] LOG:  checkpoint starting: wal",
            "1700000011.000 [9] STATEMENT:  SELECT 'LOG:  checkpoint starting: time'",
            f"1700000012.000 [7] LOG:  checkpoint complete: wrote {buffers} buffers (1.0%){slru}; 0 WAL file(s) added,"
            f" 0 removed, 2 recycled; write={milliseconds / 1000:.3f} s, sync=0.020 s, total=9.000 s;"
            " sync files=4, longest=0.010 s",
        ]
    with tempfile.NamedTemporaryFile("w") as log:
        print(*[*lines, "1700000020.000 [7] LOG:  checkpoint starting: time"], sep="\n", file=log, flush=True)
        *finished, running = read_checkpoints(Path(log.name))[0]
    assert [(c.start, c.cause, c.buffers, c.write_s) for c in finished] == [
        (1700000010.5, "wal", b, ms / 1000) for b, ms, _ in rows
    ]
    assert (running.cause, running.total_s) == ("time", None)


@given(st.integers(1, 10**9), st.integers(1, 10**9), st.sampled_from(".,"))
def test_pg_test_fsync_tables_are_kept_apart(one, two, point):
    def table(word, rate):
        row = f"        fdatasync    {rate / 1000:.3f} ops/sec   {1e9 / rate:.0f} usecs/op\n".replace(".", point)
        return f"Compare file sync methods using {word}:\n{row}        fsync_writethrough   n/a\n\n"

    text = table("one 8kB write", one) + table("two 8kB writes", two) + "  1 * 16kB open_sync write  5.000 ops/sec\n"
    assert read_test_fsync(text) == {
        "one_write_ops_per_s": {"fdatasync": one / 1000},
        "two_writes_ops_per_s": {"fdatasync": two / 1000},
    }


@pytest.mark.parametrize(("name", "expected"), samples("test-fsync"))
def test_pg_test_fsync_samples(name, expected):
    found = read_test_fsync((SAMPLES / name).read_text())["one_write_ops_per_s"]
    assert {method: found.get(method) for method in expected["one_write_ops_per_s"]} == expected["one_write_ops_per_s"]


@pytest.mark.parametrize(
    ("output", "state"),
    [
        (" setting drive write-caching to 0 (off)\n write-caching =  1 (on)\n", "on"),
        (" setting drive write-caching to 0 (off)\n HDIO_DRIVE_CMD(setcache) failed\n", "error"),
        (" readahead = 1 (on)\n write-caching = not supported\n", "unsupported"),
        ("\t   *\tSMART feature set\n\t    \tWrite cache\n", "off"),
        ("", "error"),
    ],
)
def test_hdparm_is_believed_only_for_what_it_read_back(output, state):
    assert write_cache.parse_hdparm(output) == state


@pytest.mark.parametrize(("name", "expected"), samples("hdparm"))
def test_hdparm_samples(name, expected):
    assert write_cache.parse_hdparm((SAMPLES / name).read_text()) == expected["write_cache"]


def test_quantities_and_segment_names():
    assert [conf.in_unit(*case) for case in (("1GB", "8kB"), ("2 min", "s"), ("010", "s"), ("on", None))] == [
        131072,
        120,
        None,
        None,
    ]
    assert following_segments("0000000100000000000000FE", 16 << 20, 2) == [
        "0000000100000000000000FF",
        "000000010000000100000000",
    ]


MIX_ROWS = st.tuples(st.integers(99, 106), st.sampled_from("npods"), st.sampled_from("CCRE"), st.integers(0, 10**7))


@given(st.lists(MIX_ROWS, max_size=80))
def test_a_mix_log_is_counted_as_the_kit_counts_it(rows):
    lines = [b"100,START,,,7,,\n", b"105,TERMINATED,,,7,,\n", b"104,n,"]
    lines += [f"{second},{kind},{status},{us / 1e6:f},7,1,1\n".encode() for second, kind, status, us in rows]
    assert markers(lines) == {b"START": 100, b"TERMINATED": 105}
    mix = MixLog(100, 105)
    mix.read(lines)
    reduced, inside = mix.to_json(), [row for row in rows if 100 < row[0] < 105]
    orders = sorted(us for _, kind, _, us in inside if kind == "n")
    assert reduced["notpm"] == len(orders) * 60 / 5
    assert reduced["types"]["new_order"].get("p90_ms") == (orders[len(orders) * 9 // 10] / 1000 if orders else None)
    assert reduced["failed"] == sum(row[2] == "E" for row in inside) == len(inside) - reduced["histogram"]["count"]
    assert reduced["unreadable"] == 1


@pytest.mark.skipif(not SAMPLES.exists(), reason="the samples are not beside the checkout")
def test_a_real_runs_mix_logs_give_its_summary():
    logs = [file.read_bytes().splitlines() for file in (SAMPLES / "dbt2/run-0.61.7").glob("mix-*.log")]
    mix = MixLog(max(markers(log)[b"START"] for log in logs), min(markers(log)[b"TERMINATED"] for log in logs))
    for log in logs:
        mix.read(log)
    orders = mix.to_json()["types"]["new_order"]
    assert (mix.to_json()["notpm"], orders["count"], orders["rollbacks"], round(orders["p90_ms"])) == (
        6462,
        2154,
        28,
        19,
    )
