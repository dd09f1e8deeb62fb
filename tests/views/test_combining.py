"""Results that are imported twice, compared, followed over time or pooled count once, and none is dropped unsaid."""

import csv
import html
import io
import re
import zipfile

import pytest

from dashboard import client_of
from pgdyno import Lab
from pgdyno.errors import BadInput
from pgdyno.matrix import goal
from printouts import summary


def sheet(lab, levels, repeats=range(1, 6), seed=0, key="settings.work_mem", **fixed):
    fixed = {"workload.script": "tpcb-like"} | {name.replace("__", "."): value for name, value in fixed.items()}
    rows = [
        [repeat, value, level and level * (1 + (repeat * 7 + number * 3 + seed) % 5 / 1000), "" if level else "failed"]
        for repeat in repeats
        for number, (value, level) in enumerate(levels.items())
    ]
    lines = [["repeat", key, "tps", "state", *fixed], *([*row, *fixed.values()] for row in rows)]
    return lab.write("sheet.csv", "".join(",".join(str(cell or "") for cell in line) + "\n" for line in lines))


def test_a_sheet_that_has_grown_adds_only_its_new_rows(lab):
    levels = {"4MB": 100, "8MB": 110}
    lab.run("import", sheet(lab, levels, range(1, 4)))
    for counts in ((4, 6), (0, 10)):
        outcome = lab.json("import", sheet(lab, levels), "--into", 1)
        assert (outcome["imported"], outcome["already_stored"]) == counts
    corrected = lab.write("corrected.csv", sheet(lab, levels).read_text().replace("1,4MB,100.2", "1,4MB,99"))
    assert "other figures for repeat 1" in lab.run("import", corrected, "--into", 1, status=2).stderr
    lab.run("import", corrected, "--into", 1, "--replace")
    values = [row["values"] for row in lab.json("recommend", 1)["recommendations"][0]["comparison"]]
    assert (list(map(len, values)), values[0][0]) == ([5, 5], 99)
    assert lab.json("import", sheet(lab, levels, seed=1), "--into", 1)["imported"] == 10


def test_a_gate_does_not_pass_on_what_it_left_out(lab):
    lab.run("import", sheet(lab, {"4MB": 100, "8MB": 100}), "--name", "a")
    lab.run("import", sheet(lab, {"4MB": 100, "16MB": 50}, seed=1), "--name", "b")
    failed = lab.run("compare", "a", "b", "--fail-on-regression", status=1)
    assert re.search("work_mem=8MB in experiment 1; .*work_mem=16MB in experiment 2", " ".join(failed.stdout.split()))
    assert [each["experiment"] for each in lab.json("compare", "a", "b")["left_out"]] == [1, 2]


@pytest.mark.parametrize(
    ("nights", "status", "said"),
    [
        ([("1GB", 100)] * 6 + [("128MB", 70)] * 4, 1, "settings.shared_buffers: from 1GB to 128MB"),
        ([("1GB", 100)] * 6 + [("1GB", 60)] * 3 + [("1GB", 66)] * 3, 1, "There is a new regression"),
        ([("1GB", 100)] * 6 + [("1GB", 60)] * 3 + [("1GB", 100)] * 3, 0, "has 2 steps"),
        ([("1GB", 100)] * 6 + [("1GB", None)] * 2, 1, "The last 2 experiments lack a result"),
    ],
    ids=["a factor changed", "a small gain after a loss", "a loss made good", "failed nights"],
)
def test_a_trend_fails_while_a_loss_holds_or_could_not_show(lab, nights, status, said):
    for night, (value, level) in enumerate(nights):
        file = sheet(
            lab, {value: level and level + night % 3 / 10}, seed=night, key="settings.shared_buffers", p99_ms=night + 1
        )
        Lab(lab.home).import_files(file, name="nightly")
    shown = lab.run("trend", "nightly", "--objective", "tps", "--fail-on-regression", status=status)
    assert said in " ".join(shown.stdout.split())


def test_one_question_feeds_every_view(lab):
    def both(levels, seed, name):
        parts = [sheet(lab, levels, seed=seed + n, workload__clients=n).read_text() for n in (1, 8)]
        lab.run("import", lab.write("both.csv", parts[0] + parts[1].partition("\n")[2]), "--name", name)

    both({"4MB": 100, "8MB": 120}, 0, "a")
    both({"4MB": 200, "16MB": 300}, 1, "b")
    client = client_of(lab.home)
    page = client.get("/experiments/a/recommendation?pooled=true&condition=2").text
    links = {text: html.unescape(link) for link, text in re.findall(r'href="([^"]+)"[^>]*>([^<]+)</a>', page)}
    for text in ("Results", "Download a report", "Download pgdyno.conf"):
        answer = " ".join(client.get(links[text]).text.split())
        assert "Change to work_mem=16MB" in answer
        assert "clients=8" in answer
    rows = list(csv.DictReader(io.StringIO(client.get(links["Results as CSV"]).text)))
    assert ({row["workload.clients"] for row in rows}, len(rows)) == ({"8"}, 20)
    (advice,) = client.get(links["Results as JSON"]).json["recommendations"]
    for row in advice["comparison"][1:]:
        ratios = [row[average] / advice["comparison"][0][average] for average in ("typical", "mean")]
        assert ratios == pytest.approx([1 + row["gain_pct"] / 100] * 2)
    assert client.get("/experiments/a?where=clients=9").status_code == 400
    rebased = lab.run("export", "a", "--format", "csv", "--baseline", "work_mem=8MB").stdout
    assert next(csv.DictReader(io.StringIO(rebased)))["settings.work_mem"] == "8MB"


def test_a_point_that_may_mark_thousands_is_never_read_without_a_word(lab):
    text = "repeat;variant;tps;p99_ms\n1;a;2.000;12{0}5\n2;a;2.010;12{0}7\n"
    assert "could be 2.0 or 2000" in lab.run("import", lab.write("a.csv", text.format(".")), status=2).stderr
    assert "2.000 is read as 2000" in lab.json("import", lab.write("b.csv", text.format(",")))["warnings"][0]
    with pytest.raises(BadInput, match=r"2\.100 could be 2\.1 or 2100"):
        goal.resolve({"limits": {"p99_ms": "2.100"}})
    matrix = lab.write("m.yml", "name: m\nworkload: {duration: 1s}\nlimits: {tps: 2.100}")
    assert "could be 2.1 or 2100" in lab.run("plan", matrix, status=2).stderr


def test_before_is_an_archives_baseline_and_the_import_says_so(lab):
    with zipfile.ZipFile(lab.folder / "runs.zip", "w") as archive:
        for name, tps in (("after", 120), ("before", 100)):
            archive.writestr(f"{name}.txt", summary(tps))
    outcome = lab.json("import", lab.folder / "runs.zip", "--label", "variant={file}")
    assert "the baseline is variant=before" in " ".join(outcome["warnings"])
