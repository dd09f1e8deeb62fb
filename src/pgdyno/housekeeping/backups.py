"""The whole home as one file, and back."""

import contextlib
import gzip
import os
import re
import shutil
import sqlite3
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, TypedDict

from pgdyno.errors import BadInput, Busy
from pgdyno.execution import background, taken_dumps
from pgdyno.store.home import DATABASE, OWN, RESERVE
from pgdyno.store.store import Store

# These belong to work in progress, and one of them has a password.
PASSING = re.compile(
    rf"{DATABASE}.*|{RESERVE}|\.(events|upload|restore)-.*|{background.LOCK}|{re.escape(taken_dumps.ADDRESS_FILE)}"
)


class Backup(TypedDict):
    file: str
    experiments: int


def _files(home: Path) -> Iterator[Path]:
    tops = [each for each in home.iterdir() if OWN.fullmatch(each.name)]
    for path in (each for top in sorted(tops) for each in (top, *top.rglob("*"))):
        if path.is_file() and not any(map(PASSING.fullmatch, path.relative_to(home).parts)):
            yield path


def write(store: Store, stream: IO[bytes]) -> int:
    """The database first: a bundle is whole before its trial is stored, so it has each of them. Returns the count."""
    with tempfile.TemporaryDirectory(
        dir=store.home if os.access(store.home, os.W_OK) else None, prefix=".restore-"
    ) as scratch:
        before = {each.uid for each in store.experiments.newest_first()}
        store.copy_to(Path(scratch, DATABASE))
        with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=1, dereference=True) as archive:
            archive.add(Path(scratch, DATABASE), DATABASE)
            for path in _files(store.home):
                with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                    archive.addfile(archive.gettarinfo(arcname=str(path.relative_to(store.home)), fileobj=file), file)
    if before - {each.uid for each in store.experiments.newest_first()}:
        raise Busy("an experiment was deleted during the backup, which would lack its files. Try again")
    return len(before)


def back_up(store: Store, file: Path) -> Backup:
    """An earlier backup of that name is replaced only by a whole one."""
    if file.exists() and not (file.is_file() and _is_a_backup(file)):
        raise BadInput(f"{file} is in the way, and is no backup")
    if not file.parent.is_dir():
        raise BadInput(f"there is no directory {file.parent}")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".restore-") as scratch:
        with (draft := Path(scratch, file.name)).open("wb") as stream:
            draft.chmod(0o600)
            count = write(store, stream)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    return Backup(file=str(file), experiments=count)


def _is_a_backup(file: Path) -> bool:
    with contextlib.suppress(tarfile.TarError, OSError, EOFError), tarfile.open(file) as archive:
        return (first := archive.next()) is not None and first.name == DATABASE
    return not file.stat().st_size


def restore(home: Path, file: Path) -> Backup:
    if not (file.is_file() and file.stat().st_size and _is_a_backup(file)):
        raise BadInput(f"{file} is no backup of pgdyno's" if file.exists() else f"there is no file {file}")
    with Store(home) as store:
        if store.experiments.newest_first() or store.tokens.by_hash() or any(home.glob("probes/*")):
            raise BadInput(f"the home {home} is not empty. Set PGDYNO_HOME to a new directory")
    with tempfile.TemporaryDirectory(dir=home, prefix=".restore-") as scratch:
        try:
            _unpack(file, Path(scratch))
            with Store(Path(scratch)) as restored, Store(home) as store:
                count = len(restored.experiments.newest_first())
                for path in _files(Path(scratch)):
                    (target := home / path.relative_to(scratch)).parent.mkdir(0o700, parents=True, exist_ok=True)
                    path.replace(target)
                restored.copy_to(home / DATABASE)  # Through SQLite, since a dashboard may have it open.
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, sqlite3.DatabaseError) as error:
            raise BadInput(f"{file} is damaged or cut short: {error}") from None
    return Backup(file=str(file), experiments=count)


def _unpack(file: Path, folder: Path) -> None:
    with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            parts = PurePosixPath(member.name).parts
            if not (member.isfile() and parts and OWN.fullmatch(parts[0])) or ".." in parts:
                raise tarfile.TarError(f"it has {member.name[:100]!r}, which no home has")
            (path := folder / member.name).parent.mkdir(0o700, parents=True, exist_ok=True)
            with archive.extractfile(member) or contextlib.nullcontext() as source, path.open("wb") as target:
                path.chmod(0o600)
                assert source
                shutil.copyfileobj(source, target)
        stream.read()  # To its checksum.
