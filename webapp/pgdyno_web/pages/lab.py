"""The list of experiments, the hosts, and the forms that add work."""

import time

from flask import render_template
from flask.typing import ResponseReturnValue

from pgdyno.errors import BadInput
from pgdyno.execution.callers import listed
from pgdyno.importing import unpacking
from pgdyno.matrix.drafts import QUESTIONS, Question
from pgdyno.model.records import EXPERIMENT_STATES
from pgdyno.store.tokens import ROLES
from pgdyno.views import browsing, launch_form
from pgdyno.workloads.pgbench import BUILTINS, shipped
from pgdyno_web import arguments
from pgdyno_web.api.routes import openapi
from pgdyno_web.context import find, lab, offer, store
from pgdyno_web.pages.routes import blueprint

MOST_FILES_LISTED = 200


@blueprint.get("/")
def experiments() -> str:
    found = browsing.find_experiments(store(), *map(arguments.text, ("q", "state", "host")))
    page = browsing.page_of(found, arguments.number("page", 1), arguments.number("per_page", 25, 1000))
    return render_template(
        "experiments.html",
        page=page,
        experiments=[browsing.with_headline(store(), number) for number in page.items],
        states=EXPERIMENT_STATES,
        hosts=store().catalogue.host_names(),
    )


@blueprint.get("/ask")
def ask(problem: BadInput | None = None) -> str:
    question = arguments.text("question").lower()
    return render_template(
        "ask.html",
        questions=QUESTIONS,
        question=question if question in QUESTIONS else "compare",
        files=offer().files(MOST_FILES_LISTED),
        scripts=[*BUILTINS, *shipped()],
        problem=problem,
    )


@blueprint.get("/launch")
def launch() -> ResponseReturnValue:
    """`from` is a shipped matrix's name, or an experiment's id. With a `question`, the matrix is a draft."""
    source = "" if arguments.text("question") else arguments.text("from") or "demo"
    if source:
        text = lab().matrix(source) if source.isdigit() else launch_form.shipped_matrix(source)
        if source.isdigit():
            text = launch_form.to_run_again(text, find(source).name, arguments.text("good"), arguments.text("bad"))
        return launch_page(text, source, was_tuning=source.isdigit() and find(source).kind == "tune")
    try:
        return launch_page(lab().draft(**arguments.sent(Question))["matrix"])
    except BadInput as error:
        return ask(error), 400


def launch_page(text: str, source: str = "", was_tuning: bool = False) -> str:
    return render_template("launch.html", **locals(), inventories=listed(offer().inventories), **lab().matrices())


@blueprint.get("/hosts")
def host_list() -> str:
    return render_template(
        "hosts.html", hosts=lab().hosts()["hosts"], inventories=listed(offer().inventories), probing=lab().probing()
    )


@blueprint.get("/queue")
def queue() -> str:
    return render_template("queue.html", **lab().queue(), now=time.time())


@blueprint.get("/people")
def people() -> str:
    """Its script asks for the list, which takes the token itself."""
    return render_template("people.html", roles=ROLES)


@blueprint.get("/api")
def api() -> str:
    return render_template("api.html", api=openapi())


@blueprint.get("/upload")
def upload() -> str:
    return render_template(
        "upload.html",
        most_bytes=unpacking.MAX_UPLOAD_BYTES,
        most_files=unpacking.MAX_FILES_SENT,
        into=find(arguments.text("into")) if arguments.text("into") else None,
    )


@blueprint.get("/sign-in")
def sign_in() -> str:
    return render_template("sign_in.html", status=200)
