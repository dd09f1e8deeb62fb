"""The pages that people read."""

from flask import Blueprint, render_template, request

from pgdyno.model.metrics import METRICS, headline_metrics
from pgdyno.usecases import results
from pgdyno_web.storage import store

blueprint = Blueprint("pages", __name__)


@blueprint.get("/")
def experiments() -> str:
    return render_template("experiments.html", **results.listing(store()))


@blueprint.get("/experiments/<name>")
def experiment(name: str) -> str:
    found = store().experiments.find(name)
    shown = results.show(store(), found)
    advice = results.advice_for(store(), found, request.args.get("objective"))
    metric = advice[0].metric
    measured = [trial for trial in shown["trials"] if trial["state"] == "done"]
    available = [name for name in METRICS if any(name in trial["metrics"] for trial in measured)]
    wanted = request.args.get("trial", type=int)
    charted = next((trial for trial in measured if trial["id"] == wanted), measured[0] if measured else None)
    return render_template(
        "experiment.html",
        experiment=shown,
        metric=metric,
        recommendations=[results.advice_document(each) for each in advice],
        objectives=available,
        columns=headline_metrics(metric.name, available),
        charted=charted,
    )
