"""A user's file, in any of the usual compressions and encodings, read within limits."""

import codecs
import functools
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

from bs4.dammit import UnicodeDammit
from xopen import xopen

from pgdyno.errors import BadInput
from pgdyno.model.words import plural

BLOCK_BYTES = 512 << 10
MAX_LINE_BYTES = 1 << 20
MAX_TEXT_BYTES = 32 << 20
# Logs shrink 5 to 30 times. Small files may shrink more, since they cost little however they expand.
MAX_EXPANSION, FREE_EXPANSION_BYTES = 100, 32 << 20
PIPED_FOLDER = "pgdyno-piped-"
GZIP_MAGIC, BYTE_ORDER_MARK = b"\x1f\x8b", b"\xef\xbb\xbf"
COMPRESSED = re.compile(r"\.(gz|zst|zstd|xz|bz2)$", re.IGNORECASE)
# The first that fits counts, unless a byte order mark says UTF-16.
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]


class NothingToImport(BadInput):
    """The file holds no results. Named by the user, it is refused; found in a folder, it is passed over."""


@dataclass(frozen=True)
class Source:
    """`name` is what messages call it. A workbook's `sheet` brings its `content`, as CSV."""

    path: Path
    name: str
    sheet: str | None = None
    content: bytes | None = field(default=None, compare=False, repr=False)

    @property
    def plain_name(self) -> str:
        return self.sheet or COMPRESSED.sub("", self.path.name)

    def unpacked(self) -> Iterator[bytes]:
        if self.content is not None:
            yield from iter(functools.partial(io.BytesIO(self.content).read, BLOCK_BYTES), b"")
            return
        try:
            # Without its name, since a browser may have unpacked a file and left it its ending.
            with open(os.open(self.path, os.O_RDONLY), "rb") as raw, decompressing(raw) as stream:
                done = 0
                while chunk := stream.read(BLOCK_BYTES):
                    if (done := done + len(chunk)) > most_unpacked(raw.tell()):
                        raise BadInput(f"{self.name} expands over {MAX_EXPANSION} times; if it is real, unpack it")
                    yield chunk
        except BadInput:
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            if reason := getattr(error, "strerror", None):
                raise BadInput(f"cannot read {self.name}: {reason}") from None
            raise BadInput(f"{self.name} is a damaged compressed file: {error}") from None

    @functools.cached_property
    def encoding(self) -> str:
        sample = next(self.unpacked(), b"")
        if len(sample) == BLOCK_BYTES:  # It must end between two characters.
            sample = sample[: (end := sample.rfind(b"\n")) + end % 2]
        return UnicodeDammit(sample, user_encodings=ENCODINGS).original_encoding or ENCODINGS[0]

    def chunks(self) -> Iterator[bytes]:
        """In UTF-8."""
        if self.encoding == ENCODINGS[0]:
            return self.unpacked()
        return (text.encode() for text in codecs.iterdecode(self.unpacked(), self.encoding, "replace"))

    def blocks(self) -> Iterator[bytes]:
        """Whole lines, each ended by a line feed but perhaps the last. An overlong line loses its middle."""
        rest = b""
        for number, chunk in enumerate(self.chunks()):
            block = rest + (chunk if number else chunk.removeprefix(BYTE_ORDER_MARK))
            held = b"\r" if block.endswith(b"\r") else b""  # Its line feed may open the next chunk.
            if b"\r" in block:
                block = block.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            end = block.rfind(b"\n") + 1
            rest = block[end : end + MAX_LINE_BYTES] + held
            if end:
                yield block[:end]
        if rest:
            yield rest.replace(b"\r", b"\n")

    def lines(self) -> Iterator[bytes]:
        for block in self.blocks():
            yield from block.splitlines()

    def head(self, size: int) -> bytes:
        content = bytearray()
        for chunk in self.chunks():
            content += chunk
            if len(content) >= size:
                break
        return bytes(content[:size])

    def text(self, limit: int = MAX_TEXT_BYTES) -> str:
        if len(content := self.head(limit + 1)) > limit:
            raise BadInput(f"{self.name} is larger than the limit of {limit >> 20} MB for its kind")
        return as_text(content)


def decompressing(stream: IO[bytes]) -> IO[bytes]:
    return cast(IO[bytes], xopen(stream, "rb", threads=0))


def most_unpacked(packed_bytes: int) -> int:
    return max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes)


def as_text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def source_at(path: Path, root: Path | None = None) -> Source:
    """An upload's files go by their names within it, and so do those of a pipe or an archive."""
    root = next((folder for folder in path.parents if folder.name.startswith(PIPED_FOLDER)), root)
    name = str(path.relative_to(root) if root and path.is_relative_to(root) else path)
    return Source(path, name.encode(errors="replace").decode())


def is_within(path: Path, root: Path | None) -> bool:
    return root is None or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


def unreadable_lines(count: int, first: int | None = None) -> str:
    where = f" (the first is line {first:,})" if first else ""
    return f"{plural(count, 'line')} could not be read{where}"
