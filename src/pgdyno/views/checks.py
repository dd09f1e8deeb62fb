"""A comparison as a check of a pull request: why it fails, a comment in Markdown, and JUnit's XML."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from pgdyno.errors import BadInput
from pgdyno.model.factors import describe_factors
from pgdyno.model.words import plural
from pgdyno.views.comparing import Comparison
from pgdyno.views.statements import HARMFUL, Statements
from pgdyno.workloads.registry import METRICS

FORMATS = ("markdown", "junit")
MOST_ROWS, LONGEST_CELL = 20, 200
LARGE_LOSS_PCT = 10  # Noise alone seldom gives that, so it fails a check without being significant.


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    verdict: str
    difference: str
    detail: str
    is_harmed: bool


@dataclass(frozen=True)
class Check:
    """It passes if it has no `failure`."""

    title: str
    summary: str
    cases: list[Case]
    failure: str | None


def _difference(in_words: str | None, interval: str | None) -> str:
    return f"{in_words or ''}{f' ({interval})' if interval else ''}"


def of_a_comparison(found: Comparison) -> Check:
    title = METRICS[found["objective"]].title
    cases = [
        Case(
            describe_factors(row["condition"]),
            describe_factors(row["second"]["choices"]) or found["second"]["name"],
            row["verdict"],
            _difference(row["in_words"] and f"{title} {row['in_words']}", row["interval_in_words"]),
            "; ".join(row["reasons"]),
            row["verdict"] == "regression",
        )
        for row in found["comparisons"]
    ]
    open_ = "so a regression is not ruled out"
    unsettled = [row["gain_pct"] or 0 for row in found["comparisons"] if row["verdict"] == "inconclusive"]
    failures = {
        "there is a regression": found["regression"],
        f"{plural(found['unmeasured'], 'comparison')} had a side with no result that counts, {open_}": found[
            "unmeasured"
        ],
        f"{plural(len(found['left_out']), 'configuration')} had nothing to be compared with": found["left_out"],
        f"a loss of over {LARGE_LOSS_PCT}% was measured and is not settled, {open_}": any(
            gain < -LARGE_LOSS_PCT for gain in unsettled
        ),
        f"there is nothing to compare, {open_}": not cases,
    }
    return Check(found["second"]["name"], found["summary"], cases, next(filter(failures.get, failures), None))


def of_statements(name: str, found: Statements) -> Check:
    compared = found["comparisons"]
    cases = [
        Case(
            describe_factors(each["condition"] | each["choices"]),
            row["name"],
            row["verdict"].replace("_", " "),
            _difference(row["in_words"], row["interval_in_words"]),
            row["error"] or row["text"] or "",
            row["verdict"] in HARMFUL,
        )
        for each in compared
        for row in each["statements"]
    ]
    failures = {
        "a statement is failing, has a different result, or is slower": found["regression"],
        **{f"a regression is not ruled out. {each['summary']}": each["problem"] for each in compared},
        "there is nothing to compare, so a regression is not ruled out": not compared,
        "the times have no intervals, so a regression is not ruled out. That takes two repeats, and a kept rate": any(
            not any(row["interval_pct"] for row in each["statements"]) for each in compared
        ),
    }
    return Check(
        name, " ".join(each["summary"] for each in compared), cases, next(filter(failures.get, failures), None)
    )


def rendered(check: Check, form: str) -> str:
    if form.lower() not in FORMATS:
        raise BadInput(f"{form[:50]!r} is not one of {', '.join(FORMATS)}", "format")
    return _markdown(check) if form.lower() == "markdown" else _junit(check)


def _plain(text: str) -> str:
    """Users' text stays text. A forge would make a mention or a link even of an escaped @ or #."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$!]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"[@#]|:(?=//)", "\\g<0>\N{ZERO WIDTH SPACE}", escaped)


def _markdown(check: Check) -> str:
    shown = sorted(check.cases, key=lambda each: (not each.is_harmed, each.verdict in ("same", "inconclusive")))[
        :MOST_ROWS
    ]
    has_groups = len({each.group for each in check.cases}) > 1
    lines = [
        f"### pgdyno: {_plain(check.title)} {'failed' if check.failure else 'passed'}",
        "",
        _plain(check.summary),
        "",
    ]
    lines += [f"It fails, since {_plain(check.failure)}.", ""] if check.failure else []
    lines += ["| | Verdict | Difference (95% interval) | |", "|---|---|---|---|"] if shown else []
    for each in shown:
        cells = [f"{each.group}: {each.name}" if has_groups else each.name, each.verdict, each.difference, each.detail]
        lines.append(f"| {' | '.join(_plain(cell[:LONGEST_CELL]) for cell in cells)} |")
    lines += ["", f"{len(check.cases) - len(shown):,} more are not listed."] if check.cases[MOST_ROWS:] else []
    return "\n".join([*lines, ""])


def _junit(check: Check) -> str:
    def add(parent: ElementTree.Element, tag: str, **texts: object) -> ElementTree.Element:
        printable = {
            key: "".join(each if each.isprintable() else " " for each in str(text)) for key, text in texts.items()
        }
        return ElementTree.SubElement(parent, tag, printable)

    cases = list(check.cases)
    if check.failure and not any(each.is_harmed for each in cases):
        cases.append(Case("", "the check as a whole", "inconclusive", "", check.failure, True))
    counts = {"tests": len(cases), "failures": sum(each.is_harmed for each in cases), "errors": 0}
    counts["skipped"] = sum(each.verdict == "inconclusive" and not each.is_harmed for each in cases)
    suite = add(root := ElementTree.Element("testsuites"), "testsuite", name=check.title, **counts)
    for each in cases:
        case = add(suite, "testcase", classname=each.group or check.title, name=each.name)
        if each.is_harmed or each.verdict == "inconclusive":
            add(
                case,
                "failure" if each.is_harmed else "skipped",
                message=": ".join(filter(None, [each.verdict, each.difference, each.detail])),
            )
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"
