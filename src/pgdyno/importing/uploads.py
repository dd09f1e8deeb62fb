"""Imports files that came in a request."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from pgdyno.errors import BadInput
from pgdyno.importing import pipeline
from pgdyno.importing.unpacking import MAX_FILES_SENT, TooLarge, Unpacker
from pgdyno.inputs.validation import Schema, in_a_forms_words, validate
from pgdyno.model.records import Json
from pgdyno.store.store import Store


class Fields(Schema):
    """`pgdyno import`'s options. Each `label` has a KEY=VALUE on each of its lines."""

    name: str | None = None
    label: list[str] = []
    objective: str | None = None
    extra_column: str | None = None
    sampling_rate: float | None = None
    decimal: str | None = None
    dry_run: bool = False
    into: str | None = None
    replace: bool = False


def receive(store: Store, files: Sequence[tuple[str, IO[bytes]]], given: dict[str, list[str]]) -> Json:
    """All or nothing. A field that is empty counts as not given."""
    filled = {key: values if key == "label" else values[-1].strip() for key, values in given.items() if any(values)}
    if not files:
        raise BadInput("there is no file in the request; send each as a form's field, as `curl -F file=@NAME` does")
    if len(files) > MAX_FILES_SENT:
        raise TooLarge(f"an upload may have at most {MAX_FILES_SENT} files; pack them in an archive")
    fields = validate(Fields, filled)
    labels = pipeline.labels_from(line for text in fields.label for line in text.splitlines() if line.strip())
    options = pipeline.Options(labels=labels, **fields.model_dump(exclude={"label", "dry_run"}))
    options.checked()  # Before the unpacking, which can be long.
    outcome = _read(store, files, options, fields.dry_run)
    return outcome | {"warnings": list(map(in_a_forms_words, outcome["warnings"]))}


def _read(store: Store, files: Sequence[tuple[str, IO[bytes]]], options: pipeline.Options, dry_run: bool) -> Json:
    # In the home, since /tmp is often memory.
    with tempfile.TemporaryDirectory(prefix=".upload-", dir=store.home) as folder:
        root = Path(folder).resolve()
        unpacker = Unpacker(root)
        tops = dict.fromkeys(unpacker.add(name, stream) for name, stream in files)
        options = dataclasses.replace(options, root=root)
        try:
            if dry_run:
                return pipeline.inspect(list(tops), options)
            return pipeline.import_paths(store, list(tops), options)
        except BadInput as error:
            raise BadInput(str(error).replace(f"{root}/", "")) from None
