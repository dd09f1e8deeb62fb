"""The routes."""

import io
import json
import tempfile
from typing import TypedDict

from flask import Response, g, request, send_file, url_for
from flask.typing import ResponseReturnValue

from pgdyno.capturing.request import Request as CaptureRequest
from pgdyno.configuring.configuration import ConfiguredHosts, as_text
from pgdyno.configuring.machine import Description
from pgdyno.execution import probing
from pgdyno.execution.callers import OfferedInventory, listed
from pgdyno.housekeeping import backups
from pgdyno.housekeeping.deleting import Deletion
from pgdyno.importing.gathered import Import
from pgdyno.inputs import yaml_text
from pgdyno.inputs.hardware import DescribedHardware
from pgdyno.inputs.validation import Schema, Words, given, validate
from pgdyno.lab import Lab
from pgdyno.matrix.drafts import Question
from pgdyno.production.export import format_named
from pgdyno.production.rollout import Rollout
from pgdyno.reports.document import file_stem
from pgdyno.views import artefacts, launch_form
from pgdyno.views.launch_form import PlanDocument
from pgdyno.views.summaries import Summary
from pgdyno_web import access, arguments
from pgdyno_web.api.routes import route, translate
from pgdyno_web.context import lab, offer, store

COOKIE_LIFE_S = 30 * 86400
MAX_BODY_BYTES = 6 * yaml_text.MAX_BYTES + 4096  # JSON may spell each byte of the matrix in six.
ONE, TRIAL, SERVERS = "/experiments/<name>", "/trials/<id:trial_id>", "/production/<path:servers>"
ON_SERVERS = {"name": "experiment", "inventory": "servers"}


class Launch(Schema):
    matrix: str
    inventory: str | None = None
    hosts: Words = []
    tune: bool | None = None


class Health(TypedDict):
    status: str


class Inventories(TypedDict):
    inventories: list[OfferedInventory]


class Production(Inventories):
    """`addresses` can be observed, and have no password in them. The servers of `inventories` can be changed."""

    addresses: list[str]


def as_download(text: str, form: str) -> Response:
    own = format_named(form.lower())
    return send_file(io.BytesIO(text.encode()), own.media_type, as_attachment=True, download_name=own.file_name)


def _created(started: Summary, endpoint: str = "api.show") -> ResponseReturnValue:
    return started, 201, {"Location": url_for(endpoint, name=started["id"])}


def _rollout(done: Rollout) -> ResponseReturnValue:
    return done, 409 if done["error"] else 200


def _report(page: str) -> Response:
    name = f"{file_stem(lab().describe((request.view_args or {})['name'])['name'])}.html"
    return send_file(io.BytesIO(page.encode()), "text/html", as_attachment=True, download_name=name)


translate("GET", "/experiments", Lab.headlines)
translate("GET", ONE, Lab.show)
for each in (
    Lab.trials,
    Lab.progress,
    Lab.charts,
    Lab.why,
    Lab.statements,
    Lab.flames,
    Lab.trend,
    Lab.tuning,
    Lab.history,
    Lab.bisection,
):
    translate("GET", f"{ONE}/{each.__name__}", each)
