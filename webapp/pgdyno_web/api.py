"""The same documents that the CLI prints with --json."""

from flask import Blueprint, Response, request

from pgdyno.model.records import Json
from pgdyno.usecases import export, results
from pgdyno_web.storage import store

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")


@blueprint.get("/experiments")
def experiments() -> Json:
    return results.listing(store())


@blueprint.get("/experiments/<name>")
def experiment(name: str) -> Json:
    return results.show(store(), store().experiments.find(name))


@blueprint.get("/experiments/<name>/recommendations")
def recommendations(name: str) -> Json:
    advice = results.advice_for(store(), store().experiments.find(name), request.args.get("objective"))
    return {"recommendations": [results.advice_document(each) for each in advice]}


@blueprint.get("/experiments/<name>/export")
def configuration(name: str) -> Response:
    found = store().experiments.find(name)
    text, _ = export.export(store(), found, request.args.getlist("where"), request.args.get("objective"))
    disposition = f"attachment; filename=pgdyno-{found.id}.conf"
    return Response(text, mimetype="text/plain", headers={"Content-Disposition": disposition})


@blueprint.get("/trials/<int:trial_id>")
def trial(trial_id: int) -> Json:
    return results.trial_in_full(store(), trial_id)
