"""Prints each statement's verdict, and the plans that changed."""

from pgdyno.cli.output import print_table, say
from pgdyno.model.factors import describe_factors
from pgdyno.views.statements import HARMFUL, StatementRow, Statements
from pgdyno.workloads.registry import METRICS

HEADINGS = ("statement", "verdict", "baseline", "changed", "difference", "95% interval", "share", "plan")


def print_statements(document: Statements, every_plan: bool) -> None:
    for each in document["comparisons"]:
        given, rows = describe_factors(each["condition"]), each["statements"]
        say(f"Given {given}: {each['summary']}" if given else each["summary"])
        if rows:
            print_table(HEADINGS, map(_cells, rows))
        for row in rows:
            if row["verdict"] in HARMFUL or row["error"] or (every_plan and row["plan_changed"]):
                _print_details(row)
        say(
            ""
            if each["results_checked"]
            else "Rows were not compared. That takes `collect: [results]`, with queries or a replay.\n"
        )
    if not document["comparisons"]:
        say("No configurations have been compared.")


def _cells(row: StatementRow) -> list[str | None]:
    times = map(METRICS["mean_ms"].format, row["ms"]) if row["ms"] else (None, None)
    plan = {True: "changed", False: "same", None: None}[row["plan_changed"]]
    return [
        row["name"],
        row["verdict"],
        *times,
        row["in_words"],
        row["interval_in_words"],
        f"{row['share_pct'][0]:.1f}%",
        plan,
    ]


def _print_details(row: StatementRow) -> None:
    say(f"\n{row['name']}, {row['verdict']}", *(f"  {each}" for each in (row["text"], row["error"]) if each))
    say(*(f"  A remedy: {each}" for each in row["remedies"]))
    for title, mark, plan in zip(("The baseline's plan", "The new plan"), "-+", row["plans"], strict=True):
        if row["plan_changed"]:
            say(f"  {title}:", *(f"  {mark if line['differs'] else ' '} {line['text']}" for line in plan))
