"""A program that runs and times one statement for each line of its input, and answers with a line."""

from __future__ import annotations

import json
import select
import sys
import time
from typing import Any, Literal, TypedDict

from .libpq import (
    COPY_IN,
    COPY_OUT,
    FATAL_ERROR,
    SILENCE,
    Start,
    as_bytes,
    digest_of,
    drain,
    error_of,
    load,
    login_as,
    rows_of,
    types_of,
    values_of,
)

CANCELLING_AGAIN_S = 1  # A function may catch a cancel.


class Request(TypedDict):
    """With a `preamble`, even an empty one, that and the statement run in a transaction that is rolled back."""

    role: str
    preamble: list[str] | None
    sql: str
    parameters: list[str | None] | None
    types: list[int] | None
    timeout_s: float
    wants: Literal["time", "rows", "digest"]


class Answer(TypedDict, total=False):
    """`error` is a SQLSTATE and a message. One that `timed_out` has none."""

    ms: float
    timed_out: bool
    error: tuple[str, str]
    rows: list[list[str | None]]
    digest: str | None


class Runner:
    def __init__(self, start: Start) -> None:
        self.pq: Any = load(start)
        self.connections: dict[str, int] = {}

    def _connection(self, role: str) -> int:
        if role in self.connections and self.pq.status(self.connections[role]):
            self.pq.finish(self.connections.pop(role))
        if role not in self.connections:
            connection = self.connections[role] = self.pq.connectdb(login_as(role))
            if self.pq.status(connection):
                sys.exit(self.pq.errorMessage(connection).decode(errors="replace"))
            self.pq.setNoticeProcessor(connection, SILENCE, None)
        return self.connections[role]

    def answer(self, request: Request) -> Answer:
        connection = self._connection(request["role"])
        if request["preamble"] is None:
            return self._run(connection, request)
        opening = "\n;".join(["BEGIN", *request["preamble"]])
        answer = self._run(connection, {**request, "sql": opening, "parameters": None, "wants": "time"})
        if "error" not in answer:
            answer = self._run(connection, request)
        self.pq.clear(self.pq.exec(connection, b"ROLLBACK"))
        return answer

    def _run(self, connection: int, request: Request) -> Answer:
        pq, sql, parameters = self.pq, as_bytes(request["sql"]), request["parameters"]
        answer, kept, began = Answer(), None, time.perf_counter()
        if parameters is None:
            pq.sendQuery(connection, sql)
        else:
            types = types_of(request["types"], parameters)
            pq.sendQueryParams(connection, sql, len(parameters), types, values_of(parameters), None, None, 0)
        deadline = began + request["timeout_s"]
        while True:
            while pq.isBusy(connection) and pq.socket(connection) >= 0:
                if select.select([pq.socket(connection)], [], [], max(0, deadline - time.perf_counter()))[0]:
                    pq.consumeInput(connection)
                if time.perf_counter() > deadline:
                    answer["timed_out"], deadline = True, time.perf_counter() + CANCELLING_AGAIN_S
                    pq.requestCancel(connection)
            if not (result := pq.getResult(connection)):
                break
            if (status := pq.resultStatus(result)) == COPY_IN:
                pq.putCopyEnd(connection, b"it has no rows to send")
            elif status == COPY_OUT:
                drain(pq, connection, at_once=False)
            elif status == FATAL_ERROR and "timed_out" not in answer:
                answer.setdefault("error", error_of(pq, result))
            # Of several statements, the last that has rows gives the result.
            if kept is None or pq.nfields(result) or not pq.nfields(kept):
                kept, result = result, kept
            pq.clear(result)
        answer["ms"] = 1000 * (time.perf_counter() - began)
        if kept and answer.keys() == {"ms"} and request["wants"] == "digest":
            answer["digest"] = digest_of(pq, kept, request["sql"])
        elif kept and request["wants"] == "rows":
            answer["rows"] = [
                [(each and each.decode(errors="replace")) or None for each in row] for row in rows_of(pq, kept)
            ]
        pq.clear(kept)
        return answer


def main(start: Start) -> None:
    runner = Runner(start)
    for line in sys.stdin:
        print(json.dumps(runner.answer(json.loads(line))), flush=True)
    for connection in runner.connections.values():
        runner.pq.finish(connection)
