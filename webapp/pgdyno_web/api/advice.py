"""What the results mean: recommendations, exports and comparisons."""

import io
import threading
from typing import TypedDict

from flask import Response, send_file

from pgdyno.errors import BadInput, NotFound
from pgdyno.explaining.explanations import Why
from pgdyno.explaining.flames import Flames, flames
from pgdyno.production import export
from pgdyno.views import cached, comparing, observations, overlay, summaries, trends
from pgdyno.views.charts import AgainstLoad, HeatMap, against_load, heat_map
from pgdyno.views.comparing import Comparison
from pgdyno.views.history import HistoryDocument
from pgdyno.views.observations import BeforeAndAfter
from pgdyno.views.overlay import Overlay
from pgdyno.views.recommendations import Recommendations
from pgdyno.views.searches import Tuning
from pgdyno.views.trends import Trend
from pgdyno_web import arguments
from pgdyno_web.api.routes import GOAL, QUESTION, route
from pgdyno_web.context import asked, find, store

_drawing = threading.Lock()  # Matplotlib is not safe in threads.


class Charts(TypedDict):
    against_load: AgainstLoad | None
    heat_map: HeatMap | None


@route("GET", "/experiments/<name>/recommendations", Recommendations, QUESTION)
def recommendations(name: str) -> Recommendations:
    """The verdict and its evidence for each condition, as `pgdyno recommend` gives them."""
    found = find(name)
    return summaries.with_history(cached.recommendations_of(store(), asked(found)), store(), found)


@route("GET", "/experiments/<name>/export", "*/*", ["format", "changes_only", *QUESTION])
def export_file(name: str) -> Response:
    """The advised configuration, or the results, as `pgdyno export` writes them."""
    form = arguments.text("format") or "conf"
    changes_only = bool(arguments.flag("changes_only"))
    text, _ = export.export(store(), asked(find(name)), form, None, changes_only)
    return as_download(text, form)


def as_download(text: str, form: str) -> Response:
    response = Response(text, mimetype=export.FORMATS[form].media_type)
    response.headers.set("Content-Disposition", "attachment", filename=export.FORMATS[form].file_name)
    return response


@route("GET", "/experiments/<name>/report", "text/html", QUESTION)
def report(name: str) -> Response:
    """A report that stands alone, as `pgdyno report` writes it."""
    from pgdyno.reports import reporting  # Matplotlib is slow to import.

    found = asked(find(name))
    with _drawing:
        content = io.BytesIO(reporting.html_report(store(), found).encode())
    return send_file(content, "text/html", as_attachment=True, download_name=f"{reporting.file_stem(found.name)}.html")


@route("GET", "/experiments/<name>/charts", Charts, ["x", "y", *QUESTION])
def charts(name: str) -> Charts:
    """Results against the number of clients, and across two factors."""
    found = find(name)
    findings = cached.findings_of(store(), question := asked(found))
    if not findings:
        return {"against_load": None, "heat_map": None}
    finding = findings[arguments.number("condition", cached.place_of(store(), question)) - 1]
    return {
        "against_load": against_load(store(), found, finding),
        "heat_map": heat_map(store(), found, finding, arguments.text("x"), arguments.text("y")),
    }


@route("GET", "/experiments/<name>/why", Why, QUESTION)
def why(name: str) -> Why:
    """What explains each difference from the baseline, as `pgdyno why` gives it."""
    return cached.why_of(store(), asked(find(name)))


@route("GET", "/experiments/<name>/flames", Flames, ["explanation", *QUESTION])
def flame_graph(name: str) -> Flames:
    """The frames of the flame graph for one of those explanations."""
    if not (explained := why(name)["explanations"]):
        raise NotFound("that experiment has compared no configurations")
    return flames(store(), explained[arguments.number("explanation", 1, most=len(explained)) - 1]["trials"])


@route("GET", "/experiments/<name>/trend", Trend, ["objective", "min_gain_pct", "new_within"])
def trend(name: str) -> Trend:
    """Every experiment of that name over time, and where its results changed, as `pgdyno trend` gives it."""
    return trends.trend(store(), name, arguments.goal_keys(), arguments.number("new_within", trends.USUALLY_NEW))


@route("GET", "/experiments/<name>/tuning", Tuning)
def tuning(name: str) -> Tuning:
    """A tuning run's search, trial by trial, and the gains that its confirmation measured."""
    if not (found := cached.tuning_of(store(), find(name))):
        raise NotFound("that experiment is not a tuning run")
    return found


@route("GET", "/experiments/<name>/history", HistoryDocument)
def history(name: str) -> HistoryDocument:
    """An observation or an imported server log, and the unmeasured advice from it, as `pgdyno history` gives them."""
    if not (found := cached.history_of(store(), find(name))):
        raise NotFound("that experiment is no observation, and has no imported server log")
    return found


@route("GET", "/comparison", (Comparison, BeforeAndAfter), ["first", "second", *GOAL])
def comparison() -> Comparison | BeforeAndAfter:
    """Whether one experiment is better or worse than another, or two observations, as `pgdyno compare` gives them."""
    if not (arguments.text("first") and arguments.text("second")):
        raise BadInput("give two experiments: first=NAME&second=NAME")
    first, second = find(arguments.text("first")), find(arguments.text("second"))
    observed = observations.compared(store(), first.id, second.id)
    return observed or comparing.compare(store(), first, second, arguments.goal_keys())


@route("GET", "/overlay", Overlay, ["trial", "experiment"])
def overlaid() -> Overlay:
    """Up to eight trials side by side, with everything that differed."""
    return overlay.overlay(store(), arguments.trial_ids(), [find(name) for name in arguments.experiment_names()])
