import gzip
import json
import random
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pgdyno.advice import advising
from pgdyno.errors import BadInput
from pgdyno.importing.options import Options
from pgdyno.importing.pipeline import import_paths, inspect
from pgdyno.inputs import source
from pgdyno.results import probes
from pgdyno.store.store import Store
from pgdyno.views import comparing, recommendations
from pgdyno.views.history import history_of
from printouts import EPOCH, fsync_table, read, server_log, summary, transactions, write

BEFORE, AFTER = ("".join(summary(tps + noise) for noise in (0, 9, 4, 7)) for tps in (1000, 1300))


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "home") as opened:
        yield opened


@pytest.fixture
def take(store, tmp_path):
    def imported(text, name="x", file="file.txt", **labels):
        return import_paths(store, [write(tmp_path, file, text)], Options(name=name, labels=labels))

    return imported


def advice(store, name="x"):
    return [recommendations.advice_document(each) for each in advising.advice_for(store, store.experiments.find(name))]


def test_before_and_after_with_labels_give_advice_without_the_aborted_run(store, take):
    take(summary(5) + "Run was aborted\n" + BEFORE, **{"Settings.Max_WAL_Size": "1gb"})
    take(AFTER + summary(9000, clients=64), **{"settings.max_wal_size": "8GB"})
    usual, other = advice(store)
    assert (usual["condition"], usual["verdict"]) == ({"workload.clients": 8}, "change")
    assert (usual["choices"], round(usual["gain_pct"])) == ({"settings.max_wal_size": "8GB"}, 30)
    assert (other["condition"], other["verdict"]) == ({"workload.clients": 64}, "inconclusive")


def test_configurations_beside_the_runs_become_factors_and_keep_no_secret(store, tmp_path):
    for folder, text, size in (("1-before", BEFORE, "1GB"), ("2-after", AFTER, "8GB")):
        write(tmp_path, f"in/{folder}/out.txt", text)
        write(
            tmp_path, f"in/{folder}/postgresql.conf", f"max_wal_size={size}\nwork_mem=4MB\nprimary_conninfo='{folder}'"
        )
    import_paths(store, [tmp_path / "in"])
    assert advice(store, "in")[0]["choices"] == {"settings.max_wal_size": "8GB"}
    assert store.trials.of(1)[0].setup["settings"] == {"work_mem": {"asked": "4MB"}}
    assert "conninfo" not in str(store.imports.of(1))


def test_a_run_is_stored_once_and_can_be_relabelled(store, take):
    assert take(BEFORE + "> " + summary(1000), None)["imported"] == 4
    grown = take(BEFORE.replace("\n", "\r\n") + AFTER, None, "renamed.gz", variant="after")
    assert (grown["imported"], grown["already_stored"], grown["experiments"]) == (4, 4, [{"id": 1, "name": "file"}])
    assert take(BEFORE, "file", variant="before")["imported"] == 0
    assert [trial.factors["variant"] for trial in store.trials.of(1)] == ["before"] * 4 + ["after"] * 4
    assert take(BEFORE, "another")["imported"] == 4


def test_labels_can_come_from_the_files(store, take):
    take(f"Box: small\n{BEFORE}Box: large\n{AFTER}", host="{line:Box:}", variant="{file}")
    assert {(t.host, t.factors["variant"]) for t in store.trials.of(1)} == {("small", "file"), ("large", "file")}
    assert [each["condition"] for each in advice(store)] == [{"host": "small"}, {"host": "large"}]


def test_other_rates_and_workloads_are_not_compared(store, take):
    take("$ pgbench -R 300\n" + summary(298, lag=True) + "$ pgbench -T 60\n" + summary(900), variant="a")
    take(summary(303, lag=True) + summary(601, lag=True), variant="b")
    assert [trial.factors["workload.rate"] for trial in store.trials.of(1)] == [300, "none", 300, "about 600"]
    take(BEFORE, "y", variant="a")
    assert "differ in workload.clients" in take(summary(7, clients=2), "y", variant="b")["warnings"][0]
    for name, text in {"old": BEFORE, "new": AFTER, "few": summary(5, clients=1)}.items():
        take(text, name)
    old, new, few = map(store.experiments.find, ("old", "new", "few"))
    assert [len(comparing.compare(store, old, other)["comparisons"]) for other in (new, few)] == [1, 0]


def test_a_summary_its_logs_and_the_servers_log_are_one_trial(store, tmp_path):
    write(tmp_path, "run/out.txt", summary(20, clients=2))
    write(tmp_path, "run/pgbench_log.5", transactions([0, 1], 60))
    write(tmp_path, "run/server.log", server_log(3, 50, 5, "time", EPOCH + 20))
    import_paths(store, [tmp_path / "run"])
    (trial,) = store.trials.of(1)
    details = store.trials.details(trial.id)
    assert (trial.metrics["tps"], trial.metrics["p99_ms"], set(details["series"]["tps"])) == (20, 2, {20})
    assert [round(each["start"]) for each in details["checkpoints"]] == [20]


def test_progress_lines_become_a_series_and_strangers_in_a_folder_are_passed_over(store, tmp_path):
    rows = ["10.0 tps, lat 4.000 ms", "0.0 tps, lat -nan ms"]
    progress = "".join(f"progress: {EPOCH + 5 * n}.0 s, {row} stddev 1.000\n" for n, row in enumerate(rows))
    write(tmp_path, "run/out.txt", summary(5).replace("end.\n", f"end.\n{progress}"))
    write(tmp_path, "run/costs.csv", "host,engine,price\na,stock,5\n")
    for name in ("plan.json", "ansible.log"):
        write(tmp_path, f"run/lab/{name}", summary(6))
    (warning,) = import_paths(store, [tmp_path / "run"])["warnings"]
    assert len(store.trials.of(1)) == 1
    assert warning.startswith("passed over: ") and "costs.csv" in warning
    assert store.trials.details(1)["series"] == {"second": [0, 5], "tps": [10, 0], "mean_ms": [4, None]}


