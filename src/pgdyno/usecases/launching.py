"""Planning, launching and resuming for a request, which may name only what was offered."""

import re
from pathlib import Path

import yaml

from pgdyno import paths
from pgdyno.errors import BadInput, NotFound, PgdynoError
from pgdyno.matrix import document
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno.model.records import ACTIVE_STATES, Experiment, Json
from pgdyno.store.store import Store
from pgdyno.usecases import browsing, digests, experiments, tuning
from pgdyno.usecases.offers import Offer

MAX_WAITING = 50  # Each experiment that waits for its turn is a process.
MOST_EARLIER_LISTED = 50


class Busy(PgdynoError):
    """The same request can work later."""


class BadMatrix(BadInput):
    def __init__(self, message: str, content: bytes) -> None:
        super().__init__(message)
        self.line = _line_at_fault(message, content)


def plan(content: bytes, offer: Offer, tune: bool | None = None) -> Json:
    """Unless `tune` says otherwise, a matrix with a `tune` section is a tuning run."""
    try:
        if tune is None:
            tune = "tune" in map(str.lower, document.parse(content))
        matrix = parse(content, offer.folder, searching=tune)
        offer.check(matrix)
        return tuning.plan_tuning(content, offer.folder) if tune else make_plan(matrix)
    except BadInput as error:
        raise BadMatrix(str(error), content) from None


def outline(planned: Json) -> Json:
    trials, search = planned["trials"], planned.get("tuning")
    return {
        "name": planned["name"],
        "tune": bool(search),
        "trials": search["expected_trials"] if search else len(trials),
        "combinations": None if search else len({trial["combination"] for trial in trials}),
        "expected_s": planned["expected_s"],
        "objective": planned["experiment"]["goal"]["objective"],
        "engines": [engine["name"] for engine in planned["engines"]],
        "needs": planned["needs"],
    }


def launch(
    store: Store, content: bytes, offer: Offer, inventory: str | None, hosts: list[str], tune: bool | None
) -> Experiment:
    """With no `hosts`, on all of the inventory's."""
    path = offer.inventory(inventory, hosts)
    _require_room(store)
    return experiments.submit(store, content, plan(content, offer, tune) | {"hosts": hosts}, path)


def resume(store: Store, experiment: Experiment, offer: Offer) -> None:
    if experiment.inventory is None:
        raise BadInput("an imported experiment cannot be resumed")
    if Path(experiment.inventory) not in [each.path for each in offer.inventories.values()]:
        raise BadInput(
            "its inventory is not offered: start the dashboard with that --inventory, "
            f"or run `pgdyno resume {experiment.id}`"
        )
    _require_room(store)
    experiments.resume(store, experiment)


def _require_room(store: Store) -> None:
    if len(browsing.in_states(store, store.catalogue.matching(), ACTIVE_STATES)) >= MAX_WAITING:
        raise Busy(f"{MAX_WAITING} experiments are already queued or running; wait for one, or cancel one")


def shipped_matrix(name: str) -> str:
    if name not in (shipped := paths.shipped_matrices()):
        raise NotFound(f"there is no shipped matrix {name!r}; there are {', '.join(shipped)}")
    return shipped[name].read_text(encoding="utf-8")


def earlier_matrix(store: Store, experiment: Experiment) -> str:
    """For an imported server log, the matrix that would test its advice."""
    if content := store.experiments.matrix(experiment.id):
        return content.decode("utf-8-sig", errors="replace")
    if (history := digests.history_of(store, experiment)) and history["matrix"]:
        return str(history["matrix"])
    raise NotFound(f"experiment {experiment.id} was imported, so it has no matrix")


def starting_points(store: Store) -> Json:
    return {"shipped": list(paths.shipped_matrices()), "earlier": store.catalogue.newest_matrices(MOST_EARLIER_LISTED)}


def inventories(offer: Offer) -> list[Json]:
    return [{"name": name, "hosts": inventory.hosts} for name, inventory in offer.inventories.items()]


def _line_at_fault(message: str, content: bytes) -> int | None:
    """A message names a line, or else a key: the line is that of the most of that key which the matrix has."""
    if numbered := re.match(r"line (\d+)", message):
        return int(numbered[1])
    named = re.search(r"(?:unknown|duplicate) key '?([\w.-]+)", message) or re.match(r"([\w.+-]+):", message)
    if not named:
        return None
    try:
        document.parse(content)  # Within its limits, or composing could be costly.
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
