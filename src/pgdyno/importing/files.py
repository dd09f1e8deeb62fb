"""Finds the files and bundles that the user's paths, pipes, archives and uploads lead to."""

import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from pgdyno.errors import BadInput, TooLarge
from pgdyno.importing.unpacking import ARCHIVE, MAX_FILES_SENT, Unpacker
from pgdyno.inputs.source import PIPED_FOLDER, Source, is_within, source_at
from pgdyno.results.bundle import MANIFEST

MAX_FILES = 5000
MAX_DEPTH = 20
NAMES_A_BASELINE = re.compile(
    r"(?<![a-z])(before|base(line)?|old|orig(inal)?|stock|defaults?|control|vanilla)(?![a-z])", re.I
)
LAB_FILES = ("plan.json", "ansible.log")
MAX_PIPED_BYTES = 16 << 30


@dataclass
class Listing:
    """`named` are the files that the user named one by one; the others were found in folders."""

    sources: list[Source] = field(default_factory=list)
    named: set[Source] = field(default_factory=set)
    bundles: list[Path] = field(default_factory=list)


def list_files(paths: list[Path], root: Path | None) -> Listing:
    if not paths:
        raise BadInput("there is no file to import")
    listing = Listing()
    for path in paths:
        source = source_at(path, root)
        if not is_within(path, root) or not (os.path.isfile(path) or os.path.isdir(path)):
            raise BadInput(f"there is no file or directory {source.name}")
        if path.is_dir():
            before = len(listing.sources) + len(listing.bundles)
            _walk(path, root, listing, 0, is_the_labs=False)
            if len(listing.sources) + len(listing.bundles) == before:
                raise BadInput(f"{source.name} holds no file to import")
        elif path.name == MANIFEST:
            listing.bundles.append(path.parent)
        else:
            listing.sources.append(source)
            listing.named.add(source)
    listing.sources = list(dict.fromkeys(listing.sources))
    _check_count(listing)
    return listing


def _in_natural_order(path: Path) -> tuple[bool, list[str]]:
    """`before` comes ahead of `after`, since the first run is the baseline, and run-2 ahead of run-10."""
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]
    return not NAMES_A_BASELINE.search(path.name), parts


def _walk(folder: Path, root: Path | None, listing: Listing, depth: int, is_the_labs: bool) -> None:
    """Hidden files are passed over, and so are links to folders. A hidden bundle is still being written."""
    name = source_at(folder, root).name
    if depth > MAX_DEPTH:
        raise BadInput(f"{name}: directories may nest at most {MAX_DEPTH} deep")
    if os.path.isfile(folder / MANIFEST):
        listing.bundles.append(folder)
        return
    try:
        entries = sorted(folder.iterdir(), key=_in_natural_order)
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}") from None
    # The logs beside an experiment's bundles quote their output, and are not results of their own.
    is_the_labs |= all(folder / each in entries for each in LAB_FILES)
    for path in entries:
        if path.name.startswith(".") or not is_within(path, root):
            continue
        if os.path.isfile(path):
            listing.sources += [] if is_the_labs else [source_at(path, root)]
        elif os.path.isdir(path) and not path.is_symlink():
            _walk(path, root, listing, depth + 1, is_the_labs)
        _check_count(listing)


def _check_count(listing: Listing) -> None:
    if len(listing.sources) > MAX_FILES and len(set(listing.sources)) > MAX_FILES:
        raise BadInput(f"an import may have at most {MAX_FILES:,} files")


@contextlib.contextmanager
def as_files(sources: list[Path]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory(prefix="pgdyno-import-") as scratch:
        # A folder for each, since two archives may have one name.
        folders = {source: Path(scratch, f"{PIPED_FOLDER}{n}").resolve() for n, source in enumerate(sources)}
        try:
            yield [_as_file(source, folder, n) for n, (source, folder) in enumerate(folders.items(), 1)]
        except BadInput as error:
            for folder in folders.values():
                error.problem = error.problem.replace(f"{folder}/", "")
            raise


@contextlib.contextmanager
def uploaded(home: Path, files: Sequence[tuple[str, IO[bytes]]]) -> Iterator[tuple[list[Path], Path]]:
    """Gives the files, and the directory that they lie in. That is in the home, since /tmp is often memory."""
    if not files:
        raise BadInput("there is no file in the request; send each as a form's field, as `curl -F file=@NAME` does")
    if len(files) > MAX_FILES_SENT:
        raise TooLarge(f"an upload may have at most {MAX_FILES_SENT} files; pack them in an archive")
    with tempfile.TemporaryDirectory(prefix=".upload-", dir=home) as folder:
        unpacker = Unpacker(root := Path(folder).resolve())
        try:
            yield list(dict.fromkeys(unpacker.add(name, stream) for name, stream in files)), root
        except BadInput as error:
            error.problem = error.problem.replace(f"{root}/", "")
            raise


def _as_file(source: Path, folder: Path, number: int) -> Path:
    if str(source) == "-":
        return _keep(sys.stdin.buffer, folder / "stdin")
    if source.is_fifo():
        with source.open("rb") as pipe:
            return _keep(pipe, folder / f"pipe-{number}")
    if ARCHIVE.fullmatch(source.name) and source.is_file():
        try:
            with source.open("rb") as archive:
                return Unpacker(folder, called="archive").add(source.name, archive)
        except TooLarge as error:
            raise TooLarge(f"{source.name}: {error}; if it is real, unpack it") from None
    return source


def _keep(pipe: IO[bytes], file: Path) -> Path:
    """Readers look at a file more than once."""
    file.parent.mkdir()
    with file.open("wb") as kept:
        while chunk := pipe.read(1 << 20):
            kept.write(chunk)
            if kept.tell() > MAX_PIPED_BYTES:
                raise BadInput(f"a pipe may bring at most {MAX_PIPED_BYTES >> 30} GB; name the file instead")
    return file