def mix_log(row, end=f"{EPOCH + 10},TERMINATED,,,7,,\n"):
    rows = [row(EPOCH + second, kind) for second in range(-2, 11) for kind in "nnp"]
    return "\n".join([*rows[:6], f"{EPOCH},START", *rows[6:], end])


@pytest.mark.parametrize(
    ("text", "aborted"),
    [
        (mix_log(lambda at, kind: f"{at},{kind},C,0.010000,7,1,1"), False),
        (mix_log(lambda at, kind: f"{at},{kind},C,0.010000,7,1,1", end=""), True),
        (mix_log(lambda at, kind: f"{at},{kind},R,0.010000,7,1,1"), True),
        (mix_log(lambda at, kind: f"{at},{kind},C,0.010000,7", end=""), False),
        (mix_log(lambda at, kind: f"{at},{kind.upper() if at == EPOCH + 1 else kind},0.010000,7", end=""), False),
        ("> New Order 45.00 0.010 : 0.020 108 1 0.93\n> 108.00 new-order transactions per minute (NOTPM)\n", False),
    ],
)
def test_dbt2_old_and_current(store, take, tmp_path, text, aborted):
    found = read(tmp_path, text)
    assert (found["kind"], found["notpm"], found["aborted"], found["unreadable_lines"]) == ("dbt2", 108, aborted, 0)
    take(text)
    assert (store.experiments.find(1).goal.objective, store.trials.of(1)[0].metrics["new_order_mean_ms"]) == (
        "notpm",
        10,
    )


def test_a_probe_gets_its_verdict_once_the_disk_is_named(store, take):
    text = fsync_table("one", fdatasync=2000)
    assert [take(text, **labels)["probes"][0]["verdict"] for labels in ({}, {"disk": "7200rpm"})] == [
        "unknown",
        "suspect",
    ]
    assert len(probes.stored_probes(store)) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "is empty"),
        (random.Random(1).randbytes(5000), "binary"),
        (b"hello world\n", "unknown kind"),
        (gzip.compress(BEFORE.encode())[:-20], "damaged compressed file"),
        (gzip.compress(b"0 1 5 0 1750000000 5\n" * 200_000), "expands over 100 times"),
        (b"2025-01-01 10:00:00 UTC [1] LOG:  database system is ready\n", "log_checkpoints"),
        (b"repeat,tps,limits\n1,5,[1]\n", "limits"),
    ],
)
def test_one_bad_file_stores_nothing(store, tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(source, "FREE_EXPANSION_BYTES", 1 << 20)
    with pytest.raises(BadInput, match=message):
        import_paths(store, [write(tmp_path, "good", BEFORE), write(tmp_path, "bad", content)])
    assert store.experiments.newest_first() == []


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"clients": "4"}, "workload.clients"),
        ({"work_mem": "4MB"}, "settings.work_mem"),
        ({"settings.work_mem": "4MBs"}, "unknown unit"),
        ({"host": "a\nb"}, "printable"),
        ({"host": "{line:Box:}"}, "no {line:Box:} above"),
        ({"disk.size": "big"}, "disk.size"),
    ],
)
def test_a_bad_label_is_refused(tmp_path, labels, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, BEFORE, labels=labels)


WHOLE = [
    summary(100, version=13) + summary(50, lag=True),
    transactions([0, 1], 1, more=" 5"),
    f"{EPOCH} 5 900 99999 61 400\n{EPOCH + 1} 7 990 99999 60 300\n",
    fsync_table("one", fdatasync=20) + fsync_table("two", fdatasync=10),
    server_log(3, 60, 540, "wal"),
    mix_log(lambda at, kind: f"{at},{kind},C,0.01,7,1,1"),
    "max_wal_size = 1GB\ncheckpoint_timeout = '5min'\ninclude 'x'\n",
    "repeat,engine,tps,limits\n1,a,5.5,\n1,b,6,\n",
]
PIECES = st.sampled_from(["", "0", "9" * 25, "\n", " ", ",", ".", "-", "'", '"', "nan", "\ufffd", "\u0663", "\\", "\0"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.sampled_from(WHOLE), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), PIECES), min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(store, tmp_path, text, edits):
    for share, length, piece in edits:
        place = int(share * len(text))
        text = text[:place] + piece + text[place + length :]
    file = write(tmp_path, "damaged", text)
    try:
        documents = [inspect([file]), outcome := import_paths(store, [file])]
    except BadInput as error:
        assert "damaged" in str(error)
    else:
        documents += [history_of(store, store.experiments.find(each["id"])) for each in outcome["experiments"]]
        assert json.loads(json.dumps(documents, allow_nan=False))[0]["kind"] == outcome["kind"]


def test_the_command_reads_standard_input_and_writes_the_matrix(lab):
    piped = lab.start("import", "-", "--name", "prod", "--label", "settings.max_wal_size=1GB", stdin=subprocess.PIPE)
    assert "Set max_wal_size = 7GB. Unmeasured" in piped.communicate(server_log(9, 60, 540, "wal"))[0]
    assert "max_wal_size: 7GB" in lab.run("history", "prod", "--matrix").stdout
