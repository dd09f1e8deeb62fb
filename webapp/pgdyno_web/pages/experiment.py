"""An experiment's pages: its results, its recommendation, and its matrix and logs."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution.progress import progress_of
from pgdyno.importing import labelling
from pgdyno.matrix import goal
from pgdyno.model.factors import within
from pgdyno.model.metrics import headline_metrics
from pgdyno.model.records import OBSERVATION, Experiment, Goal, Json
from pgdyno.production import export
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno.views import artefacts, browsing, cached, charts, launch_form, overlay, overview, summaries
from pgdyno.workloads.registry import METRICS
from pgdyno_web import arguments
from pgdyno_web.context import asked, find, lab, offer, store
from pgdyno_web.pages.routes import blueprint

USUAL_LIMITS = ("tps", "p99_ms", "max_ms", "recovery_s", "wal_size_bytes")
MOST_CHARTED = 16
MOST_CHARTED_ON_REQUEST = 200


_label_keys = remembered(labelling.keys_of)
_takes_imports = remembered(labelling.takes_imports)


def _frame(found: Experiment) -> Json:
    """What the head of each of these pages shows."""
    summary, seen = summaries.summary(store(), found), overview.overview_of(store(), found)
    unfinished = {"queued", "running"} & summary["trial_counts"].keys()
    can_retry = any(concern["warning"] == "transient" for concern in seen.concerns)
    return {
        "experiment": summary,
        "overview": seen,
        "hosts": list(store().experiments.hosts(found.id)),
        "progress": progress_of(store(), found),
        "tuning": cached.tuning_of(store(), found),
        "bisection": lab().bisection(found.id) if found.kind == "bisect" else None,
        "may_change": offer().owns(found),
        "method": cached.method_of(store(), found),
        "is_observation": found.kind == OBSERVATION,
        "has_namesakes": len(store().experiments.named(found.name, 2)) > 1,
        "is_imported": not found.is_the_labs,
        "labels": [] if found.is_the_labs else _label_keys(store(), found),
        "takes_imports": not found.is_the_labs and _takes_imports(store(), found),
        "can_resume": found.is_the_labs and (unfinished or can_retry or summary["state"] == "interrupted"),
    }


def _evidence(found: Experiment) -> Json:
    if not (findings := cached.findings_of(store(), found)):
        return {"findings": [], "finding": None, "objective": found.goal.objective}
    number = cached.place_of(store(), found)
    finding = findings[number - 1]
    advice = finding.advice
    most = MOST_CHARTED_ON_REQUEST if arguments.flag("all") else MOST_CHARTED
    return {
        "findings": findings,
        "finding": finding,
        "condition": number,
        "advice": advice,
        "objective": advice["objective"],
        "rows": overview.leading_rows(store(), found, finding, most),
        "typical": overlay.typical_trials(store(), found, finding, overlay.MOST_OVERLAID),
    }


@blueprint.get("/experiments/<name>")
def experiment(name: str) -> str:
    found = find(name)
    shown = _frame(found) | _evidence(asked(found))
    if finding := shown["finding"]:
        shown["load"] = charts.against_load(store(), found, finding)
        shown["heat"] = charts.heat_map(store(), found, finding, arguments.text("x"), arguments.text("y"))
    if history := cached.history_of(store(), found):
        newest_first = history["checkpoints"][::-1]
        shown |= {"history": history, "checkpoints": browsing.page_of(newest_first, arguments.number("earlier", 1), 25)}
    trials = browsing.find_trials(store(), found, *map(arguments.text, ("sort", "state", "warning")))
    return render_template(
        "experiment.html",
        page=browsing.page_of(trials, arguments.number("page", 1), arguments.number("per_page", 50, 1000)),
        columns=headline_metrics(shown["objective"], shown["overview"].metrics),
        **shown,
    )


def _limit_fields(wanted: Goal, measured: list[str]) -> Json:
    """Each metric can be bounded on its bad side. The usual ones, and any that has a limit, are in plain view."""
    asked = [
        (name, side)
        for name in dict.fromkeys([*METRICS, *measured])
        for side in ("min", "max")
        if arguments.text(f"{side}.{name}")
    ]
    asked += [(name, side) for name, bounds in wanted.limits.items() for side in bounds]
    possible = [(name, "min" if METRICS[name].higher_is_better else "max") for name in measured]
    usual = list(dict.fromkeys([*(field for field in possible if field[0] in USUAL_LIMITS), *asked]))
    return {"usual": usual, "others": [field for field in possible if field not in usual]}


def _field_titles(key: str | None) -> dict[str, str]:
    metric = str(key).removeprefix("limits.")
    titles = {"min_gain_pct": "Smallest gain worth a change", "objective": "Objective", "accept_risks": "Risks"}
    return {str(key): f"The limit on {METRICS[metric].title}" if metric in METRICS else titles.get(metric, metric)}


@remembered
def _exported(opened: Store, found: Experiment, form: str, changes_only: bool) -> Json:
    """The page's lists of settings are read off the export, so that the two agree."""
    try:
        whole, _ = export.prescription_of(opened, found)
    except PgdynoError as error:
        return {"error": str(error)}
    return {"text": export.rendered(whole, form, changes_only), "whole": whole}


