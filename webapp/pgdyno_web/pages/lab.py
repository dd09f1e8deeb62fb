"""The list of experiments, the hosts, and the forms that add work."""

from flask import render_template
from flask.typing import ResponseReturnValue

from pgdyno.errors import BadInput
from pgdyno.execution import probe_worker
from pgdyno.importing import unpacking
from pgdyno.matrix.questions import QUESTIONS, Question
from pgdyno.model.states import EXPERIMENT_STATES
from pgdyno.views import browsing, drafts, hosts, launch_form
from pgdyno.workloads.pgbench import BUILTINS, shipped
from pgdyno_web import arguments
from pgdyno_web.context import find, offer, store
from pgdyno_web.pages.routes import blueprint

MOST_FILES_LISTED = 200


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


@blueprint.get("/ask")
def ask(problem: str | None = None) -> str:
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
        text = (
            launch_form.earlier_matrix(store(), find(source))
            if source.isdigit()
            else launch_form.shipped_matrix(source)
        )
    else:
        try:
            text = drafts.draft(store().home, offer().inventory(None), arguments.fields(Question))
        except BadInput as error:
            return ask(str(error)), 400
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
    return render_template(
        "hosts.html",
        hosts=hosts.known_hosts(store()),
        inventories=launch_form.inventories(offer()),
        probing=probe_worker.status(store().home),
    )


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
