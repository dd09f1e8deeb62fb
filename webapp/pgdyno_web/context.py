"""What a request works with: its connection to the results, and the operator's offer."""

from flask import current_app, g

from pgdyno.execution.allowlist import Allowlist
from pgdyno.matrix import goal
from pgdyno.model.records import Experiment
from pgdyno.store.store import Store
from pgdyno.views import cached
from pgdyno_web import arguments


def store() -> Store:
    if "store" not in g:
        g.store = Store(current_app.config["PGDYNO_HOME"])
    opened: Store = g.store
    return opened


def find(name: str | int) -> Experiment:
    return store().experiments.find(name)


def offer() -> Allowlist:
    offered: Allowlist = current_app.config["PGDYNO_OFFER"]
    return offered


def close(_: BaseException | None) -> None:
    if opened := g.pop("store", None):
        opened.close()


def asked(found: Experiment) -> Experiment:
    """The experiment with the request's question as its goal. `condition` picks one by its place."""
    question = goal.asked_of(found, arguments.goal_keys())
    if not arguments.text("condition") or not (findings := cached.findings_of(store(), question)):
        return question
    picked = findings[arguments.number("condition", 1, most=len(findings)) - 1]
    return goal.asked_of(question, {"where": picked.where})
