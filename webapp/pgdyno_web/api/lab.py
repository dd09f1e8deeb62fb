"""The lab as a whole: its hosts, what can be launched on them, uploads, and signing in."""

from typing import NotRequired, TypedDict

from flask import Response, request
from flask.typing import ResponseReturnValue

from pgdyno.execution import probe_worker
from pgdyno.execution.probe_worker import Probing
from pgdyno.importing import uploads
from pgdyno.matrix.questions import Question
from pgdyno.model.probes import Probe
from pgdyno.model.records import Named
from pgdyno.views import drafts, hosts, launch_form
from pgdyno.views.drafts import Settings
from pgdyno.views.hosts import KnownHost
from pgdyno.views.launch_form import Matrices, OfferedInventory
from pgdyno_web import access, arguments
from pgdyno_web.api.routes import route
from pgdyno_web.context import offer, store

COOKIE_LIFE_S = 30 * 86400


class Hosts(TypedDict):
    hosts: list[KnownHost]


class Inventories(TypedDict):
    inventories: list[OfferedInventory]


class Import(TypedDict):
    """What `pgdyno import --json` prints. A dry run has what the files hold in place of the optional keys."""

    kind: str
    kinds: list[str]
    warnings: list[str]
    unreadable_lines: int
    imported: NotRequired[int]
    already_stored: NotRequired[int]
    experiments: NotRequired[list[Named]]
    probes: NotRequired[list[Probe] | int]
    comparable: NotRequired[list[Named]]


class Draft(TypedDict):
    matrix: str


@route("GET", "/hosts", Hosts)
def list_hosts() -> Hosts:
    """Each host's facts, probes with their verdicts, and crash tests."""
    return {"hosts": hosts.known_hosts(store())}


@route("POST", "/probes", Probing, body=probe_worker.Request, statuses=[202])
def start_probe() -> ResponseReturnValue:
    """Time flushes on hosts, as `pgdyno probe` does. It answers at once, and the results join the hosts' own."""
    probe_worker.start(store(), offer(), arguments.fields(probe_worker.Request))
    return probing(), 202


@route("GET", "/probes", Probing)
def probing() -> Probing:
    """Whether that probe is still running, or why it failed."""
    return probe_worker.status(store().home)


@route("POST", "/probes/cancel", Probing)
def cancel_probe() -> Probing:
    """Stop it."""
    probe_worker.cancel(store().home)
    return probing()


@route("GET", "/settings", Settings, ["engine", "inventory"])
def settings() -> Settings:
    """An engine's settings, with their units, ranges and defaults."""
    inventory = offer().inventory(arguments.text("inventory"))
    return drafts.settings_of(store().home, inventory, arguments.text("engine") or "patched")


@route("POST", "/drafts", Draft, ["inventory"], Question)
def draft() -> Draft:
    """Write a matrix from a question, as `pgdyno draft` does. Changes nothing."""
    inventory = offer().inventory(arguments.text("inventory"))
    return {"matrix": drafts.draft(store().home, inventory, arguments.fields(Question))}


@route("GET", "/inventories", Inventories)
def inventories() -> Inventories:
    """The inventories that the operator has offered. The first is the default."""
    return {"inventories": launch_form.inventories(offer())}


@route("GET", "/matrices", Matrices)
def matrices() -> Matrices:
    """The shipped matrices, and the newest experiments that have one."""
    return launch_form.starting_points(store())


@route("GET", "/matrices/<matrix>", "text/plain")
def shipped_matrix(matrix: str) -> Response:
    """The text of a shipped matrix."""
    return Response(launch_form.shipped_matrix(matrix), mimetype="text/plain")


@route("POST", "/imports", Import, body="Upload", statuses=[200, 201])
def upload() -> ResponseReturnValue:
    """Take in bundles or other tools' output, as `pgdyno import` does.

    All or nothing. The status is 201 if anything was stored, and 200 for a dry run or if all was there already.
    """
    files = [(file.filename, file.stream) for _, file in request.files.items(multi=True) if file.filename]
    outcome = uploads.receive(store(), files, request.values.to_dict(flat=False))
    return outcome, 201 if outcome.get("imported") else 200


@route("POST", "/session", None, statuses=[204])
def sign_in() -> Response:
    """Check the token, and give a browser a cookie that lets it read."""
    response, rules = Response(status=204), access.rules()
    is_secure = request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(
        rules.cookie_name, rules.reading_pass, COOKIE_LIFE_S, secure=is_secure, httponly=True, samesite="Lax"
    )
    return response


@route("DELETE", "/session", None, statuses=[204])
def sign_out() -> Response:
    """Remove that cookie."""
    response = Response(status=204)
    response.delete_cookie(access.rules().cookie_name)
    return response
