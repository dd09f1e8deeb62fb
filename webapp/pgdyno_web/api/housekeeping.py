"""Renaming, annotating, relabelling and deleting experiments."""

from typing import TypedDict

from pgdyno.housekeeping import deleting
from pgdyno.housekeeping.deleting import Deletion, Pruning
from pgdyno.housekeeping.describing import describe
from pgdyno.importing import labelling
from pgdyno.inputs.validation import Schema, validate
from pgdyno.views import summaries
from pgdyno.views.summaries import Summary
from pgdyno_web import arguments
from pgdyno_web.api.routes import route
from pgdyno_web.context import find, store


class Description(Schema):
    name: str | None = None
    note: str | None = None
    note_was: str | None = None


class Relabelling(Schema):
    key: str
    new: str | None = None


class Labels(TypedDict):
    labels: list[str]


@route("PATCH", "/experiments/<name>", Summary, body=Description)
def describe_experiment(name: str) -> Summary:
    """Give an experiment another `name`, or a `note`. An empty note removes it.

    With `note_was`, it is refused if the note is no longer that.
    """
    asked = validate(
        Description, {key: value for key, value in arguments.sent(Description).items() if value is not None}
    )
    return summaries.summary(store(), describe(store(), find(name), asked.name, asked.note, asked.note_was))


@route("DELETE", "/experiments/<name>", Deletion, ["dry_run"])
def delete_experiment(name: str) -> Deletion:
    """Delete an experiment with its trials and bundles. One that is running is refused."""
    return deleting.delete(store(), [find(name)], bool(arguments.flag("dry_run")))


@route("POST", "/prune", Deletion, body=Pruning)
def prune() -> Deletion:
    """Delete the experiments that are `older_than` an age, and then the oldest until the rest fit `max_size`."""
    return deleting.prune(store(), arguments.fields(Pruning))


@route("POST", "/experiments/<name>/labels", Labels, body=Relabelling)
def relabel(name: str) -> Labels:
    """Give an import's label a `new` key, or without one remove it."""
    asked = arguments.fields(Relabelling)
    return {"labels": labelling.relabel(store(), find(name), asked.key, asked.new)}
