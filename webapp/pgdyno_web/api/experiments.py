"""Listing, launching, following and stopping experiments."""

import json

from flask import Response, request, send_file, url_for
from flask.typing import ResponseReturnValue

from pgdyno.execution import experiments, launching
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import Schema, validate
from pgdyno.matrix.fault_lines import line_at_fault
from pgdyno.views import artefacts, browsing, following, launch_form, summaries
from pgdyno.views.artefacts import Log
from pgdyno.views.browsing import Listed, Paging
from pgdyno.views.following import ProgressDocument
from pgdyno.views.launch_form import PlanDocument
from pgdyno.views.outlook import outlook_of
from pgdyno.views.summaries import ExperimentDocument, Summary, TrialDocument
from pgdyno_web import arguments
from pgdyno_web.api.routes import PAGING, route
from pgdyno_web.context import find, offer, store

MAX_BODY_BYTES = 6 * yaml_text.MAX_BYTES + 4096  # JSON may spell each byte of the matrix in six.


class ExperimentList(Paging):
    experiments: list[Listed]


class TrialList(Paging):
    trials: list[TrialDocument]


class Launch(Schema):
    matrix: str
    inventory: str | None = None
    hosts: list[str] = []
    tune: bool | None = None


class Extension(Schema):
    repeats: int | None = None
    time: str | None = None


def _launch() -> tuple[bytes, str | None, list[str], bool | None]:
    """A body that is not marked as JSON is the matrix itself, whatever else curl has called it."""
    request.max_content_length = MAX_BODY_BYTES
    inventory, hosts, tune = arguments.text("inventory"), arguments.words("hosts"), arguments.flag("tune")
    if not request.is_json:
        return request.get_data(), inventory, hosts, tune
    fields = arguments.json_body()
    if isinstance(fields.get("matrix"), dict):
        fields["matrix"] = json.dumps(fields["matrix"], indent=1, ensure_ascii=False)
    sent = validate(Launch, {key: value for key, value in fields.items() if value is not None})
    return (
        sent.matrix.encode(),
        sent.inventory or inventory,
        sent.hosts or hosts,
        tune if sent.tune is None else sent.tune,
    )


@route("GET", "/experiments", ExperimentList, ["q", "state", "host", *PAGING])
def list_experiments() -> ExperimentList:
    """Experiments, newest first, each with its headline result."""
    found = browsing.find_experiments(store(), *map(arguments.text, ("q", "state", "host")))
    page = browsing.page_of(found, *arguments.paging(100))
    return {"experiments": [browsing.with_headline(store(), number) for number in page.items], **page.place()}


@route("POST", "/experiments", Summary, ["inventory", "hosts", "tune"], "Launch", [201])
def launch() -> ResponseReturnValue:
    """Launch a matrix or a tuning run.

    It answers at once. The work runs in a process of its own, which outlives the web server.
    """
    content, inventory, hosts, tune = _launch()
    launched = launching.launch(store(), content, offer(), inventory, hosts, tune)
    return summaries.summary(store(), launched), 201, {"Location": url_for("api.experiment", name=launched.id)}


@route("POST", "/plans", PlanDocument, ["inventory", "hosts", "tune"], "Launch")
def plan() -> PlanDocument:
    """Check a matrix, count its trials and their time, and say how small a gain it can show. Changes nothing."""
    content, inventory, hosts, tune = _launch()
    path, planned = offer().inventory(inventory, hosts), launching.plan(content, offer(), tune)
    with launching.marking_faults(content):
        outlook = outlook_of(store().home, planned, path)
    doubtful = line_at_fault(outlook["doubts"][0], content) if outlook["doubts"] else None
    return launch_form.outline(planned) | {"outlook": outlook, "doubtful_line": doubtful}


@route("GET", "/experiments/<name>", ExperimentDocument)
def experiment(name: str) -> ExperimentDocument:
    """An experiment with all its trials, as `pgdyno show` gives it."""
    return summaries.show(store(), find(name))


@route("GET", "/experiments/<name>/trials", TrialList, ["sort", "trial_state", "warning", *PAGING])
def list_trials(name: str) -> TrialList:
    """An experiment's trials, filtered and sorted."""
    found = browsing.find_trials(store(), find(name), *map(arguments.text, ("sort", "state", "warning")))
    page = browsing.page_of(found, *arguments.paging(100))
    return {"trials": [summaries.trial_document(store().trials.get(each.id)) for each in page.items], **page.place()}


@route("GET", "/experiments/<name>/progress", ProgressDocument)
def progress(name: str) -> ProgressDocument:
    """How far an experiment has come, and what each host is doing."""
    return following.progress_document(store(), find(name))


@route("GET", "/experiments/<name>/logs/<log>", Log, ["offset"])
def log(name: str, log: str) -> Log:
    """A stretch of an experiment's log."""
    offset = arguments.number("offset", 0, least=0) if arguments.text("offset") else None
    return artefacts.log_of(store(), find(name), log, offset)


@route("GET", "/experiments/<name>/logs/<log>/text", "text/plain")
def whole_log(name: str, log: str) -> Response:
    """All of an experiment's log."""
    file = artefacts.log_file(store(), find(name), log)
    return send_file(file, "text/plain") if file else Response(mimetype="text/plain")


@route("GET", "/experiments/<name>/matrix", "text/plain")
def matrix(name: str) -> Response:
    """The matrix that an experiment was launched with, or the one that would test an imported server log's advice."""
    return Response(launch_form.earlier_matrix(store(), find(name)), mimetype="text/plain")


@route("POST", "/experiments/<name>/cancel", Summary)
def cancel(name: str) -> Summary:
    """Stop an experiment. It answers once the hosts are clean."""
    found = find(name)
    experiments.cancel(store(), found)
    return summaries.summary(store(), found)


@route("POST", "/experiments/<name>/resume", Summary)
def resume(name: str) -> Summary:
    """Run the trials that are left. Does nothing to an experiment that is finished or running."""
    found = find(name)
    launching.resume(store(), found, offer())
    return summaries.summary(store(), found)


@route("POST", "/experiments/<name>/extend", Summary, ["repeats", "time"])
def extend(name: str) -> Summary:
    """Add repeats to an experiment that has ended, with fresh seeds.

    It answers at once. `repeats` and `time` can also be the keys of a JSON body.
    """
    found, more = find(name), arguments.fields(Extension)
    launching.extend(store(), found, offer(), more.repeats, more.time)
    return summaries.summary(store(), found)
