"""Reads what a server adds to its log, through SQL alone."""

import contextlib
from typing import BinaryIO

from pgdyno.capturing.server import Server
from pgdyno.observing.connection import Declined

PART_BYTES = 8 << 20
# Without the collector, the server's own standard error may be a file.
STDERR = "/proc/self/fd/2"
ROTATED = """
SELECT current_setting('log_directory') || '/' || name, size FROM pg_ls_logdir()
WHERE (name ~ '\\.(csv|json)$') = (%(own)s ~ '\\.(csv|json)$') AND (name !~ '\\.(csv|json)$' OR right(name, 4) =
    right(%(own)s, 4))
    AND name !~ '\\.(gz|zst|xz|bz2|\\d+)$'
ORDER BY modification, name"""


class LogReader:
    """It starts at the log's end. It raises Declined if the log cannot be read."""

    def __init__(self, server: Server) -> None:
        self._server, self._current = server, server.value("SELECT pg_current_logfile()")
        self._read, self.size = self._sizes(), 0
        is_plain = "stderr" in server.value("SELECT current_setting('log_destination')")
        if not (self._current or (is_plain and self._read[STDERR])):
            raise Declined("its log goes to no file that it knows")
        server.rows("SELECT pg_read_binary_file(%s, 0, 0)", self._current or STDERR)

    def _sizes(self) -> dict[str, int]:
        if not self._current:
            return {STDERR: self._server.value("SELECT size FROM pg_stat_file(%s)", STDERR)}
        with self._server.connection() as connection:
            return dict(connection.execute(ROTATED, {"own": self._current}).fetchall())

    def copy_to(self, target: BinaryIO, most_bytes: float) -> None:
        for name, size in self._sizes().items():
            if size < self._read.get(name, 0):  # It was truncated, to be used again.
                self._read[name] = 0
            while (done := self._read.get(name, 0)) < size and self.size < most_bytes:
                length = min(PART_BYTES, size - done)
                with self._server.connection() as connection:
                    query = "SELECT pg_read_binary_file(%s, %s, %s, true)"
                    part = connection.execute(query, (name, done, length), binary=True).fetchall()[0][0] or b""
                self._read[name], self.size = done + (len(part) or length), self.size + target.write(part)


def reader_for(server: Server) -> LogReader | None:
    with contextlib.suppress(Declined):
        return LogReader(server)
    return None
