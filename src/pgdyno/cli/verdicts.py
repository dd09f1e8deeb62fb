"""Prints recommendations, comparisons and tuning runs, from the documents that --json gives."""

from __future__ import annotations

from typing import Final

from pgdyno.cli.histories import print_history
from pgdyno.cli.output import print_table, say
from pgdyno.model.factors import brief, describe_factors, short_key
from pgdyno.model.records import IMPORT, StatedGain
from pgdyno.results.differences import Difference
from pgdyno.views.comparing import Comparison
from pgdyno.views.recommendations import FactorInfluence, OtherMetric, Recommendation, Recommendations, ScriptRow
from pgdyno.views.searches import Tuning
from pgdyno.views.summaries import Summary
from pgdyno.workloads.registry import METRICS

SIDES: Final = ("first", "second")
MOST_ROWS, MOST_DIFFERENCES = 40, 12


def _figure(metric: str, value: float | None) -> str | None:
    return None if value is None else METRICS[metric].format(value)


def _gain(row: StatedGain) -> list[str | None]:
    return [row["in_words"], row["interval_in_words"]]


def print_recommendation(document: Recommendations) -> None:
    if "history" in document:
        print_history(document["history"])
    elif not document["recommendations"]:
        say("No configurations have been compared yet.")
    for each in document["recommendations"]:
        say("")
        _print_advice(each)
    if tuning := document.get("tuning"):
        _print_tuning(tuning)
    say(*document["notes"])


def print_next_step(experiment: Summary, document: Recommendations) -> None:
    more = max((each["more_repeats"] or 0 for each in document["recommendations"]), default=0)
    if more and experiment["kind"] != IMPORT and experiment["state"] == "done":
        say(f"\nTo add those repeats, run: pgdyno extend {experiment['id']} --repeats {more}")


def _print_advice(advice: Recommendation) -> None:
    metric, (baseline, *others) = advice["objective"], advice["comparison"]
    if advice["condition"]:
        say(f"Given {describe_factors(advice['condition'])}:")
    if "experiments" in advice:
        say(f"From experiments {', '.join(map(str, advice['experiments']))}, which share this baseline:")
    for alarm in advice["alarms"]:
        say(f"{alarm}\n")
    keys = list({key: None for row in advice["comparison"] for key in row["choices"]})
    shown = others if len(others) <= MOST_ROWS else sorted(others, key=lambda row: -(row["gain_pct"] or 0))[:MOST_ROWS]
    rows = [
        [
            *(brief(key, row["choices"].get(key, "-")) for key in keys),
            len(row["values"]),
            _figure(metric, row["typical"]),
            *_gain(row),
        ]
        for row in (baseline, *shown)
    ]
    rows[0][-2] = "baseline"
    titles = [*map(short_key, keys), "trials", f"{metric} ({advice['average']})", "difference", "95% interval"]
    if metric == "max_rate":
        titles.insert(-2, "its 95% interval")
        for cells, row in zip(rows, (baseline, *shown), strict=True):
            cells.insert(-2, row["own_interval"] and " to ".join(f"{end:,.0f}" for end in row["own_interval"]))
    print_table(titles, rows, len(others) + 1)
    say(f"\n{advice['summary'].removeprefix(' '.join(advice['alarms'])).strip()}")
    if "variant" in advice["choices"] and advice["changes"]:
        say(f"  That changes: {describe_factors(advice['changes'])}.")
    _print_factors(advice["factors"])
    for excluded in advice["excluded"][:MOST_ROWS]:
        say(f"  Excluded {describe_factors(excluded['choices'])}: {excluded['reason']}.")
    for note in advice["notes"]:
        say(f"  {note}")
    _print_scripts(describe_factors(advice["scripts_of"] or {}), advice["scripts"])
    if advice["costs"]:
        say("\nThe other metrics with that change, as geometric means unless one was 0:")
        rows = [
            [c["metric"], *(_figure(c["metric"], each) for each in c["typical"]), *_gain(c), _judgement(c)]
            for c in advice["costs"]
        ]
        print_table(["metric", "baseline", "changed", "difference", "95% interval", ""], rows)


def _print_scripts(label: str, scripts: list[ScriptRow]) -> None:
    if not scripts:
        return
    kind = "kind of statement" if scripts[0]["text"] else "script"
    say(f"\nThe mean latency of each {kind} with {label}, those that take the most time first:")
    rows = [
        [
            each["name"],
            *(_figure("mean_ms", value) for value in each["typical"]),
            *_gain(each),
            {"regression": "slower", "improvement": "faster"}.get(each["verdict"], ""),
        ]
        for each in scripts[:MOST_DIFFERENCES]
    ]
    print_table([kind, "baseline", "changed", "difference", "95% interval", ""], rows, len(scripts))


