"""What a request works with: the lab, as far as the operator has offered it, and for a page the results."""

import dataclasses

from flask import current_app, g

from pgdyno.execution.callers import Offer
from pgdyno.lab import Lab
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


def offer() -> Offer:
    offered: Offer = current_app.config["PGDYNO_OFFER"]
    return dataclasses.replace(offered, name=g.person["name"], role=g.person["role"])


def lab() -> Lab:
    return Lab(current_app.config["PGDYNO_HOME"], _caller=offer())


def close(_: BaseException | None) -> None:
    if opened := g.pop("store", None):
        opened.close()


def asked(found: Experiment) -> Experiment:
    return cached.asked_of(store(), found, arguments.goal_keys())
