"""What helps to write a matrix: an engine's settings, and a draft from a question."""

from pathlib import Path
from typing import TypedDict

from pgdyno.errors import BadInput, NotFound
from pgdyno.execution import catalogues
from pgdyno.matrix import catalogue
from pgdyno.matrix.catalogue import Entry
from pgdyno.matrix.questions import Question, matrix_for
from pgdyno.matrix.settings import RESERVED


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


def settings_of(home: Path, inventory: Path, engine: str, containing: str = "") -> Settings:
    if not (found := catalogues.of_built_in(home, inventory, engine)):
        raise NotFound(f"the settings of engine {engine} are not known until a trial has run on it")
    described: list[DescribedSetting] = [
        {"name": name, **entry, "takes": catalogue.takes(entry), "usually": catalogue.shown(entry, entry["default"])}
        for name, entry in found.settings.items()
        if containing.lower() in name and entry["context"] != "internal" and name not in RESERVED
    ]
    return {"engine": engine.lower(), "version": found.version, "settings": described}


def draft(home: Path, inventory: Path, asked: Question) -> str:
    """A patch may bring settings of its own."""
    found = None if asked.question == "patch" else catalogues.of_built_in(home, inventory, asked.engine)
    if found and (faults := list(catalogue.objections(found.settings, f"engine {asked.engine}", asked.varied()))):
        raise BadInput("\n".join(faults))
    return matrix_for(asked)
