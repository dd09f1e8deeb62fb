"""Servers that are not the lab's: observing them, configuring them, changing them and taking that back."""

from typing import TypedDict

from flask import url_for
from flask.typing import ResponseReturnValue

from pgdyno.configuring import configuration
from pgdyno.configuring.inventories import ConfiguredHosts, configure_any
from pgdyno.configuring.machine import Description
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, Words, given
from pgdyno.observing import observations, offered
from pgdyno.production import applying
from pgdyno.production.rollout import Rollout, Servers
from pgdyno.views import summaries
from pgdyno.views.launch_form import OfferedInventory
from pgdyno.views.summaries import Summary
from pgdyno_web import arguments
from pgdyno_web.api.advice import as_download
from pgdyno_web.api.routes import GOAL, route
from pgdyno_web.context import find, offer, store


class Production(TypedDict):
    """`addresses` can be observed, and have no password in them. The servers of `inventories` can be changed."""

    addresses: list[str]
    inventories: list[OfferedInventory]


class ToConfigure(Description):
    inventory: str | None = None
    hosts: Words = []
    format: str | None = None


class ToUndo(Schema):
    hosts: Words = []
    check: bool = False
    restart: bool = False
    plan: str | None = None


class ToApply(ToUndo):
    experiment: str


@route("GET", "/production", Production)
def production() -> Production:
    """The servers that the operator has offered."""
    inventories: list[OfferedInventory] = [
        {"name": name, "hosts": each.hosts} for name, each in offer().production.items()
    ]
    return {"addresses": list(offered.addresses(offer().words)), "inventories": inventories}


@route("POST", "/observations", Summary, body=observations.Request, statuses=[201])
def observe() -> ResponseReturnValue:
    """Start to observe an offered address, as `pgdyno observe` does.

    It answers after the first reading. The observation is an experiment, with `progress`, `history` and `cancel`.
    """
    started = offered.start(store(), arguments.fields(observations.Request), offer().words)
    return summaries.summary(store(), started), 201, {"Location": url_for("api.history", name=started.id)}


@route("POST", "/configure", ConfiguredHosts, body=ToConfigure)
def configure() -> ResponseReturnValue:
    """Settings for a described machine, an observation or an offered inventory's hosts, as `pgdyno configure` gives.

    With a `format`, the answer is that export's file. Nothing is changed.
    """
    asked = arguments.fields(ToConfigure)
    stated = given(Description, asked.model_dump(include=set(Description.model_fields)))
    place = offer().servers if asked.inventory in offer().production else offer().inventory
    document = configure_any(
        store(), stated, place(asked.inventory, asked.hosts) if asked.inventory else None, ",".join(asked.hosts) or None
    )
    if asked.format and document.get("others"):
        raise BadInput("hosts: they differ, and a file holds one configuration. Pick some, or leave the format out")
    return as_download(configuration.as_text(document, asked.format), asked.format) if asked.format else document


def _servers(inventory: str, asked: ToUndo) -> Servers:
    path, limit = offer().servers(inventory, asked.hosts), ",".join(asked.hosts) or None
    return Servers(store().home, path, limit, asked.check, asked.restart, asked.plan)


def _with_status(done: Rollout) -> ResponseReturnValue:
    return done, 409 if done["error"] else 200


@route("POST", "/production/<path:servers>/apply", Rollout, ["where", "pooled", *GOAL], ToApply)
def apply(servers: str) -> ResponseReturnValue:
    """Install an experiment's advised changes, as `pgdyno apply` does. It answers when that is over."""
    asked = arguments.fields(ToApply)
    target = _servers(servers, asked)
    return _with_status(applying.apply_advice(store(), find(asked.experiment), target, arguments.goal_keys()))


@route("POST", "/production/<path:servers>/undo", Rollout, body=ToUndo)
def undo(servers: str) -> ResponseReturnValue:
    """Take the last change back, as `pgdyno undo` does."""
    return _with_status(applying.undo(_servers(servers, arguments.fields(ToUndo))))


@route("POST", "/production/<path:servers>/applied", Rollout, body=ToUndo)
def applied(servers: str) -> ResponseReturnValue:
    """What pgdyno has changed on each server, as `pgdyno applied` says. It changes nothing, but it logs in to them."""
    return _with_status(_servers(servers, arguments.fields(ToUndo)).report())
