"""Planning, launching and resuming for a request, which may name only what was offered."""

import re
from pathlib import Path

import yaml

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution import experiments
from pgdyno.execution.allowlist import Allowlist
from pgdyno.execution.experiments import in_states
from pgdyno.inputs import yaml_text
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
        self.line = _line_at_fault(message, content)


def plan(content: bytes, offer: Allowlist, tune: bool | None = None) -> Plan:
    """Unless `tune` says otherwise, a matrix with a `tune` section is a tuning run."""
    try:
        if tune is None:
            tune = "tune" in map(str.lower, yaml_text.parse(content))
        matrix = parse(content, offer.folder, searching=tune)
        offer.check(matrix)
        return planning.plan_tuning(content, offer.folder) if tune else make_plan(matrix)
    except BadInput as error:
        raise BadMatrix(str(error), content) from None


def launch(
    store: Store, content: bytes, offer: Allowlist, inventory: str | None, hosts: list[str], tune: bool | None
) -> Experiment:
    """With no `hosts`, on all of the inventory's."""
    path = offer.inventory(inventory, hosts)
    _require_room(store)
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


def _line_at_fault(message: str, content: bytes) -> int | None:
    """A message names a line, or else a key: the line is that of the most of that key which the matrix has."""
    if numbered := re.match(r"line (\d+)", message):
        return int(numbered[1])
    named = re.search(r"(?:unknown|duplicate) key '?([\w.-]+)", message) or re.match(r"([\w.+-]+):", message)
    if not named:
        return None
    try:
        yaml_text.parse(content)  # Within its limits, or composing could be costly.
    except BadInput:
        return None
    wanted, lines = f".{named[1].lower()}.", _key_lines(yaml.compose(content, yaml.CSafeLoader), ".")
    whole = [line for key, line in lines.items() if key.endswith(wanted)]
    partial = [line for key, line in lines.items() if wanted.startswith(key)]
    return lines.get(wanted) or next(iter(whole + partial[::-1]), None)


def _key_lines(node: yaml.Node | None, prefix: str) -> dict[str, int]:
    lines: dict[str, int] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        path = f"{prefix}{key.value.lower()}."
        lines |= {path: key.start_mark.line + 1, **_key_lines(value, path)}
    return lines
