import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lab import CHECKOUT
from made_up import made_up, stored
from pgdyno.advice import advising
from pgdyno.errors import BadInput
from pgdyno.importing import pipeline
from pgdyno.reports import document
from pgdyno.reports.notes import Notes
from pgdyno.reports.reporting import write_report
from pgdyno.store.store import Store

HOSTILE = "<script>$\\x{</script> | *a*"


@pytest.fixture
def report(tmp_path):
    with Store(tmp_path / "home") as store:
        experiment = stored(store, "sweep", made_up([100, 150], factors=[{"variant": "old"}, {"variant": HOSTILE}]))
        yield lambda name, **notes: write_report(store, [experiment], tmp_path / name, Notes(**notes))


def test_a_folder_gets_both_forms_and_the_trials(report):
    files = {
        file.name: file
        for file in report("out", published=[{"where": {"variant": "old"}, "metric": "tps", "figure": 318}])
    }
    assert sorted(files) == ["report-1.png", "report.html", "report.md", "sweep.csv"]
    page, markdown = files["report.html"].read_text(), files["report.md"].read_text()
    assert (html.escape(HOSTILE) in page, "<script" in page, re.findall(r'src="(\w+):', page)) == (
        True,
        False,
        ["data"],
    )
    assert "(report-1.png)" in markdown
    assert re.search(r"\| variant=old \| throughput \| 318 \| [\d.]+ tps \| baseline \|", markdown)
    assert files["report-1.png"].read_bytes().startswith(b"\x89PNG")


def test_a_published_figure_must_pick_one_configuration(report):
    with pytest.raises(BadInput, match="picks 0"):
        report("out.html", published=[{"where": {"variant": "none"}, "metric": "tps", "figure": 1}])


@given(st.text("ab1 _*`[]<>|&#-+=.)!\\~\n(", min_size=1).filter(str.strip))
def test_text_stays_text_in_markdown(text):
    markdown, _ = document.as_markdown("t", [document.Paragraph(text), document.Table(["h"], [[text]])], "x")
    rendered = MarkdownIt("gfm-like", {"linkify": False}).render(markdown)
    shown = [html.unescape(each) for each in re.findall(r"<(?:p|td)>([^<]*)</", rendered)]
    assert shown == [" ".join(text.split())] * 2


@pytest.mark.parametrize("table", sorted((CHECKOUT / "reports").glob("*/*.csv")), ids=lambda table: table.stem)
def test_a_published_study_follows_from_its_trials_and_its_shipped_matrix(table, tmp_path):
    page = html.unescape(MarkdownIt().render(table.with_name("report.md").read_text()))
    with Store(tmp_path) as store:
        pipeline.import_paths(store, [table])
        advice = advising.advice_for(store, store.experiments.find(1))
    assert [each.finding for each in advice if each.finding not in " ".join(page.split())] == []
    assert min(len(row.configuration.measured) for each in advice for row in each.rows) >= 5
    # One that needs data from elsewhere lies beside its report.
    (matrix,) = (
        file for folder in (CHECKOUT / "benchmarks", table.parent) for file in folder.glob(f"{table.stem}.yml")
    )
    assert matrix.read_text() in page
