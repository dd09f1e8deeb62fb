"""The pages for servers that are not the lab's."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from pgdyno.configuring import configuration
from pgdyno.configuring.likeness import KINDS
from pgdyno.configuring.machine import Description
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import in_a_forms_words
from pgdyno.model.machines import DISKS, NEWEST_VERSION, OLDEST_VERSION
from pgdyno.model.records import Json
from pgdyno.production import export
from pgdyno.store.imports import OBSERVATION
from pgdyno.views import launch_form
from pgdyno_web import arguments
from pgdyno_web.api.advice import as_download
from pgdyno_web.api.production import production as offered
from pgdyno_web.context import offer, store
from pgdyno_web.pages.routes import blueprint

MOST_LISTED = 100


@blueprint.get("/production")
def production() -> str:
    observations = store().imports.newest_with(OBSERVATION, MOST_LISTED)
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
        document = configuration.configure(store(), arguments.fields(Description))
        form = request.args.get("format", "conf")
        text = configuration.as_text(document, form)
    except BadInput as error:
        return render_template("configure.html", problem=in_a_forms_words(str(error)).replace("`", ""), **shown), 400
    if arguments.text("take") == "matrix" and document["matrix"]:
        starts = launch_form.starting_points(store())
        return render_template(
            "launch.html", source="", text=document["matrix"], inventories=launch_form.inventories(offer()), **starts
        )
    if arguments.text("take") == "file":
        return as_download(text, form)
    return render_template("configure.html", configured=document, text=text, form=form, formats=export.FORMATS, **shown)
