"""The files that work leaves behind: an experiment's logs and a trial's bundle."""

import os
import tarfile
import tempfile
from pathlib import Path
from typing import IO, TypedDict

from pgdyno.errors import NotFound
from pgdyno.model.records import Experiment, Trial
from pgdyno.store.store import Store

LOGS = ("ansible", "worker")
LOG_CHUNK_BYTES = 64 << 10


class Log(TypedDict):
    text: str
    offset: int
    next_offset: int
    size: int


class BundleFile(TypedDict):
    name: str
    bytes: int


def log_file(store: Store, experiment: Experiment, name: str) -> Path | None:
    if name not in LOGS:
        raise NotFound(f"there is no log {name[:50]!r}; there are {' and '.join(LOGS)}")
    file = store.folder(experiment.id) / f"{name}.log"
    return file if file.is_file() else None


def log_of(store: Store, experiment: Experiment, name: str, offset: int | None) -> Log:
    """The lines from a byte offset on, or without one the last. `next_offset` follows a log that is growing."""
    if not (file := log_file(store, experiment, name)):
        return {"text": "", "offset": 0, "next_offset": 0, "size": 0}
    with file.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        stream.seek(max(0, size - LOG_CHUNK_BYTES) if offset is None else min(offset, size))
        if offset is None and stream.tell():
            stream.readline()
        start = stream.tell()
        chunk = stream.read(LOG_CHUNK_BYTES) + stream.readline(LOG_CHUNK_BYTES)
    return {"text": chunk.decode(errors="replace"), "offset": start, "next_offset": start + len(chunk), "size": size}


def _files(trial: Trial) -> dict[str, Path]:
    found = sorted(Path(trial.bundle).iterdir()) if trial.bundle and os.path.isdir(trial.bundle) else []
    return {file.name: file for file in found if file.is_file() and not file.is_symlink()}


def files_of(trial: Trial) -> list[BundleFile]:
    return [{"name": name, "bytes": file.stat().st_size} for name, file in _files(trial).items()]


def file_of(trial: Trial, name: str) -> Path:
    if name not in (files := _files(trial)):
        raise NotFound(f"trial {trial.id} has no file {name[:100]!r}")
    return files[name]


def packed_bundle(trial: Trial) -> IO[bytes]:
    """A .tar.gz that can be uploaded to another dashboard. It vanishes when it is closed."""
    if not (files := _files(trial)):
        raise NotFound(f"trial {trial.id} has no bundle")
    packed = tempfile.TemporaryFile()  # noqa: SIM115
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, file in files.items():
            archive.add(file, f"trial-{trial.id}/{name}")
    packed.seek(0)
    return packed