translate("GET", f"{ONE}/recommendations", Lab.recommend)
translate("GET", f"{ONE}/logs/<log>", Lab.log)
translate("GET", f"{ONE}/matrix", Lab.matrix, lambda text: Response(text, mimetype="text/plain"))
translate("GET", f"{ONE}/export", Lab.export, lambda text: as_download(text, arguments.text("format") or "conf"))
translate("GET", f"{ONE}/report", Lab.report_page, _report)
translate("POST", f"{ONE}/cancel", Lab.cancel, role="runner")
translate("POST", f"{ONE}/resume", Lab.resume, wait=False, role="runner")
translate("POST", f"{ONE}/extend", Lab.extend, wait=False, role="runner")
translate("POST", f"{ONE}/labels", Lab.relabel, role="runner")
translate("PATCH", ONE, Lab.describe, called={"new": "name"}, role="runner")
translate("POST", "/prune", Lab.prune, role="runner")
translate("GET", f"{ONE}/extension", Lab.plan_extension)
translate("GET", f"{ONE}/check", Lab.check, lambda text: Response(text, mimetype="text/plain"))
translate("GET", "/queue", Lab.queue)
translate("GET", "/tokens", Lab.tokens, role="operator")
translate("POST", "/tokens", Lab.add_token, lambda made: (made, 201), 201)
translate("DELETE", "/tokens/<name>", Lab.remove_token)
translate("GET", "/comparison", Lab.compare)
translate("GET", "/overlay", Lab.overlay)
translate("GET", TRIAL, Lab.trial)
translate("GET", f"{TRIAL}/series", Lab.series)
translate("GET", f"{TRIAL}/outline", Lab.outline, called={"begin": "from", "end": "to"})
translate("GET", "/hosts", Lab.hosts)
translate("GET", "/settings", Lab.settings)
translate("GET", "/matrices", Lab.matrices)
translate("POST", "/drafts", Lab.draft, more=Question, role="runner")
translate("POST", "/probes", Lab.probe, lambda now: (now, 202), 202, more=probing.Request, wait=False, role="runner")
translate("GET", "/probes", Lab.probing)
translate("POST", "/probes/cancel", Lab.cancel_probe)
translate(
    "POST",
    "/observations",
    Lab.start_observing,
    lambda s: _created(s, "api.history"),
    201,
    more=DescribedHardware,
    role="runner",
)
translate("POST", "/captures/plan", Lab.plan_capture, more=CaptureRequest)
translate("POST", "/captures", Lab.start_capture, lambda now: (now, 202), 202, more=CaptureRequest)
translate("GET", "/captures", Lab.capturing)
translate("POST", "/captures/stop", Lab.stop_capture)
for change in (Lab.apply, Lab.undo, Lab.applied):
    translate("POST", f"{SERVERS}/{change.__name__}", change, _rollout, called=ON_SERVERS)


def _launch() -> tuple[bytes, str | None, list[str], bool | None]:
    """A body that is not marked as JSON is the matrix itself, whatever else curl has called it."""
    request.max_content_length = MAX_BODY_BYTES
    fields = arguments.typed(request.args, Launch) | (arguments.json_body() if request.is_json else {"matrix": "-"})
    if isinstance(fields.get("matrix"), dict):
        fields["matrix"] = json.dumps(fields["matrix"], indent=1, ensure_ascii=False)
    sent = validate(Launch, {key: value for key, value in fields.items() if value is not None})
    return sent.matrix.encode() if request.is_json else request.get_data(), sent.inventory, sent.hosts, sent.tune


@route("POST", "/experiments", Summary, body="Launch", status=201, role="runner")
def launch() -> ResponseReturnValue:
    """Launches a matrix, and answers at once. The work runs in a process of its own."""
    return _created(lab().start(*_launch()))


@route("POST", "/plans", PlanDocument, body="Launch", role="runner")
def plan() -> PlanDocument:
    """Checks a matrix, counts its trials and their time, and says how small a gain it can detect."""
    return launch_form.outline(lab().plan(*_launch()))


@route("DELETE", ONE, Deletion, ["dry_run"], role="runner")
def delete(name: str) -> Deletion:
    """Deletes an experiment with its trials and bundles. One that is running is refused."""
    return lab().delete(name, dry_run=arguments.flag("dry_run"))


@route("POST", "/imports", Import, body="Upload", status=201, role="runner")
def upload() -> ResponseReturnValue:
    """Takes in bundles or other tools' output. The status is 200 for a dry run, or if all was there already."""
    files = [(file.filename, file.stream) for _, file in request.files.items(multi=True) if file.filename]
    fields = {key: values[-1].strip() for key, values in request.values.lists() if key != "label"}
    outcome = lab().upload(files, **fields | {"labels": request.values.getlist("label")})
    return outcome, 201 if outcome.get("imported") else 200


