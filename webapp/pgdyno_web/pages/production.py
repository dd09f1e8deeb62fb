"""The pages for servers that are not the lab's."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from pgdyno.configuring import configuration
from pgdyno.configuring.evidence import KINDS
from pgdyno.configuring.machine import Description
from pgdyno.errors import BadInput
from pgdyno.model.hosts import DISKS
from pgdyno.model.records import OBSERVATION, Json
from pgdyno.production import export
from pgdyno.settings.catalogue import NEWEST_VERSION, OLDEST_VERSION
from pgdyno_web import arguments
from pgdyno_web.api.endpoints import as_download
from pgdyno_web.api.endpoints import production as offered
from pgdyno_web.context import lab, store
from pgdyno_web.pages.lab import launch_page
from pgdyno_web.pages.routes import blueprint

MOST_LISTED = 100


@blueprint.get("/production")
def production() -> str:
    observations = store().catalogue.newest(MOST_LISTED, OBSERVATION)
    recent = [each for each in store().catalogue.newest(MOST_LISTED) if each not in observations]
    return render_template("production.html", **offered(), observations=observations, recent=recent, disks=DISKS)


@blueprint.get("/configure")
def configure() -> ResponseReturnValue:
    """`take` is `file` or `matrix`, to download the one or launch the other."""
    versions = range(NEWEST_VERSION, OLDEST_VERSION - 1, -1)
    shown: Json = {
        "recent": store().catalogue.newest(MOST_LISTED),
        "disks": DISKS,
        "versions": versions,
        "kinds": KINDS,
    }
    if not any(map(arguments.text, Description.model_fields)):
        return render_template("configure.html", **shown)
    try:
        document = lab().configure(**arguments.sent(Description))
        form = request.args.get("format", "conf")
        text = configuration.as_text(document, form)
    except BadInput as error:
        return render_template("configure.html", problem=error, **shown), 400
    if arguments.text("take") == "matrix" and document["matrix"]:
        return launch_page(document["matrix"])
    if arguments.text("take") == "file":
        return as_download(text, form)
    return render_template("configure.html", configured=document, text=text, form=form, formats=export.FORMATS, **shown)
