"""What a user calls an experiment, and what they note about it."""

import unicodedata

from pgdyno.errors import BadInput, PgdynoError, about
from pgdyno.matrix.matrix import check_name
from pgdyno.model.records import Experiment
from pgdyno.store.store import Store

MAX_NOTE_LENGTH = 10_000


def describe(
    store: Store, experiment: Experiment, name: str | None = None, note: str | None = None, note_was: str | None = None
) -> Experiment:
    """None leaves either as it is, and an empty note removes it. The matrix and the bundles keep the old name."""
    with about("name"):
        name = None if name is None else check_name(name)
    if note is not None:
        note = note.replace("\r\n", "\n").strip()
        if len(note) > MAX_NOTE_LENGTH or any(map(_is_control, note)):
            raise BadInput(f"use up to {MAX_NOTE_LENGTH:,} characters of plain text", "note")
    with store.transaction():
        now = store.experiments.find(experiment.id)
        if note_was is not None and (now.note or "") not in (note_was, note):
            raise PgdynoError("somebody has changed the note since this page was loaded. Copy yours, and reload")
        store.experiments.describe(now.id, name or now.name, now.note if note is None else note or None)
    return store.experiments.find(experiment.id)


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs") and character not in "\n\t"