def _judgement(other: OtherMetric) -> str:
    return {"regression": "worse", "improvement": "better"}.get(other["verdict"], "")


def _print_factors(influences: list[FactorInfluence]) -> None:
    if len(influences) < 2 or influences[0]["p_value"] is None:
        return
    named = [(" with ".join(map(short_key, each["factors"])), each) for each in influences]
    matter = [f"{name} ({each['share_pct']:.0f}% of the variation)" for name, each in named if each["matters"]]
    idle = [name for name, each in named if not each["matters"] and len(each["factors"]) == 1]
    say(f"  What matters: {', '.join(matter) or 'nothing that can be told from noise'}.")
    if matter and idle:
        say(f"  There is no statistically significant effect of {', '.join(idle)}.")


def _print_tuning(tuning: Tuning) -> None:
    if tuning["changes"]:
        say("\nWhat the search found, each with the gain that it measured there:")
    for change in tuning["changes"]:
        say(f"  {change['title']}", f"    {change['evidence']}")
    say(*tuning["remarks"])
    states = [trial["state"] for trial in tuning["trials"]]
    counts = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
    say(f"\nThe search had {len(states)} trials ({counts}). Only the confirmation's fresh trials count as evidence.")
    for each in tuning["confirmed"]:
        gain, interval = _gain(each)
        means = " against ".join(str(_figure(tuning["objective"], each[key])) for key in ("typical", "rival_typical"))
        caveats = [*each["reasons"], *(f"{each['against']}: {reason}" for reason in each["rival_reasons"])]
        if gain:
            caveat = f" But {'; '.join(caveats)}." if caveats else ""
            say(f"  Tuned against {each['against']}: {means}, which is {gain} ({interval or 'no interval'}).{caveat}")


def print_comparison(document: Comparison) -> None:
    metric, rows = document["objective"], document["comparisons"]
    first, second = (f"{document[side]['name']} (id {document[side]['id']})" for side in SIDES)
    say(f"Within {first}:" if document["interleaved"] else f"{second} against {first}:")
    if rows:
        labels = {
            "given": [describe_factors(row["condition"]) for row in rows],
            "configuration": [describe_factors(row["second"]["choices"]) for row in rows],
            "against": [describe_factors(row["first"]["choices"]) for row in rows],
        }
        labels = {title: column for title, column in labels.items() if any(column)}
        figures = [
            [*(_figure(metric, row[side]["typical"]) for side in SIDES), *_gain(row), row["verdict"]] for row in rows
        ]
        print_table(
            [*labels, f"{metric} before", "after", "difference", "95% interval", "verdict"],
            ([*(column[number] for column in labels.values()), *own] for number, own in enumerate(figures)),
        )
        say(f"\n{document['summary']} The figures are geometric means, unless one was 0.")
    for stand_in in dict.fromkeys(row["stand_in"] for row in rows if row["stand_in"]):
        say(f"Not measured on a real disk: {stand_in}.")
    for advice in document.get("recommendations", []):
        for alarm in advice["alarms"]:
            say(alarm)
        _print_factors(advice["factors"])
        for excluded in advice["excluded"][:MOST_ROWS]:
            say(f"  Not to be advised, {describe_factors(excluded['choices'])}: {excluded['reason']}.")
    _print_differences("What differed", document["differences"])
    for row in rows:
        label = describe_factors(row["condition"] | row["second"]["choices"]) or second
        others = [
            d
            for d in row["differences"] or []
            if d not in document["differences"] and d["key"] not in row["second"]["choices"]
        ]
        _print_differences(f"For {label}, this differed too", others)
        _print_scripts(label, row["scripts"])
        if row["verdict"] == "regression":
            say(f"Regression with {label}: {'; '.join(row['reasons']) or f'{METRICS[metric].title} got worse'}.")
        elif row["reasons"] and ("recommendations" not in document or not row["first"]["values"]):
            say(f"With {label}, {'; '.join(row['reasons'])}.")
    if rows and not document["interleaved"]:
        say("These trials were not interleaved, so any drift of the host between the experiments is in the result.")


def _print_differences(title: str, differences: list[Difference]) -> None:
    if differences:
        say(f"{title}:")
    for each in differences[:MOST_DIFFERENCES]:
        before, after = ("(not set)" if each[side] is None else each[side] for side in SIDES)
        say(f"  {each['key']}: {before} -> {after}")
    if len(differences) > MOST_DIFFERENCES:
        say(f"  ... and {len(differences) - MOST_DIFFERENCES} more, which --json lists.")
