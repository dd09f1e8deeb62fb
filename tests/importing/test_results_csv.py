import csv
import dataclasses
import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pgdyno.advice import advising
from pgdyno.errors import BadInput
from pgdyno.importing.pipeline import import_paths
from pgdyno.inputs.spreadsheet import MAX_ROWS, Header, rows_under
from pgdyno.model.records import Caveat, Goal, Trial
from pgdyno.production import export
from pgdyno.results.results_csv import write_results
from pgdyno.store.store import Store
from pgdyno.views import recommendations
from printouts import read, write

CLEAN = "repeat,host,settings.fsync,settings.cost,tps,p99_ms\n"
CLEAN += "1,a,on,0.9,1234.5,2.125\n1,a,off,0.9,2000,\n2,a,on,0.9,1200,3\n"
SEMICOLONS = CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("2.125", "2,125").replace("0.9", "0,9")
SAVED = {
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "Excel": "\ufeffsep=,\r\n" + CLEAN.replace("\n", ",,\r\n") + ",,,,,,,\r\n",
    "a title and a total": f"Results, with tps\n\n{CLEAN}\nAverage,,,,1478,\n,,Total,,4434.5,\n",
    "titles": CLEAN.replace("repeat,", " Repeat ,").replace("tps", "TPS").replace("p99_ms", "P99 (ms)"),
    "letter case": CLEAN.replace("2,a,on", "2.0,A,\uff2f\uff2e"),
    "thousands and units": CLEAN.replace("1234.5", '"1,234.5"')
    .replace("2000,", "2 000,n/a")
    .replace(",3\n", ",3 ms\n"),
    "Markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n" for line in CLEAN.replace("\n", "\n--,--\n", 1).splitlines()
    ),
    "a second header": CLEAN.replace("2,a", CLEAN.splitlines()[0] + "\n2,a"),
    "notes in another encoding": CLEAN.replace("_ms\n", "_ms,notes\n").replace(",3\n", ",3,é\n").encode("cp1252"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert [
        (r["repeat"], r["host"], *r["factors"].values(), r["metrics"]) for r in read(tmp_path, SAVED[form])["rows"]
    ] == [
        (1, "a", "on", 0.9, {"tps": 1234.5, "p99_ms": 2.125}),
        (1, "a", "off", 0.9, {"tps": 2000}),
        (2, "a", "on", 0.9, {"tps": 1200, "p99_ms": 3}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeat;tps\n1;1.234\n", "line 2: tps is 1.234, which could be 1.234 or 1234"),
        ('repeat,tps\n1,"1,234"\n', "--decimal"),
        ("repeat,tps\n1,1234,5\n", "line 2 has 3 cells"),
        ("repeat,tps\n1,#DIV/0!\n", "not a number"),
        ("repeat,tps\n1,-5\n", "not a number of 0 or more"),
        ("repeat,engine,tps\n1,#REF!,5\n", "no value for it"),
        ("repeat,tps\n1.5,5\n", "whole number"),
        ("repeat,tps,TPS\n1,5,6\n", "2 columns named tps"),
        ("repeat,colour,tps\n1,red,5\n1,blue,6\n", "If one of colour was varied"),
        ("engine,tps\nstock,5\n", "no repeat column"),
        ("repeat,engine,speed\n1,stock,5\n", "no metric column"),
        ("repeat,tps\n", "no trials"),
        ("repeat,settings.a'b,tps\n1,1,5\n", "does not name a key"),
        ("repeat,tps,objective\n1,5,speed\n", "unknown metric 'speed'"),
        ('repeat,tps,notes\n1,5,"open\n2,6,x\n', "unclosed quote"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        read(tmp_path, text)


def test_the_decimal_mark_can_be_given(tmp_path):
    found = [
        read(tmp_path, "repeat;tps\n1;1.234\n", decimal=mark)["rows"][0]["metrics"]["tps"]
        for mark in ("point", "comma")
    ]
    assert found == [1.234, 1234]


TEXT = st.text("=+-@'\";,\t\n |a1é", min_size=1, max_size=8).map(str.strip).filter(lambda text: text not in ("", '""'))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXT, TEXT, st.integers(-5, 5) | st.sampled_from(["", "0600", "9.10", 0.9, "=1+1"]), st.floats(0, 1e15))
def test_no_cell_is_a_formula_and_every_cell_reads_back(tmp_path, host, variant, value, tps):
    factors = {"variant": variant, "settings.x": value}
    text = write_results([Trial(1, 1, 0, factors, "failed", host, error=variant, metrics={"tps": tps})], Goal())
    cells = [cell for separator in ",;\t" for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
    assert [cell for cell in cells if re.match(r"\s*([=+@]|-(?!\d))", cell)] == []
    (row,) = read(tmp_path, text)["rows"]
    assert (row["host"], row["factors"], row["metrics"]) == (host, factors, {"tps": tps})


def test_an_export_reads_back_to_the_same_advice(tmp_path):
    speeds = {"base": 100, "risky": 200, "patched": 180, "aborts": 170, "slow tail": 160, "good": 130}
    setups = {"risky": {"risks": ["barriers"]}, "patched": {"settings": {"wal_write_chunk_size": {"asked": "1024"}}}}
    trials = [
        Trial(
            0,
            repeat,
            number,
            {"variant": name},
            "done",
            "db",
            setup=setups.get(name, {"risks": []}),
            metrics={"tps": tps + repeat % 2, "p99_ms": 90 if name == "slow tail" else 9},
        )
        for repeat in range(1, 6)
        for number, (name, tps) in reversed(list(enumerate(speeds.items())))
    ]
    trials = [
        dataclasses.replace(t, warnings=[Caveat("aborted", "it | was")]) if t.combination == 3 else t for t in trials
    ]
    goal = Goal("tps", 5, {"p99_ms": {"max": 50}}, ["fsync"], stock_only=True)
    with Store(tmp_path) as store:
        import_paths(store, [write(tmp_path, "first.csv", write_results(trials, goal))])
        first = store.experiments.find("first")
        (advice,) = map(recommendations.advice_document, advising.advice_for(store, first))
        assert (first.goal, advice["verdict"], advice["choices"]) == (goal, "change", {"variant": "good"})
        assert [each["choices"]["variant"] for each in advice["excluded"]] == ["risky", "aborts", "slow tail"]
        assert "1 configuration would need a patched engine" in advice["notes"][0]
        import_paths(store, [write(tmp_path, "second.csv", export.export(store, first, "csv")[0])])
        (again,) = map(recommendations.advice_document, advising.advice_for(store, store.experiments.newest_first()[0]))
    assert {**again, "notes": [], "comparison": []} == {**advice, "notes": [], "comparison": []}


def test_a_table_may_have_just_as_many_rows_as_the_limit():
    def rows(count):
        return sum(1 for _ in rows_under(Header(",", 2, ["repeat", "tps"]), "Title\nrepeat,tps\n" + "1,2\n" * count))

    assert rows(MAX_ROWS) == MAX_ROWS
    with pytest.raises(BadInput, match="limit of 50,000 rows"):
        rows(MAX_ROWS + 1)
