"""Commands that compare results, advise from them, and write the advice out."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar, cast

import typer

from pgdyno.cli.commands import GOAL, Name, Text, command, flag, lab
from pgdyno.cli.histories import print_before_and_after
from pgdyno.cli.output import moment, print_table, say, show, wants_json
from pgdyno.cli.statements import print_statements
from pgdyno.cli.verdicts import MOST_DIFFERENCES, print_comparison, print_next_step, print_recommendation
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.explaining.explanations import Why
from pgdyno.model.factors import describe_factors
from pgdyno.model.records import Json
from pgdyno.production.export import FORMATS
from pgdyno.views import checks
from pgdyno.views.observations import BeforeAndAfter
from pgdyno.views.trends import Trend
from pgdyno.workloads.registry import METRICS

Gate = Annotated[bool, flag("Exit 1 on a regression, or if one is not ruled out.", "--fail-on-regression")]
ForCi = Annotated[Text, flag("markdown for a pull request's comment, or junit.")]
MOST_POINTS = 20
T = TypeVar("T")


@command(*GOAL)
def recommend(name: Name, keys: Json) -> None:
    """Compare each configuration with the baseline, and advise: change, keep or inconclusive."""
    show(advice := lab().recommend(name, **keys), print_recommendation)
    if not (wants_json.get() or "pooled" in keys):
        print_next_step(lab().describe(name), advice)


@command("objective", "min_gain_pct", "baseline")
def compare(
    keys: Json,
    first: Name,
    second: Annotated[Text, typer.Argument(metavar="[NAME]", help="A later experiment. Or two engines.")] = None,
    fail_on_regression: Gate = False,
    format: ForCi = None,
) -> None:
    """Give each configuration's effect on the baseline, or compare two experiments, engines or observations."""
    if "controlled" in (found := lab().compare(first, second, **keys)):
        if fail_on_regression or format:
            key = "format" if format else "fail_on_regression"
            raise BadInput("that needs a controlled test, and two observations are not one", key)
        return show(cast(BeforeAndAfter, found), print_before_and_after)
    check = checks.of_a_comparison(document := found)
    _show(document, print_comparison, check, format)
    if not document["comparisons"] and (second or fail_on_regression):
        raise BadInput(document["summary"])
    if not (document["comparisons"] or wants_json.get() or format):
        say("No choice was varied, so there is nothing to compare. Name a second experiment.")
    return _gate(fail_on_regression, check.failure)


def _show(document: T, for_people: Callable[[T], None], check: checks.Check, form: str | None) -> None:
    if form and wants_json.get():
        raise BadInput("give this or --json, not both", "format")
    if form:
        typer.echo(checks.rendered(check, form).encode(), nl=False)
    else:
        show(document, for_people)


def _gate(is_asked: bool, *failures: object) -> None:
    if is_asked and (first := next(filter(None, failures), None)):
        raise PgdynoError(str(first))


@command("min_gain_pct", "where", "baseline")
def statements(
    name: Name,
    keys: Json,
    fail_on_regression: Gate = False,
    plans: Annotated[
        bool, flag("Show every plan that changed, and not only those of harmed statements.", "--plans")
    ] = False,
    format: ForCi = None,
) -> None:
    """Set every statement of each configuration against the baseline's, the most harmful first."""
    check = checks.of_statements(name, document := lab().statements(name, **keys))
    _show(document, lambda _: print_statements(document, plans), check, format)
    _gate(fail_on_regression, check.failure)


@command("objective", "where", "baseline", "pooled")
def why(name: Name, keys: Json) -> None:
    """Account for each difference from the baseline: the waits, statements, counters and functions that moved."""
    show(lab().why(name, **keys), _print_why)


def _print_why(document: Why) -> None:
    for each in document["explanations"]:
        findings, given = [one["summary"] for one in each["findings"]], describe_factors(each["condition"])
        summary = each["summary"].replace(f" {findings[0]}", "") if findings else each["summary"]
        say(f"Given {given}: {summary}" if given else summary)
        say(*(f"  {number}. {text}" for number, text in enumerate(findings, 1)), *(f"  {w}" for w in each["worst"]), "")
    say(*document["notes"])


@command("objective", "min_gain_pct")
def trend(
    keys: Json,
    name: Name,
    fail_on_regression: Gate = False,
    new_within: Annotated[int, typer.Option(min=1, metavar="N", help="A step is new for this many experiments.")] = 7,
) -> None:
    """Follow every experiment of a name over time, and say where its results changed and what else did then."""
    show(document := lab().trend(name, new_within, **keys), _print_trend)
    lacking = [
        f"experiment {number} lacks a result, so a regression is not ruled out" for number in document["unmeasured"]
    ]
    _gate(fail_on_regression, document["new_regression"] and "there is a new regression", *lacking[-1:])


def _print_trend(document: Trend) -> None:
    metric, points = METRICS[document["objective"]], sorted(document["points"], key=lambda each: each["experiment"])
    rows = []
    for each in points[-MOST_POINTS:]:
        labels = filter(None, [document["lines"][each["line"]]["label"], "outlier" if each["wild"] else ""])
        rows.append([each["experiment"], moment(each["created"]), metric.format(each["value"]), ", ".join(labels)])
    print_table(["experiment", "created", metric.name, ""], rows, len(points))
    for change in document["changes"]:
        also = (
            "Then or just before, this changed:" if change["differences"] else "Nothing that was recorded changed then."
        )
        say(f"\n{change['summary']} {also}")
        say(*(f"  {d['key']}: from {d['first']} to {d['second']}" for d in change["differences"][:MOST_DIFFERENCES]))
        if ends := change["bisect"]:
            say(f"  To find the commit: pgdyno bisect MATRIX --good {ends['good']} --bad {ends['bad']}")
    say("", *document["notes"], document["summary"])


@command(*GOAL, has_json=False)
def export(
    keys: Json,
    name: Name,
    format: Annotated[str, flag(" | ".join(FORMATS))] = "conf",
    changes_only: Annotated[bool, flag("Only what the advice changes.", "--changes-only")] = False,
) -> None:
    """Write the advised configuration to standard output; without a `change` verdict, the baseline."""
    typer.echo(lab().export(name, format, changes_only=changes_only, **keys).encode(), nl=False)


@command(*GOAL)
def report(
    keys: Json,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="An experiment, or several for one report.")],
    output: Annotated[
        Path | None, flag("A directory, or an .html or .md file. Default: NAME-report/", "--output", "-o")
    ] = None,
    notes: Annotated[Path | None, flag("YAML with a question, findings and published figures.")] = None,
) -> None:
    """Write a standalone HTML report, the same as Markdown with images, and the trials as CSV."""
    files = lab().report(*names, output=output, notes=notes, **keys)
    show({"files": files}, lambda _: say(*files))
