"""A dump's SQL as a stream, in which a table's rows go by in blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO

BLOCK_BYTES = 1 << 20
STARTS_ROWS = re.compile(rb"COPY .* FROM stdin;\s*", re.IGNORECASE)


def pieces(stream: IO[bytes]) -> Iterator[tuple[bool, bytes]]:
    """Each is rows, or else one line of SQL. A row's backslashes are doubled, so it cannot look like their end."""
    in_rows = False
    while block := stream.read(BLOCK_BYTES) + stream.readline():
        at = 0
        while at < len(block):
            if in_rows and not block.startswith(b"\\.", at):
                end = block.find(b"\n\\.", at) + 1 or len(block)
                yield True, block[at:end]
            else:
                end = block.find(b"\n", at) + 1 or len(block)
                in_rows = bool(STARTS_ROWS.fullmatch(block, at, end))
                yield False, block[at:end]
            at = end
    if in_rows:
        raise EOFError("it ends in the middle of a table's rows")
