"""What a person who launches an experiment chooses from, and what the launch would do."""

import json
import re
from pathlib import Path
from typing import TypedDict

from pgdyno import paths
from pgdyno.errors import BadInput, NotFound, raise_any
from pgdyno.execution import catalogues
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import Scope, lower_keys
from pgdyno.matrix import engines
from pgdyno.matrix.drafts import Question, matrix_for, with_capture
from pgdyno.model.records import Experiment, Named
from pgdyno.settings import refusals
from pgdyno.settings.catalogue import Entry
from pgdyno.settings.notes import RESERVED
from pgdyno.store.store import Store
from pgdyno.views import cached
from pgdyno.views.outlook import Outlook, PlanWithOutlook

MOST_EARLIER_LISTED = 50


class PlanDocument(TypedDict):
    """`trials` is for each kind of host, and `expected_s` is on one host, without building.

    With a `budget_s` the repeats are automatic, and `trials` counts only the first ones.
    """

    name: str
    tune: bool
    trials: int
    combinations: int | None
    expected_s: float
    objective: str
    engines: list[str]
    needs: list[str]
    budget_s: int | None
    outlook: Outlook
    doubtful_line: int | None


class Matrices(TypedDict):
    shipped: list[str]
    earlier: list[Named]


def outline(planned: PlanWithOutlook) -> PlanDocument:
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
        "budget_s": planned.get("budget_s"),
        "outlook": planned["outlook"],
        "doubtful_line": planned["outlook"]["doubtful_line"],
    }


def shipped_matrix(name: str) -> str:
    if name not in (shipped := paths.shipped_matrices()):
        raise NotFound(f"there is no shipped matrix {name!r}; there are {', '.join(shipped)}")
    return shipped[name].read_text(encoding="utf-8")


def earlier_matrix(store: Store, experiment: Experiment) -> str:
    """For an imported server log, the matrix that would test its advice."""
    if content := store.experiments.matrix(experiment.id):
        return content.decode("utf-8-sig", errors="replace")
    if (history := cached.history_of(store, experiment)) and history["matrix"]:
        return str(history["matrix"])
    raise NotFound(f"experiment {experiment.id} was imported, so it has no matrix")


def to_run_again(matrix: str, name: str, good: str, bad: str) -> str:
    """Under the name that its experiment has now. With two commits, as a bisection."""
    name = f"{name[:93]}-bisect" if good and bad else name
    if lower_keys(yaml_text.parse(matrix.encode()), "matrix").get("name") != name:
        matrix = re.sub(r"(?im)^name *:.*$", lambda _: f"name: {json.dumps(name, ensure_ascii=False)}", matrix, count=1)
    return f"{matrix.rstrip()}\nbisect: {json.dumps({'good': good, 'bad': bad})}\n" if good and bad else matrix


def starting_points(store: Store) -> Matrices:
    return {"shipped": list(paths.shipped_matrices()), "earlier": store.catalogue.newest_matrices(MOST_EARLIER_LISTED)}


class DescribedSetting(Entry):
    """`takes` and `usually` are the range and the default, as a person would write them."""

    name: str
    takes: str
    usually: str | None


class Settings(TypedDict):
    """Without a `version`, no trial has read them from these hosts yet, and they are those that pgdyno ships."""

    engine: str
    version: str | None
    settings: list[DescribedSetting]


class Draft(TypedDict):
    matrix: str


def settings_of(home: Path, inventory: Path, engine: str, containing: str = "") -> Settings:
    if not (found := catalogues.known(home, inventory, engines.built_in(engine))):
        raise NotFound(f"the settings of engine {engine} are not known until a trial has run on it")
    described: list[DescribedSetting] = [
        {"name": name, **entry, "takes": refusals.takes(entry), "usually": refusals.shown(entry, entry["default"])}
        for name, entry in found.settings.items()
        if containing.lower() in name and entry["context"] != "internal" and name not in RESERVED
    ]
    return {"engine": engine.lower(), "version": found.version, "settings": described}


def draft(home: Path, inventory: Path, asked: Question, scope: Scope) -> str:
    """A patch may bring settings of its own."""
    asked, captured = with_capture(asked, scope)
    found = None if asked.question == "patch" else catalogues.known(home, inventory, engines.built_in(asked.engine))
    try:
        raise_any(refusals.of_engine(found.settings, f"engine {asked.engine}", asked.varied()) if found else [])
        return matrix_for(asked, captured)
    except BadInput as error:
        # The question has fields where a matrix has keys.
        for each in (error, *error.others):
            if each.key and (name := each.key.removeprefix("settings.")) != each.key:
                each.key = "values" if name in (found.settings if found else [name]) else "setting"
        raise
