"""What a request works with: its connection to the results, and the operator's offer."""

from flask import current_app, g

from pgdyno.execution.allowlist import Allowlist
from pgdyno.model.records import Experiment
from pgdyno.store.store import Store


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