@blueprint.get("/experiments/<name>/recommendation")
def recommendation(name: str) -> ResponseReturnValue:
    found = find(name)
    shown = _frame(found)
    try:
        question = asked(found)
        wanted, evidence = question.goal, _evidence(question)
    except BadInput as error:
        # The form shows what was typed, from the query.
        shown |= {"goal": found.goal, "limits": _limit_fields(found.goal, shown["overview"].metrics)}
        return render_template("recommendation.html", problem=error.in_words(_field_titles(error.key)), **shown), 400
    shown |= evidence | {"limits": _limit_fields(wanted, shown["overview"].metrics)}
    where = shown["finding"].where if shown["finding"] else []
    is_migration = shown["finding"] and within("schema", shown["advice"]["changes"])
    form, changes_only = request.args.get("format", "sql" if is_migration else "conf"), arguments.flag("changes_only")
    if form not in export.FORMATS or not export.FORMATS[form].render:
        raise BadInput(f"{form[:50]!r} is not one that a configuration can be shown in", "format")

    return render_template(
        "recommendation.html",
        goal=wanted,
        formats=export.FORMATS,
        form=form,
        where=where,
        exported=_exported(store(), goal.asked_of(question, {"where": where}), form, changes_only),
        changes_only=changes_only,
        **shown,
    )


@blueprint.get("/experiments/<name>/why")
def why(name: str) -> str:
    found = find(name)
    document = cached.why_of(store(), asked(found))
    number = arguments.number("explanation", 1, max(1, len(document["explanations"])))
    return render_template("why.html", **document, number=number, **_frame(found))


@blueprint.get("/experiments/<name>/statements")
def statements(name: str) -> str:
    found = find(name)
    comparisons = cached.statements_of(store(), asked(found))["comparisons"]
    number = arguments.number("comparison", 1, max(1, len(comparisons)))
    page = browsing.page_of(
        comparisons[number - 1]["statements"] if comparisons else [], arguments.number("page", 1), 100
    )
    return render_template("statements.html", comparisons=comparisons, number=number, page=page, **_frame(found))


@blueprint.get("/experiments/<name>/trend")
def trend(name: str) -> ResponseReturnValue:
    found = find(name)
    try:
        return render_template("trend.html", trend=lab().trend(name, **arguments.goal_keys()), **_frame(found))
    except BadInput as error:
        return render_template("trend.html", problem=str(error), **_frame(found)), 400


@blueprint.get("/experiments/<name>/log")
def log(name: str) -> str:
    found = find(name)
    return render_template(
        "log.html",
        logs={each: artefacts.log_of(store(), found, each, None) for each in artefacts.LOGS},
        matrix=launch_form.earlier_matrix(store(), found),
        **_frame(found),
    )
