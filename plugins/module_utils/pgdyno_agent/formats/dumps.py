"""Tells what kind of dump or backup a path holds, by its first bytes."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path
from typing import IO, Literal, cast

from .errors import Refused

DumpFormat = Literal["plain", "custom", "directory", "tar"]
ARCHIVE, GZIP, HEAD_BYTES = b"PGDMP", b"\x1f\x8b", 4096
OTHER_PACKINGS = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zXZ": "xz",
    b"BZh": "bzip2",
    b"\x04\x22\x4d\x18": "lz4",
    b"PK\3\4": "zip",
}
UTF16 = (b"\xff\xfe", b"\xfe\xff")


def is_gzipped(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(GZIP)) == GZIP


def opened(file: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(file)) if is_gzipped(file) else file.open("rb")


def text_head(file: Path) -> bytes:
    """Refuses what is packed in a way that pgdyno does not read."""
    try:
        with opened(file) as stream:
            head = stream.read(HEAD_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise Refused(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None
    for magic, packing in OTHER_PACKINGS.items():
        if head.startswith(magic):
            raise Refused(f"{file} is packed with {packing}; unpack it, or use gzip")
    if head.startswith(UTF16):
        raise Refused(f"{file} is in UTF-16, as PowerShell's > writes it; have the program write the file itself")
    if not head.strip():
        raise Refused(f"{file} is empty")
    return head


def is_backup(folder: Path) -> bool:
    return (folder / "PG_VERSION").is_file() or any(folder.glob("base.tar*"))


def format_of(path: Path) -> DumpFormat:
    if path.is_dir():
        if (path / "toc.dat").is_file():
            return "directory"
        hint = "it is a base backup, which goes under database.backup" if is_backup(path) else "it has no toc.dat"
        raise Refused(f"{path} is not a dump: {hint}")
    head = text_head(path)
    if head.startswith((ARCHIVE, b"toc.dat\0")):
        if is_gzipped(path):
            raise Refused(f"{path} is an archive of pg_dump inside gzip; unpack it")
        if path.name == "toc.dat":
            raise Refused(f"{path} is one file of a dump; name its directory")
        return "custom" if head.startswith(ARCHIVE) else "tar"
    if b"\0" in head:
        raise Refused(f"{path} is neither SQL nor an archive of pg_dump")
    return "plain"


def is_of_a_cluster(path: Path) -> bool:
    """Whether pg_dumpall wrote it."""
    return path.is_file() and b"PostgreSQL database cluster dump" in text_head(path)


def check_backup(folder: Path) -> None:
    if not (folder.is_dir() and is_backup(folder)):
        raise Refused(f"{folder} is not a directory that pg_basebackup wrote")
    if (folder / "postmaster.pid").exists():
        raise Refused(f"{folder} belongs to a running server; take a backup of it with pg_basebackup")
    if any((folder / "pg_tblspc").glob("*")) or any(folder.glob("[0-9]*.tar*")):
        raise Refused(f"{folder} has tablespaces, whose directories the lab must not touch; use a dump of it")


def without_date(head: bytes) -> bytes:
    """An archive's header, less the seven numbers that say when it was made, so that equal data looks equal."""
    if not head.startswith(ARCHIVE) or len(head) < 64:
        return head
    version, number = (head[5], head[6]), head[8] + 1
    date = 11 + (1 if version >= (1, 15) else number)
    return head[:date] + head[date + 7 * number :]


def taken_for(experiment: str, cache: Path) -> tuple[Path, Path]:
    """Where the controller keeps the dump that an experiment took from a server, and what it makes on the way."""
    return cache / "dumps" / f"of-{experiment}", cache / "dumps" / f".of-{experiment}"
