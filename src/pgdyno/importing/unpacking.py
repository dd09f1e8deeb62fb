"""Puts uploaded files, and what archives hold, in one folder: within limits, and never outside it."""

import io
import re
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, cast

from pgdyno.errors import BadInput, TooLarge
from pgdyno.inputs.source import MAX_EXPANSION, decompressing, most_unpacked

MAX_UPLOAD_BYTES = 1 << 30
MAX_FILES_SENT = 500  # Each may hold a file descriptor. An archive counts as one.
MAX_UNPACKED_BYTES = 4 << 30
MAX_ENTRIES = 50_000
MAX_DEPTH = 20
MAX_NAME_BYTES = 255
MAX_INDEX_BYTES = 16 << 20
CHUNK_BYTES = 1 << 20
ARCHIVE = re.compile(r"(?P<stem>[^.].*)\.(?P<ending>zip|tar|tar\.(gz|zst|xz|bz2)|tgz|tzst|txz|tbz2?)", re.IGNORECASE)


class _Metered:
    """An archive's readers take its headers and index whole, at whatever size it claims for them."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._bytes_read = stream, 0
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size if 0 <= size <= MAX_INDEX_BYTES else MAX_INDEX_BYTES + 1)
        self._bytes_read += len(data)
        if len(data) > MAX_INDEX_BYTES or self._bytes_read > 2 * MAX_UNPACKED_BYTES:
            raise TooLarge(f"an archive's index or header may be at most {MAX_INDEX_BYTES >> 20} MB")
        return data


class Unpacker:
    def __init__(self, folder: Path, called: str = "upload") -> None:
        """`called` is the messages' word for all that is added."""
        self._folder, self._called = folder, called
        self._entries = self._bytes = 0
        self._bytes_sent = 0

    def add(self, name: str, stream: IO[bytes]) -> Path:
        """Returns the file, or the outermost folder that it is in. An archive becomes a folder of its name."""
        place = self._place(self._folder, name)
        if place == self._folder:
            raise BadInput(f"{name!r} cannot be a file's name")
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        self._bytes_sent += size
        if archive := ARCHIVE.fullmatch(place.name):
            self._entries -= 1  # Only what it holds counts.
            place = place.with_name(archive["stem"])
            self._unpack(name, archive["ending"].lower(), stream, place)
            if not place.exists():
                raise BadInput(f"{name} holds no file to import")
        else:
            self._write(place, size, stream)
        return self._folder / place.relative_to(self._folder).parts[0]

    def _unpack(self, name: str, ending: str, stream: IO[bytes], folder: Path) -> None:
        """Archives within it stay packed."""
        try:
            plain = stream if ending == "zip" else decompressing(io.BufferedReader(cast(io.RawIOBase, stream)))
            metered = cast(IO[bytes], _Metered(plain))
            for inner, size, content in _zip_members(metered) if ending == "zip" else _tar_members(metered):
                target = self._place(folder, inner)
                if content:
                    self._write(target, size, content)
        except Exception as error:  # Each decompressor has errors of its own.
            if isinstance(error, BadInput) or getattr(error, "errno", None):  # The latter is the disk's fault.
                raise
            raise BadInput(f"{name} cannot be unpacked: {error}") from None

    def _place(self, folder: Path, name: str) -> Path:
        self._entries += 1
        if self._entries > MAX_ENTRIES:
            raise TooLarge(f"an {self._called} may hold at most {MAX_ENTRIES:,} files and directories")
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not name.isprintable():
            raise BadInput(
                f"{name[:200]!r} cannot be a file's name: it must be printable and stay within the {self._called}"
            )
        if len(path.parts) - 1 > MAX_DEPTH or len(name.encode()) > 4 * MAX_NAME_BYTES:
            raise BadInput(f"{name[:200]!r} is too long, or more than {MAX_DEPTH} directories deep")
        if any(len(part.encode()) > MAX_NAME_BYTES for part in path.parts):
            raise BadInput(f"{name[:200]!r} is too long for a file's name")
        return folder / path

    def _write(self, target: Path, size: int, content: IO[bytes]) -> None:
        """Both kinds of archive stop reading a member at the size that they declared for it."""
        self._bytes += size
        if self._bytes > MAX_UNPACKED_BYTES:
            raise TooLarge(f"an {self._called} may unpack to at most {MAX_UNPACKED_BYTES >> 30} GB")
        if self._bytes > most_unpacked(self._bytes_sent):
            raise TooLarge(f"an {self._called} may unpack to at most {MAX_EXPANSION} times its size")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                while chunk := content.read(CHUNK_BYTES):
                    file.write(chunk)
        except (FileExistsError, NotADirectoryError):
            raise BadInput(f"the {self._called} holds {target.relative_to(self._folder)} twice; rename one") from None


Member = tuple[str, int, IO[bytes] | None]  # A folder has no content.


def _tar_members(stream: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            if not (member.isfile() or member.isdir()) or member.size < 0:
                raise _not_a_file(member.name)
            yield member.name, member.size, archive.extractfile(member)


def _zip_members(stream: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise _not_a_file(member.filename)
            # Python unpacks the other methods without a bound on memory.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.header_offset < 0:
                raise zipfile.BadZipFile("it is damaged, or not compressed with deflate")
            yield member.filename, member.file_size, None if member.is_dir() else archive.open(member)


def _not_a_file(name: str) -> BadInput:
    return BadInput(f"{name[:200]!r} is a link or a device; an archive may hold only files and directories")
