"""Planning, launching and resuming for a request, which may name only what was offered."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution import experiments
from pgdyno.execution.allowlist import Allowlist
from pgdyno.execution.experiments import in_states
from pgdyno.inputs import yaml_text
from pgdyno.matrix.fault_lines import line_at_fault
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno.model.plans import Plan
from pgdyno.model.records import Experiment
from pgdyno.model.states import ACTIVE_STATES
from pgdyno.store.store import Store
from pgdyno.tuning import planning

MAX_WAITING = 50  # Each experiment that waits for its turn is a process.


class Busy(PgdynoError):
    """The same request can work later."""


class BadMatrix(BadInput):
    def __init__(self, message: str, content: bytes) -> None:
        super().__init__(message)
        self.line = line_at_fault(message, content)


@contextlib.contextmanager
def marking_faults(content: bytes) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadMatrix(str(error), content) from None


def plan(content: bytes, offer: Allowlist, tune: bool | None = None) -> Plan:
    """Unless `tune` says otherwise, a matrix with a `tune` section is a tuning run."""
    with marking_faults(content):
        if tune is None:
            tune = "tune" in map(str.lower, yaml_text.parse(content))
        matrix = parse(content, offer.folder, searching=tune)
        offer.check(matrix)
        return planning.plan_tuning(content, offer.folder) if tune else make_plan(matrix)


def launch(
    store: Store, content: bytes, offer: Allowlist, inventory: str | None, hosts: list[str], tune: bool | None
) -> Experiment:
    """With no `hosts`, on all of the inventory's."""
    path = offer.inventory(inventory, hosts)
    _require_room(store)
    with marking_faults(content):
        return experiments.submit(store, content, plan(content, offer, tune) | {"hosts": hosts}, path)


def resume(store: Store, experiment: Experiment, offer: Allowlist) -> None:
    if experiment.inventory is None:
        raise BadInput("an imported experiment cannot be resumed")
    _require_its_hosts(store, experiment, offer, "resume")
    experiments.resume(store, experiment)


def extend(store: Store, experiment: Experiment, offer: Allowlist, repeats: int | None, time: str | None) -> None:
    _require_its_hosts(store, experiment, offer, "extend")
    experiments.extend(store, experiment, repeats, time)


def _require_its_hosts(store: Store, experiment: Experiment, offer: Allowlist, command: str) -> None:
    if experiment.inventory and Path(experiment.inventory) not in [each.path for each in offer.inventories.values()]:
        raise BadInput(
            "its inventory is not offered: start the dashboard with that --inventory, "
            f"or run `pgdyno {command} {experiment.id}`"
        )
    _require_room(store)


def _require_room(store: Store) -> None:
    if len(in_states(store, store.catalogue.matching(), ACTIVE_STATES)) >= MAX_WAITING:
        raise Busy(f"{MAX_WAITING} experiments are already queued or running; wait for one, or cancel one")
