"""A request's connection to the results."""

from flask import current_app, g

from pgdyno.store.store import Store


def store() -> Store:
    if "store" not in g:
        g.store = Store(current_app.config["PGDYNO_HOME"])
    opened: Store = g.store
    return opened


def close(_: BaseException | None) -> None:
    if opened := g.pop("store", None):
        opened.close()
