import html
import quopri
import textwrap

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pgdyno.errors import BadInput
from pgdyno.importing.options import Options
from pgdyno.importing.pipeline import inspect
from pgdyno.importing.readers.pgbench_blocks import reduce_blocks
from pgdyno.importing.readers.reduction import MAX_POINTS
from pgdyno_agent.formats.pgbench_log import TransactionLog
from printouts import EPOCH, read, summary, transactions, write

reusing_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
PASTES = {
    "as printed": lambda text: text,
    "quoted": lambda text: textwrap.indent(text, "> > "),
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "on one line": lambda text: text.replace("\n", " "),
    "wrapped and quoted": lambda text: "".join(
        textwrap.indent(textwrap.fill(line, 45), "> ") + "\n" for line in text.splitlines()
    ),
    "raw mail": lambda text: quopri.encodestring(text.encode()).decode(),
    "from a web page": lambda text: html.escape(text).replace(" ", "\u00a0"),
    "from CI": lambda text: textwrap.indent(text, "2025-01-01T10:00:00Z \x1b[36mbench-1 |\x1b[0m "),
    "in JSON": lambda text: '{"stdout": "' + text.replace("\n", "\\n") + '"}',
    "bulleted": lambda text: textwrap.indent(text, "- "),
    "upper case": str.upper,
    "with remarks": lambda text: (
        text.replace("starting", "so tps = 450, which is low\nstarting") + "tps = 12.5 (bad)\n"
    ),
}
RUNS = st.tuples(st.integers(10**6, 10**11), st.integers(1, 999), st.sampled_from([8.4, 9.4, 9.6, 13, 14, 15, 18]))


@reusing_folder
@given(st.lists(RUNS, min_size=1, max_size=3), st.sampled_from(list(PASTES)))
def test_summaries_of_any_version_survive_any_paste(tmp_path, runs, paste):
    text = "".join(summary(millionths / 1e6, clients, version) for millionths, clients, version in runs)
    found = read(tmp_path, PASTES[paste](text))
    assert [
        (r["tps"], r["clients"], r["scale"], r["latency_avg_ms"], r["failed"], r["aborted"]) for r in found["runs"]
    ] == [
        (millionths / 1e6, clients, 50, 3.125 if version >= 9.4 else None, 0 if version >= 15 else None, False)
        for millionths, clients, version in runs
    ]
    assert found["unreadable_lines"] == 0


@reusing_folder
@given(st.integers(0, 90), st.sampled_from([13, 17]))
def test_a_summary_cut_anywhere_gives_no_wrong_figure(tmp_path, lost, version):
    text = summary(1000, version=version) + summary(2345.678901, version=version)
    rates = [run["tps"] for run in read(tmp_path, text[: len(text) - lost])["runs"]]
    assert rates in ([1000], [1000, 2345.678901], [1000, 2343.333222])


OLD_ABORT, NEW_ABORT = (
    "Client 3 aborted in state 5: ERROR:  x\n",
    "pgbench: error: client 0 script 0 aborted in command 4\n",
)
TRAILER = "pgbench: error: Run was aborted; the above results are incomplete.\n"


@pytest.mark.parametrize(
    ("text", "aborted"),
    [
        (
            summary(1) + summary(2, version=9.2).replace("end.\n", f"end.\n{OLD_ABORT}") + summary(3),
            [False, True, False],
        ),
        (summary(1) + TRAILER + summary(2), [True, False]),
        (summary(1) + summary(2, version=12).replace("end.\n", f"end.\n{TRAILER}"), [False, True]),
        (summary(1) + summary(2) + f"starting vacuum...end.\n{NEW_ABORT}", [False, True]),
        (summary(1) + f"$ pgbench -c 8\n{NEW_ABORT}" + summary(2), [False, False]),
        (
            summary(100)
            .replace("duration: 60 s", "number of transactions per client: 900")
            .replace("6000", "6000/7200"),
            [True],
        ),
        (summary(100).replace("6000", "900"), [True]),
    ],
)
def test_an_abort_marks_its_own_run_only(tmp_path, text, aborted):
    assert [run["aborted"] for run in read(tmp_path, text)["runs"]] == aborted


def test_an_abort_on_standard_error_is_matched_with_its_summary(tmp_path):
    for name, text in {"a.out": summary(1), "b.out": summary(2), "b.err": NEW_ABORT}.items():
        write(tmp_path, name, text)
    assert [run["aborted"] for run in inspect([tmp_path])["runs"]] == [False, True]


def test_a_scripts_own_figures_are_not_the_runs(tmp_path):
    script = "SQL script {}: \n - weight: 1\n - 5 (5% of total, tps = 9.100000)\n - latency average = 7.000 ms\n"
    text = summary(100) + script.format(1) + script.format(2)
    filtered = "".join(
        line for line in (text + text.replace("100.0", "200.0")).splitlines(True) if "tps" in line or "average" in line
    )
    assert [(run["tps"], run["latency_avg_ms"]) for run in read(tmp_path, text)["runs"]] == [(100, 3.125)]
    assert [(run["tps"], run["latency_avg_ms"]) for run in read(tmp_path, filtered)["runs"]] == [
        (100, 3.125),
        (200, 3.125),
    ]


def test_damaged_figures_are_counted_and_not_guessed(tmp_path):
    found = read(tmp_path, summary(100).replace("6000", "6,000") + summary(200).replace("200.000000", "1,234"))
    assert ([(run["tps"], run["transactions"]) for run in found["runs"]], found["unreadable_lines"]) == (
        [(100, None)],
        2,
    )
    columns = zip(summary(1, version=13).splitlines(), summary(2, version=13).splitlines(), strict=True)
    with pytest.raises(BadInput, match="side by side"):
        read(tmp_path, "\n".join(f"{left:70}{right}" for left, right in columns))


