"""Results that invite a wrong answer, imported as a user would."""

import pytest

import pgdyno
from printouts import summary, write

BASE = (2008, 1982, 2024, 1996, 2011, 1990)


@pytest.fixture
def home(tmp_path):
    return pgdyno.Lab(tmp_path / "home")


@pytest.fixture
def sheet(home, tmp_path):
    """Imports each value's figures, one for each repeat, and gives the advice."""

    def load(figures, key="settings.wal_buffers", metric="tps", name="sheet", labels=None, **goal):
        rows = [
            (repeat, f"{repeat},{value},{figure}\n")
            for value, own in figures.items()
            for repeat, figure in enumerate(own, 1)
        ]
        text = f"repeat,{key},{metric}\n" + "".join(row for _, row in sorted(rows, key=lambda pair: pair[0]))
        home.import_files(write(tmp_path, f"{name}.csv", text), name=name, labels=labels)
        return home.recommend(name, objective=metric, **goal)["recommendations"][0]

    return load


def times(factor, count=4):
    return [round(figure * factor + 3 * number % 7, 1) for number, figure in enumerate(BASE[:count])]


def test_runs_that_were_made_apart_are_not_pairs_and_all_of_them_count(home, tmp_path):
    runs = {"old": (500, 510, 505), "new": (600, 612, 606, 300, 310, 290, 305, 295)}
    for label, figures in runs.items():
        file = write(tmp_path, f"{label}.txt", "".join(map(summary, figures)))
        home.import_files(file, name="runs", labels={"variant": label})
    (advice,) = home.recommend("runs")["recommendations"]
    assert [len(row["values"]) for row in advice["comparison"]] == [3, 8]
    assert (advice["verdict"] != "change", advice["comparison"][1]["gain_pct"] < 0) == (True, True)


def test_a_sheet_that_has_grown_counts_its_old_rows_once(home, sheet):
    labels = {"workload.script": "tpcb-like"}
    for name, count in (("early", 4), ("late", 6)):
        sheet({"4MB": BASE[:count], "8MB": times(1.05, count)}, name=name, labels=labels)
    (advice,) = home.recommend("late", pooled=True)["recommendations"]
    assert [len(row["values"]) for row in advice["comparison"]] == [6, 6]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({}, {"workload.clients": "4"}),
        ({"workload.scale": "10"}, {"workload.scale": "1000"}),
        ({"workload.tool": "pgbench"}, {"workload.tool": "dbt2"}),
    ],
)
def test_results_that_are_not_known_to_be_alike_are_neither_pooled_nor_compared(home, sheet, first, second):
    sheet({"4MB": BASE[:4], "8MB": times(1.05)}, name="one", labels=first)
    sheet({"4MB": times(0.5), "8MB": times(0.6)}, name="other", labels=second)
    assert [each["experiments"] for each in home.recommend("other", pooled=True)["recommendations"]] == [[2]]
    assert home.compare("one", "other")["comparisons"] == []


def test_a_unit_is_exported_as_the_server_takes_it(home, sheet):
    sheet({"2mb": BASE[:4], "64 mb": times(1.3)}, key="settings.work_mem")
    assert "work_mem = '64MB'" in home.export("sheet")


@pytest.mark.parametrize(
    ("name", "spellings"),
    [("work_mem", ("2MB", "2048kB")), ("wal_buffers", ("8MB", "1024")), ("jit", ("off", "False"))],
)
def test_one_value_in_two_spellings_is_refused_with_the_cause(sheet, name, spellings):
    with pytest.raises(pgdyno.BadInput, match=f"{' and '.join(spellings)} are the same value"):
        sheet(dict(zip(spellings, (BASE[:4], times(1.3)), strict=True)), key=f"settings.{name}")


def test_copied_repeats_give_no_interval(sheet):
    advice = sheet({"4MB": [700] * 4, "8MB": [770] * 4})
    assert (advice["verdict"], advice["comparison"][1]["interval_pct"]) == ("inconclusive", None)
    assert "Equal figures show no noise" in advice["summary"]


def test_a_slipped_digit_is_named_with_the_answer_both_ways(sheet):
    advice = sheet({"4MB": BASE[:4], "8MB": [2410, 238.1, 2431, 2399]})
    assert advice["verdict"] == "inconclusive"
    assert all(words in advice["summary"] for words in ("Trial 4 (repeat 2", "With it:", "Without it: Change to"))


def test_a_gain_over_zero_is_a_difference(sheet):
    advice = sheet({"4MB": [0] * 4, "8MB": BASE[:4]})
    assert (advice["verdict"], advice["gain_pct"], advice["difference"]) == ("change", None, pytest.approx(2002.5))


def test_a_huge_loss_is_a_multiple_and_the_tables_averages_give_its_gain(sheet):
    base, loser = sheet({"4MB": times(0.01), "8MB": [410, 395, 520, 380]}, metric="p99_ms")["comparison"]
    assert loser["in_words"] == "19 times as long"
    assert loser["gain_pct"] == pytest.approx(100 * (1 - loser["typical"] / base["typical"]))


def test_what_is_advised_is_exported(home, sheet):
    advice = sheet({"all": BASE[:4], "none": times(1.3)}, key="settings.log_statement")
    assert (advice["verdict"], "log_statement = 'none'" in home.export("sheet")) == ("change", True)


def test_the_baseline_is_named_and_another_can_be_picked(home, sheet):
    assert "Keep the baseline, wal_buffers=8MB" in sheet({"8MB": times(1.3), "4MB": BASE[:4]})["summary"]
    (advice,) = home.recommend("sheet", baseline={"wal_buffers": "4096kB"})["recommendations"]
    assert (advice["verdict"], advice["choices"]) == ("change", {"settings.wal_buffers": "8MB"})
    assert home.compare("sheet", baseline={"wal_buffers": "4MB"})["comparisons"][0]["verdict"] == "improvement"
    with pytest.raises(pgdyno.BadInput, match=r"no configuration has wal_buffers=5MB; there are:\s+wal_buffers=8MB"):
        home.export("sheet", baseline={"wal_buffers": "5MB"})


def test_a_limit_that_too_few_repeats_cannot_bound_says_so(sheet):
    advice = sheet({"4MB": [30, 31], "8MB": [4, 40]}, metric="p99_ms", limits={"p99_ms": 50})
    assert "too few repeats to bound it" in advice["excluded"][0]["reason"]


def test_an_open_comparison_does_not_say_that_there_is_no_regression(home, sheet):
    sheet({"4MB": BASE[:3], "8MB": [1500, 2300, 1800]})
    assert home.compare("sheet")["summary"].startswith("Inconclusive, so a regression is not ruled out")


def test_advice_for_stock_never_mentions_a_patched_setting(home, sheet):
    advice = sheet({8192: BASE[:4], 4096: times(1.3)}, key="settings.wal_write_chunk_size", stock_only=True)
    assert advice["verdict"] == "keep"
    assert "chunk_size" not in str(advice) + home.export("sheet", stock_only=True)
