"""The list of experiments, the hosts, and the forms that add work."""

from flask import render_template

from pgdyno.importing import unpacking
from pgdyno.model.states import EXPERIMENT_STATES
from pgdyno.views import browsing, hosts, launch_form
from pgdyno_web import arguments
from pgdyno_web.context import find, offer, store
from pgdyno_web.pages.routes import blueprint


@blueprint.get("/")
def experiments() -> str:
    found = browsing.find_experiments(store(), *map(arguments.text, ("q", "state", "host")))
    page = browsing.page_of(found, *arguments.paging(25))
    return render_template(
        "experiments.html",
        page=page,
        experiments=[browsing.with_headline(store(), number) for number in page.items],
        states=EXPERIMENT_STATES,
        hosts=store().catalogue.host_names(),
    )


@blueprint.get("/launch")
def launch() -> str:
    """`from` is a shipped matrix's name, or an experiment's id."""
    source = arguments.text("from") or "demo"
    text = launch_form.earlier_matrix(store(), find(source)) if source.isdigit() else launch_form.shipped_matrix(source)
    return render_template(
        "launch.html",
        source=source,
        was_tuning=source.isdigit() and store().experiments.tuning(find(source).id),
        text=text,
        inventories=launch_form.inventories(offer()),
        **launch_form.starting_points(store()),
    )


@blueprint.get("/hosts")
def host_list() -> str:
    return render_template("hosts.html", hosts=hosts.known_hosts(store()))


@blueprint.get("/upload")
def upload() -> str:
    return render_template("upload.html", most_bytes=unpacking.MAX_UPLOAD_BYTES, most_files=unpacking.MAX_FILES_SENT)


@blueprint.get("/sign-in")
def sign_in() -> str:
    return render_template("sign_in.html", status=200)
