import pytest

from pgdyno.importing.options import Options
from pgdyno.importing.pipeline import import_paths
from pgdyno.inputs.validation import Scope
from pgdyno.matrix import matrix, plan
from pgdyno.store.store import Store
from pgdyno.views.history import history_of
from printouts import EPOCH, server_log, write

# 9 MB of WAL a second, which forces a checkpoint every minute.
FORCED = server_log(30, 60, 540, "wal")
NINE_SIX = FORCED.replace("WAL file", "transaction log file").replace(": wal", ": xlog")


@pytest.fixture
def history(tmp_path):
    def after_importing(*texts, **labels):
        with Store(tmp_path / "home") as store:
            for number, text in enumerate(texts):
                import_paths(store, [write(tmp_path, f"file{number}", text)], Options(name="prod", labels=labels))
            return history_of(store, store.experiments.find("prod"))

    return after_importing


def test_forced_checkpoints_get_a_size_with_its_arithmetic_and_a_matrix(history, tmp_path):
    found = history(
        FORCED + server_log(1, 60, 540, "time", EPOCH + 1800, sync_s=4), "max_wal_size = 1GB\nshared_buffers=2GB"
    )
    summary, advice = found["summary"], found["advice"]
    assert (summary["forced"], summary["timed"], summary["sync_stalls"], summary["wal_bytes_per_s"]) == (
        30,
        1,
        1,
        9 << 20,
    )
    assert (advice["verdict"], advice["settings"], advice["measured"]) == ("change", {"max_wal_size": "7GB"}, False)
    assert "Unmeasured" in advice["summary"]
    working = " ".join(advice["arithmetic"])
    assert ("9.000 MB/s x 300 s = 2,700 MB" in working, "2,700 MB x (1 + 0.9) = 5,130 MB" in working) == (True, True)
    trials = plan.make_plan(matrix.parse(found["matrix"].encode(), Scope(tmp_path)))["trials"]
    assert {
        (t["factors"]["variant"], *map(t["settings"].get, ("max_wal_size", "checkpoint_timeout", "shared_buffers")))
        for t in trials
    } == {("current", "1GB", "5min", "2GB"), ("advised", "7GB", "5min", "2GB"), ("longer", "19GB", "15min", "2GB")}


@pytest.mark.parametrize(
    ("texts", "labels", "settings"),
    [
        ([server_log(20, 300, 100, "time")], {}, {}),
        ([server_log(20, 60, 1, "time"), "checkpoint_timeout = 60"], {}, {}),
        ([server_log(20, 60, 50, "time")], {}, {"checkpoint_timeout": "5min"}),
        ([FORCED, "checkpoint_timeout = 30min"], {}, {"max_wal_size": "38GB"}),
        ([FORCED], {"settings.checkpoint_timeout": "30min", "disk.size": "20GB"}, {"max_wal_size": "10GB"}),
        ([FORCED, "max_wal_size = 64GB"], {}, {}),
        ([server_log(20, 200, 32, "wal"), "max_wal_size = 64"], {}, {"max_wal_size": "128MB"}),
        ([server_log(20, 200, 32, "wal")], {}, {"max_wal_size": "1GB"}),
        ([NINE_SIX], {}, {"max_wal_size": "10GB", "checkpoint_completion_target": "0.9"}),
        (
            [NINE_SIX.replace("distance", "").replace("=552960 kB, estimate=99999 kB", "")],
            {},
            {"checkpoint_segments": "19", "checkpoint_completion_target": "0.9"},
        ),
        # A busy hour in a quiet day decides, and a hole in the log does not.
        ([server_log(200, 300, 10, "time", EPOCH - 10**6), FORCED], {}, {"max_wal_size": "7GB"}),
    ],
)
def test_the_advice(history, tmp_path, texts, labels, settings):
    found = history(*texts, **labels)
    assert found["advice"]["settings"] == settings
    variants = matrix.parse(found["matrix"].encode(), Scope(tmp_path)).variants if found["matrix"] else {}
    assert ("advised" in variants) == bool(settings)
    for name in settings.keys() - {"checkpoint_segments"}:
        assert str(variants["advised"][f"settings.{name}"]) == settings[name]
    assert found["advice"]["verdict"] == ("change" if settings else "keep")


def test_timed_checkpoints_show_the_least_that_an_unstated_size_can_be(history):
    found = history(server_log(9, 300, 3000, "time"))
    assert (found["in_force"]["max_wal_size"], found["advice"]["verdict"]) == (
        {"value": "5700MB", "from": "the log"},
        "keep",
    )


def test_a_configuration_that_the_log_contradicts_or_the_server_would_refuse_is_pointed_out(history):
    notes = " ".join(history(FORCED, "max_wal_size = 64GB\ncheckpoint_timeout = 5MB")["advice"]["notes"])
    assert ("the log looks like 1026MB" in notes, "would refuse checkpoint_timeout = 5MB" in notes) == (True, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (server_log(1, 60, 540, "wal"), "two checkpoints"),
        ("".join(line[28:] for line in FORCED.splitlines(True)), "no times"),
        (
            server_log(9, 60, 5, "wal", sync_s=40) + server_log(9, 60, 7, "wal", EPOCH + 10, sync_s=41),
            "several servers",
        ),
        ("max_wal_size = 2GB", "import the server's log"),
    ],
)
def test_too_little_evidence_gives_no_advice(history, text, cause):
    found = history(text)
    assert (found["advice"]["verdict"], cause in found["advice"]["summary"], found["matrix"]) == ("unknown", True, None)


def test_a_log_that_has_grown_counts_each_checkpoint_once(history):
    lines = FORCED.splitlines(True)
    summary = history("".join(lines[:21]), "".join(lines[7:]))["summary"]
    assert (summary["completed"], summary["forced"]) == (30, 30)


def test_syslog_without_a_year_crosses_the_new_year(history):
    stamps = ["Dec 31 23:58:00", "Dec 31 23:58:02", "Jan  1 00:03:00", "Jan  1 00:03:02"]
    lines = server_log(2, 300, 300, "time").splitlines(True)
    rows = history("".join(f"{at} db postgres[7]: [5-1] {line[32:]}" for at, line in zip(stamps, lines, strict=True)))[
        "checkpoints"
    ]
    assert [(row["start"], row["at_s"], row["wal_bytes_per_s"]) for row in rows] == [
        (None, 0, None),
        (None, 300, 1 << 20),
    ]


@pytest.mark.parametrize(("write_s", "timeout"), [(1.5, "5min"), (3200, "60min")])
def test_idle_hours_are_not_taken_for_a_long_timeout(history, write_s, timeout):
    log = server_log(20, 3600, 2000, "time")
    if write_s > 300:
        log = log.replace("write=1.500", f"write={write_s}.000")
    found = history(log)
    assert (
        found["in_force"]["checkpoint_timeout"]["value"],
        "= 2,000 MB." in " ".join(found["advice"]["arithmetic"]),
    ) == (timeout, True)


def test_advice_names_only_the_settings_of_the_logs_version(history):
    old = server_log(20, 60, 540, "xlog", sync_s=4).replace("WAL file", "transaction log file")
    assert "checkpoint_flush_after" not in str(history(old)["advice"])
