"""libpq through ctypes, for the programs that time statements."""

from __future__ import annotations

import ctypes
import os
import signal
from collections.abc import Sequence
from typing import Any, TypedDict

from ..formats.digests import digest

COMMAND_OK, TUPLES_OK, COPY_OUT, COPY_IN, FATAL_ERROR = 1, 2, 3, 4, 7  # Of PQresultStatus.
LOST = b"08006"
POINTER, TEXT, NUMBER = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("connectPoll", "socket", "consumeInput", "isBusy", "resultStatus"), (NUMBER, POINTER)),
    **dict.fromkeys(("transactionStatus", "backendPID", "status", "requestCancel"), (NUMBER, POINTER)),
    **dict.fromkeys(("ntuples", "nfields"), (NUMBER, POINTER)),
    **dict.fromkeys(("finish", "clear", "freemem"), (None, POINTER)),
    **dict.fromkeys(("getResult", "notifies"), (POINTER, POINTER)),
    **dict.fromkeys(("connectStart", "connectdb"), (POINTER, TEXT)),
    **dict.fromkeys(("sendQuery", "putCopyEnd"), (NUMBER, POINTER, TEXT)),
    **dict.fromkeys(("errorMessage", "cmdTuples"), (TEXT, POINTER)),
    **dict.fromkeys(("resultErrorField", "fname"), (TEXT, POINTER, NUMBER)),
    "exec": (POINTER, POINTER, TEXT),
    "sendPrepare": (NUMBER, POINTER, TEXT, TEXT, NUMBER, POINTER),
    "sendQueryPrepared": (NUMBER, POINTER, TEXT, NUMBER, POINTER, POINTER, POINTER, NUMBER),
    "sendQueryParams": (NUMBER, POINTER, TEXT, NUMBER, POINTER, POINTER, POINTER, POINTER, NUMBER),
    "fnumber": (NUMBER, POINTER, TEXT),
    "getCopyData": (NUMBER, POINTER, POINTER, NUMBER),
    "getvalue": (TEXT, POINTER, NUMBER, NUMBER),
    "getisnull": (NUMBER, POINTER, NUMBER, NUMBER),
    "ftype": (ctypes.c_uint, POINTER, NUMBER),
    "resultMemorySize": (ctypes.c_size_t, POINTER),
    "setNoticeProcessor": (POINTER, POINTER, POINTER, POINTER),
}
SILENCE = ctypes.CFUNCTYPE(None, POINTER, POINTER)(lambda *_: None)  # A notice may quote a row.


class Start(TypedDict):
    """What every such program is told: the library, and the user and group to become."""

    libpq: str
    credentials: tuple[int, int] | None


def load(start: Start) -> Any:
    """Its functions, without their prefix. The process is then the lab's user's, who may be unable to reach Python."""
    library, pq = ctypes.PyDLL(start["libpq"]), type("Libpq", (), {})()
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(library, f"PQ{name}")
        function.restype, function.argtypes = result, arguments
        setattr(pq, name, function)
    if start["credentials"]:
        os.setgroups([])
        os.setgid(start["credentials"][1])
        os.setuid(start["credentials"][0])
        # A change of user clears PR_SET_PDEATHSIG, and hides the process from the job's watchdog.
        ctypes.CDLL(None).prctl(1, ctypes.c_ulong(signal.SIGKILL))
    return pq


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def login_as(role: str) -> bytes:
    return as_bytes("user='" + role.replace("\\", "\\\\").replace("'", "\\'") + "'")


def values_of(parameters: list[str | None]) -> Any:
    return (TEXT * len(parameters))(*[None if each is None else as_bytes(each) for each in parameters])


def types_of(oids: Sequence[int] | None, parameters: Sequence[object] | None) -> Any:
    """0 leaves a type to the server."""
    return (ctypes.c_uint * len(parameters))(*oids[: len(parameters)]) if oids and parameters else None


def rows_of(pq: Any, result: int) -> list[list[bytes | None]]:
    columns, value, is_null = range(pq.nfields(result)), pq.getvalue, pq.getisnull
    return [
        [value(result, row, column) or (None if is_null(result, row, column) else b"") for column in columns]
        for row in range(pq.ntuples(result))
    ]


def digest_of(pq: Any, result: int, query: str) -> str | None:
    columns = range(pq.nfields(result))
    names = [pq.fname(result, column).decode(errors="replace") for column in columns]
    types = [pq.ftype(result, column) for column in columns]
    return digest(query, names, types, rows_of(pq, result), int(pq.cmdTuples(result) or 0))


def error_of(pq: Any, result: int) -> tuple[str, str]:
    """Its SQLSTATE and its message."""
    state, message = (pq.resultErrorField(result, ord(field)) for field in "CM")
    return (state or LOST).decode(), (message or b"the connection was lost").decode(errors="replace")


def drain(pq: Any, connection: int | None, at_once: bool) -> bool:
    """Throws the rows of a COPY away, and says whether they were all."""
    row = POINTER()
    while (length := pq.getCopyData(connection, ctypes.byref(row), at_once)) > 0:
        pq.freemem(row)
    return bool(length)
