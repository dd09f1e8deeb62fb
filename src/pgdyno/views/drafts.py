"""What helps to write a matrix: an engine's settings, and a draft from a question."""

from pathlib import Path
from typing import TypedDict

from pgdyno.errors import NotFound, raise_any
from pgdyno.execution import catalogues
from pgdyno.matrix import engines
from pgdyno.matrix.drafts import Question, matrix_for
from pgdyno.settings import refusals
from pgdyno.settings.catalogue import Entry
from pgdyno.settings.notes import RESERVED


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


def draft(home: Path, inventory: Path, asked: Question) -> str:
    """A patch may bring settings of its own."""
    found = None if asked.question == "patch" else catalogues.known(home, inventory, engines.built_in(asked.engine))
    raise_any(refusals.of_engine(found.settings, f"engine {asked.engine}", asked.varied()) if found else [])
    return matrix_for(asked)
