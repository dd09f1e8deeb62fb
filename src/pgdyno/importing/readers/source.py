"""A user's file, plain or gzipped, read within limits."""

import gzip
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.model.words import plural

BLOCK_BYTES = 512 << 10
MAX_LINE_BYTES = 1 << 20
MAX_TEXT_BYTES = 32 << 20
# Logs shrink 5 to 30 times. Small files may shrink more, since they cost little however they expand.
MAX_EXPANSION, FREE_EXPANSION_BYTES = 100, 32 << 20
PIPED_FOLDER = "pgdyno-piped-"
GZIP_MAGIC, BYTE_ORDER_MARK = b"\x1f\x8b", b"\xef\xbb\xbf"


class NothingToImport(BadInput):
    """The file holds no results. Named by the user, it is refused; found in a folder, it is passed over."""


@dataclass(frozen=True)
class Source:
    """`name` is what messages call it."""

    path: Path
    name: str

    @property
    def plain_name(self) -> str:
        return self.path.name.removesuffix(".gz")

    def chunks(self) -> Iterator[bytes]:
        try:
            with self.path.open("rb") as raw:
                packed = raw.peek(2).startswith(GZIP_MAGIC)
                stream = gzip.GzipFile(fileobj=raw) if packed else raw
                while chunk := stream.read(BLOCK_BYTES):
                    if stream.tell() > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * raw.tell()):
                        raise BadInput(f"{self.name} expands over {MAX_EXPANSION} times; if it is real, gunzip it")
                    yield chunk
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise BadInput(f"{self.name} is a damaged gzip file: {error}") from None
        except OSError as error:
            raise BadInput(f"cannot read {self.name}: {error.strerror}") from None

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


def as_text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def source_at(path: Path, root: Path | None = None) -> Source:
    """An upload's files go by their names within it, and so does what came through a pipe."""
    inside = root is not None and path.is_relative_to(root)
    name = str(path.relative_to(root) if root and inside else path)
    name = path.name if path.parent.name.startswith(PIPED_FOLDER) else name
    return Source(path, name.encode(errors="replace").decode())


def is_within(path: Path, root: Path | None) -> bool:
    return root is None or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


def unreadable_lines(count: int, first: int | None = None) -> str:
    where = f" (the first is line {first:,})" if first else ""
    return f"{plural(count, 'line')} could not be read{where}"