OUTCOMES = (
    st.integers(0, 400)
    | st.integers(0, 10**12 - 1)
    | st.sampled_from(["skipped", "failed", "deadlock", "serialization"])
)
NOISE = st.sampled_from(
    [None] * 12 + ["", "oops", "0 1 55 0 17000", "0 1 fa1led 0 1750000000 5", "0 1 -5 0 1750000000 5"]
)


@given(
    st.lists(st.tuples(OUTCOMES, st.integers(0, 5_000_000), NOISE), max_size=40), st.integers(0, 2), st.integers(1, 40)
)
def test_blocks_reduce_to_what_a_lab_host_gets(rows, more_columns, block_lines):
    more = " 17" * more_columns
    lines = [
        (f"3 1 {outcome} 0 {EPOCH + at // 10**6} {at % 10**6}{more}\n" if noise is None else f"{noise}\n").encode()
        for outcome, at, noise in rows
    ]
    on_host = TransactionLog(0)
    on_host.read(line for _, line in sorted(zip((at for _, at, _ in rows), lines, strict=True)))
    blocks = (b"".join(lines[start : start + block_lines]) for start in range(0, len(lines), block_lines))
    reduced = reduce_blocks(blocks, 6 + more_columns)
    reduced.seconds = {second: cell for second, cell in reduced.seconds.items() if cell[0]}
    assert reduced.to_json() == on_host.to_json()


def test_a_long_runs_series_stays_bounded_and_keeps_its_worst():
    lines = b"".join(b"0 %d %d 0 %d 0\n" % (n, 9000 if n == 5000 else 5, EPOCH + n) for n in range(20_000))
    series = reduce_blocks([lines], 6).series()
    assert len(series["tps"]) <= MAX_POINTS
    assert (set(series["tps"]), max(series["max_ms"])) == ({1}, 9)


def test_threads_files_are_one_run_and_other_processes_are_others(tmp_path):
    write(tmp_path, "pgbench_log.77", transactions([0, 1]))
    write(tmp_path, "pgbench_log.77.1.gz", transactions([2, 3]).replace("\n", "\r\n") + "garbage\n0 5 12")
    write(tmp_path, "pgbench_log.77.gz", transactions([0, 1]))
    write(tmp_path, "pgbench_log.99.1", transactions([1], start=EPOCH + 500))
    write(tmp_path, "renamed/left", transactions([0], start=EPOCH + 900))
    write(tmp_path, "renamed/right", transactions([1], start=EPOCH + 900))
    found = inspect([tmp_path])
    assert [(log["transactions"], round(log["tps"])) for log in found["logs"]] == [(400, 40), (100, 10), (200, 20)]
    assert [
        word for word in ("2 lines could not", "a copy", "files are missing") if word not in str(found["warnings"])
    ] == []


def test_a_threads_file_that_was_left_behind_is_noticed(tmp_path):
    assert read(tmp_path, transactions([0]), "pgbench_log.7")["warnings"] == []
    write(tmp_path, "pgbench_log.7.1", transactions([1]))
    assert "files are missing" in inspect([tmp_path / "pgbench_log.7"])["warnings"][0]


def test_a_seventh_column_is_left_out_until_it_is_named(tmp_path):
    text = transactions([0], more=" 2")
    unnamed, lag, retries = (read(tmp_path, text, extra_column=word) for word in (None, "lag", "Retries"))
    assert (unnamed["transactions"], unnamed["lag_ms"], unnamed["retries"]) == (100, None, None)
    assert "--extra-column" in unnamed["warnings"][0]
    assert (lag["lag_ms"], lag["retries"], lag["warnings"]) == (0.002, None, [])
    assert (retries["lag_ms"], retries["retries"]) == (None, 200)
    assert read(tmp_path, text + f"0 101 skipped 0 {EPOCH + 10} 5 9\n")["lag_ms"] == 0.002


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (transactions([0, 1], step=10), "sampling rate"),
        (transactions([0]) + transactions([0], start=EPOCH + 600), "several runs"),
        ("0 1 2000 0 0 0\n0 2 2000 0 0 0\n", "how long it ran"),
    ],
)
def test_a_log_that_cannot_show_its_tps_says_why(tmp_path, text, cause):
    found = read(tmp_path, text)
    assert (found["tps"], found["mean_ms"], cause in found["warnings"][0]) == (None, 2, True)


def test_a_sampling_rate_scales_the_tps(tmp_path):
    file = write(tmp_path, "log", transactions([0], step=10))
    assert inspect([file], Options(sampling_rate=0.1))["tps"] == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize(
    ("more", "count", "failed", "skipped"),
    [
        ("", 100, None, None),
        (" 50 90 1 9", 100, None, None),
        (" 50 90 1 9 20", 80, None, 60),  # Before 15, skipped transactions were counted with the others.
        (" 50 90 1 9 20 0 0 3 1", 100, 12, 60),
    ],
)
def test_aggregate_logs_of_each_width(tmp_path, more, count, failed, skipped):
    rows = [(EPOCH, 30), (EPOCH + 5, 100), (EPOCH + 10, 100)]
    found = read(tmp_path, "".join(f"{start} {n} {n * 500} {n * 300_000} 100 {n * 9}{more}\n" for start, n in rows))
    assert (found["format"], found["transactions"], found["tps"]) == ("aggregate", 3 * count - 70, count / 5)
    assert (found["failed"], found["skipped"], found["max_latency_us"], "p99_ms" in found) == (
        failed,
        skipped,
        900,
        False,
    )
