"""Turns pipes, archives and uploads into files and directories."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from pgdyno.errors import BadInput, TooLarge
from pgdyno.importing.readers.source import PIPED_FOLDER
from pgdyno.importing.unpacking import ARCHIVE, MAX_FILES_SENT, Unpacker

MAX_PIPED_BYTES = 16 << 30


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