class ToConfigure(Description):
    inventory: str | None = None
    hosts: Words = []
    format: str | None = None


@route("POST", "/configure", ConfiguredHosts, body=ToConfigure, role="viewer")
def configure() -> ResponseReturnValue:
    """Gives settings for a machine, or for an offered inventory's hosts. With a `format`, the answer is that file."""
    asked = given(ToConfigure, arguments.sent(ToConfigure))
    machine = asked.model_dump(include=set(Description.model_fields))
    document = lab().configure(asked.inventory, ",".join(asked.hosts) or None, **machine)
    return as_download(as_text(document, asked.format), asked.format) if asked.format else document


@route("GET", f"{ONE}/logs/<log>/text", "text/plain")
def whole_log(name: str, log: str) -> Response:
    """Gives all of an experiment's log."""
    file = artefacts.log_file(store(), store().experiments.find(name), log)
    return send_file(file, "text/plain") if file else Response(mimetype="text/plain")


@route("GET", f"{TRIAL}/bundle", "application/gzip")
def bundle(trial_id: int) -> Response:
    """Gives a trial's bundle as a .tar.gz, which another dashboard takes as an upload."""
    packed = artefacts.packed_bundle(store().trials.get(trial_id))
    return send_file(packed, "application/gzip", as_attachment=True, download_name=f"trial-{trial_id}.tar.gz")


@route("GET", f"{TRIAL}/files/<file>", "*/*")
def trial_file(trial_id: int, file: str) -> Response:
    """Gives one file of a trial's bundle, such as server.log."""
    # Anybody's bundle can be uploaded, so no file is ever sent as a type that a browser would run.
    is_text = file.endswith((".log", ".json", ".txt", ".conf", ".csv"))
    path, name = artefacts.file_of(store().trials.get(trial_id), file), "".join(filter(str.isprintable, file))
    return send_file(path, "text/plain" if is_text else "application/octet-stream", not is_text, name, etag=False)


@route("GET", "/matrices/<matrix>", "text/plain")
def shipped_matrix(matrix: str) -> Response:
    """Gives the text of a shipped matrix."""
    return Response(launch_form.shipped_matrix(matrix), mimetype="text/plain")


@route("GET", "/backup", "application/gzip", role="operator")
def backup() -> Response:
    """Gives the whole home as one file, for `pgdyno restore`."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    backups.write(store(), file)
    file.seek(0)
    return send_file(file, "application/gzip", as_attachment=True, download_name="pgdyno-backup.tar.gz")


@route("GET", "/health", Health)
def health() -> Health:
    """Answers with 200 if results can be stored, and otherwise with 503. It needs no token."""
    store().require_room()
    return {"status": "ok"}


@route("GET", "/inventories", Inventories)
def inventories() -> Inventories:
    """Lists the inventories that the operator has offered. The first is the default."""
    return {"inventories": listed(offer().inventories)}


@route("GET", "/production", Production)
def production() -> Production:
    """Lists the servers that the operator has offered."""
    return {"addresses": list(offer().labelled_servers()), "inventories": listed(offer().production)}


@route("POST", "/session", None, status=204, role="viewer")
def sign_in() -> Response:
    """Checks the token, and gives a browser a cookie that lets it read."""
    response, rules = Response(status=204), access.rules()
    is_secure = request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(
        rules.cookie_name, g.reading_pass, COOKIE_LIFE_S, secure=is_secure, httponly=True, samesite="Lax"
    )
    return response


@route("DELETE", "/session", None, status=204)
def sign_out() -> Response:
    """Removes that cookie."""
    response = Response(status=204)
    response.delete_cookie(access.rules().cookie_name)
    return response
