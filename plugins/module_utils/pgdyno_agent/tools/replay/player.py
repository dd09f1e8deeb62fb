"""Plays a script through libpq, all sessions in one process. It is run as a program.

A session's statements run in their order, and none before its time. A session that is slow holds up no other.
Without times, a statement waits for the ones some way before it, but never for long.
"""

from __future__ import annotations

import ctypes
import itertools
import json
import math
import mmap
import re
import resource
import select
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import TextIO

from ...cluster.libpq import (
    COMMAND_OK,
    COPY_IN,
    COPY_OUT,
    FATAL_ERROR,
    LOST,
    SILENCE,
    TUPLES_OK,
    Start,
    as_bytes,
    digest_of,
    drain,
    error_of,
    load,
    login_as,
    types_of,
    values_of,
)
from .locks import Locks
from .sessions import Links, Session, Statement

MOST_WAITING = 50_000  # Statements that have been read and not sent.
ROUNDING_S = 0.002  # The log's times, and the player's sleeps, are in whole milliseconds.
BEHIND_S, WATCH_S, PATIENCE_IN_ORDER_S = 0.25, 0.1, 0.05
READING, WRITING, CONNECTED = 1, 2, 3  # Of PQconnectPoll.
ABORTED = b"25P02"
RESTED_FILE = "rested"  # The seconds for which it has been stopped, as a double.
PATIENCE_FOR_ANOTHER_S = 2
AN_ID = re.compile(rb"[0-9a-f-]+")
MOST_BYTES_HELD = 256 << 20
# The executions of each kind whose results are checked: the first few, and then ever further apart.
CHECKED = {round(1.5**power) + power - 1 for power in range(40)}


class Orders(Start):
    """`speed` is 0 for no pauses.

    A session whose role is not among the `roles` gets the first. `types` has those of some kinds' parameters.
    """

    script: str
    speed: float
    seconds: float | None
    lock_patience_s: float
    most_connections: int
    window: int
    deallocating: list[int]
    listens: bool
    roles: list[str]
    superuser: str
    checks_results: bool
    types: dict[str, list[int]]


class Player:
    def __init__(self, orders: Orders, script: Iterator[bytes], transactions: TextIO, statements: TextIO) -> None:
        with open(RESTED_FILE, "r+b") as file:
            self.rested = ctypes.c_double.from_buffer(mmap.mmap(file.fileno(), 0))
        self.pq = load(orders)
        self.locks = Locks(self.pq, orders["superuser"])
        self.orders, self.transactions, self.statements = orders, transactions, statements
        self.poller = select.epoll()
        self.sessions: dict[int, Session] = {}
        self.by_socket: dict[int, Session] = {}
        self.unconnected: deque[Session] = deque()
        self.in_order: deque[Statement] = deque()
        self.backlog = self.played = self.succeeded = self.cancelled = self.after_failure = 0
        self.failed: Counter[str] = Counter()
        self.errors: dict[int | None, tuple[str, str]] = {}
        self.held: list[tuple[Statement, int]] = []
        self.digests: dict[int | None, dict[int, str | None]] = {}
        self.bytes_held = 0
        self.worst_lag = self.recent_lag = self.behind_s = self.behind_cpu_s = 0.0
        self.given: dict[int, str] = {}
        self.began, self.epoch = self.now(), time.time() - self.now()
        self.script = self._read(script)
        self.coming = next(self.script, None)

    def now(self) -> float:
        """It stands still while a trial that takes turns rests, which can begin between any two of these reads."""
        while True:
            rested, moment = self.rested.value, time.monotonic()
            if rested == self.rested.value:
                return moment - rested

    def _read(self, lines: Iterator[bytes]) -> Iterator[Statement]:
        first, scale = None, 1e-6 / (self.orders["speed"] or math.inf)
        decode, seen = json.JSONDecoder().raw_decode, defaultdict[object, Iterator[int]](itertools.count)
        for line in lines:
            moment, session, _, fields = line.split(b" ", 3)
            first = int(moment) if first is None else first
            statement = Statement(self.began + (int(moment) - first) * scale, int(session), *decode(fields.decode())[0])
            statement.number = next(seen[statement.kind])
            yield statement

    def play(self) -> dict[str, object]:
        end, watched, cpu = self.began + (self.orders["seconds"] or math.inf), self.began, time.process_time()
        release = self._release_on_time if self.orders["speed"] else self._release_in_order
        while (self.coming or self.sessions) and (now := self.now()) < end:
            pause = release(now)
            for socket, _ in self.poller.poll(min(pause, WATCH_S, end - now) if self.coming or self.sessions else 0):
                if session := self.by_socket.get(socket):
                    (self._connect_further if session.is_connecting else self._receive)(session)
            if now - watched >= WATCH_S:
                self._watch(now, now - watched, time.process_time() - cpu)
                watched, cpu = now, time.process_time()
        counts = ("played", "failed", "succeeded", "cancelled", "after_failure", "behind_s", "behind_cpu_s")
        times = {"began": self.epoch + self.began, "ended": self.epoch + self.now(), "worst_lag_s": self.worst_lag}
        self._digest_held()
        return {**times, **{name: getattr(self, name) for name in (*counts, "errors", "digests")}}

    def _hold(self, statement: Statement, result: int) -> None:
        """Reading its rows now would delay the other sessions."""
        self.held.append((statement, result))
        self.bytes_held += self.pq.resultMemorySize(result)
        if self.bytes_held > MOST_BYTES_HELD:
            self._digest_held()

    def _digest_held(self) -> None:
        for statement, result in self.held:
            self.digests.setdefault(statement.kind, {})[statement.number] = digest_of(self.pq, result, statement.sql)
            self.pq.clear(result)
        self.held, self.bytes_held = [], 0

    def _release_on_time(self, now: float) -> float:
        """Each of these returns how long nothing more can be released. A few at a time, so that answers are read."""
        for _ in range(100):
            if not self.coming or self.backlog >= MOST_WAITING:
                return WATCH_S
            if self.coming.due > now:
                return self.coming.due - now
            self._release(self.coming)
        return 0

    def _release_in_order(self, now: float) -> float:
        recent = self.in_order
        while recent and (recent[0].is_done or now - recent[0].due > PATIENCE_IN_ORDER_S):
            recent.popleft()
        for _ in range(self.orders["window"] - len(recent)):
            if not (statement := self.coming) or self.backlog >= MOST_WAITING:
                return WATCH_S
            statement.due = now
            session = self._release(statement)
            # One that is stuck has been waited for already.
            if not (session.current and now - session.sent > PATIENCE_IN_ORDER_S):
                recent.append(statement)
        return 0 if len(recent) < self.orders["window"] or recent[0].is_done else PATIENCE_IN_ORDER_S

    def _release(self, statement: Statement) -> Session:
        session = self.sessions.get(statement.session)
        if not session:
            role, roles = statement.role, self.orders["roles"]
            session = Session(statement.session, login_as(role if role in roles else roles[0]))
            self.sessions[statement.session] = session
        session.waiting.append(statement)
        self.backlog += 1
        self.coming = next(self.script, None)
        if not (session.current or session.is_connecting or session.is_queued):
            self._go_on(session)
        return session

    def _go_on(self, session: Session) -> None:
        if not session.waiting:
            return
        statement = session.waiting[0]
        if not (session.connection or statement.is_end):
            self._connect(session)
            return
        if statement.links and self._is_held(session, statement.links):
            return
        session.waiting.popleft()
        self.backlog -= 1
        if statement.is_end:
            statement.is_done = True
            del self.sessions[session.number]
            self._disconnect(session)
            self._wake_others(session)
            return
        if statement.links:
            self._fill_in(statement, statement.links)
        session.current, session.error, session.sent = statement, None, self.now()
        if self.orders["speed"]:
            lag = session.sent - statement.due - session.setting_up
            self.recent_lag = max(self.recent_lag, lag)
            # As pgbench does at a fixed rate, a transaction's latency counts from when it should have begun.
            if not session.spent and lag > ROUNDING_S:
                session.spent = lag - ROUNDING_S
        self._send(session, statement)

    def _is_held(self, session: Session, links: Links) -> bool:
        """It gives up in the end, since behind a pooler it cannot be seen whether the other waits for its locks."""
        if not session.held_since or self.now() - session.held_since < PATIENCE_FOR_ANOTHER_S:
            for number, count in links["after"]:
                if (other := self.sessions.get(number)) and other.finished < count:
                    other.awaited_by += [] if session in other.awaited_by else [session]
                    session.held_since, session.awaits = session.held_since or self.now(), other
                    return True
        session.held_since = 0
        return False

    def _wake_others(self, session: Session) -> None:
        others, session.awaited_by = session.awaited_by, []
        for other in others:
            if other.held_since:
                self._go_on(other)

    def _fill_in(self, statement: Statement, links: Links) -> None:
        for place, start, end, token in sorted(links["uses"], reverse=True):
            if not (value := self.given.get(token)):
                continue
            if place < 0:
                statement.sql = statement.sql[:start] + value + statement.sql[end:]
            elif statement.parameters and (logged := statement.parameters[place]):
                statement.parameters[place] = logged[:start] + value + logged[end:]

    def _note_ids(self, links: Links, result: int) -> None:
        for name, row, token in links["gives"]:
            column = self.pq.fnumber(result, as_bytes(name)) if name else 0
            if (
                column >= 0
                and row < self.pq.ntuples(result)
                and AN_ID.fullmatch(value := self.pq.getvalue(result, row, column))
            ):
                self.given[token] = value.decode()

    def _send(self, session: Session, statement: Statement) -> None:
        if statement.parameters is None:
            is_sent = self.pq.sendQuery(session.connection, as_bytes(statement.sql))
        else:
            is_sent = self._send_with(statement.parameters, session, statement)
        if not is_sent:
            self._lose(session)

    def _send_with(self, parameters: list[str | None], session: Session, statement: Statement) -> object:
        pq, connection, name, sql = self.pq, session.connection, statement.name, statement.sql
        if (known := session.prepared.get(name)) and known[0] == sql:
            return pq.sendQueryPrepared(connection, known[1], len(parameters), values_of(parameters), None, None, 0)
        types = types_of(self.orders["types"].get(str(statement.kind)), parameters)
        if not name:
            values = values_of(parameters)
            return pq.sendQueryParams(connection, as_bytes(sql), len(values), types, values, None, None, 0)
        # The log does not show that a client closed a statement, so a name that comes again gets an alias.
        alias = as_bytes(f"{name}_{self.played}" if known else name)
        session.prepared[name], session.is_preparing = (sql, alias), True
        return pq.sendPrepare(connection, alias, as_bytes(sql), len(types or ()), types)

    def _receive(self, session: Session) -> None:
        pq, connection = self.pq, session.connection
        if not pq.consumeInput(connection):
            self._lose(session)
            return
        while self.orders["listens"] and (notification := pq.notifies(connection)):
            pq.freemem(notification)
        while (statement := session.current) and not pq.isBusy(connection):
            if not (result := pq.getResult(connection)):
                self._finish(session, statement)
                return
            status = pq.resultStatus(result)
            if status == FATAL_ERROR:
                error = error_of(pq, result)
                session.error = error[0].encode()
                if session.error != ABORTED and not statement.had_failed:
                    self.errors.setdefault(statement.kind, error)
            if statement.links and status == TUPLES_OK:
                self._note_ids(statement.links, result)
            is_checked = statement.number in CHECKED and self.orders["checks_results"]
            if is_checked and status in (COMMAND_OK, TUPLES_OK) and not session.is_preparing:
                self._hold(statement, result)
            else:
                pq.clear(result)
            if status == COPY_IN:
                pq.putCopyEnd(connection, b"its rows are not in the log")
            elif status == COPY_OUT and not drain(pq, connection, at_once=True):
                return

    def _finish(self, session: Session, statement: Statement) -> None:
        kind, error, now = statement.kind, session.error, self.now()
        if session.is_preparing:
            session.is_preparing = False
            if not error:
                self._send(session, statement)
                return
            session.prepared.pop(statement.name, None)
        if kind in self.orders["deallocating"] and not error:
            word = statement.sql.rstrip("; \n").split()[-1].strip('"')
            session.prepared.clear() if word.lower() == "all" else session.prepared.pop(word, None)
        session.current, statement.is_done, session.setting_up = None, True, 0
        session.finished += 1
        if session.awaited_by:
            self._wake_others(session)
        if kind is None:  # It only ends a transaction as the log did.
            self._go_on(session)
            return
        self.played += 1
        session.spent += now - session.sent
        outcome: int | str = int((now - session.sent) * 1e6)
        if statement.had_failed:
            self.succeeded += not error
        elif error:
            outcome, session.has_failed = "failed", True
            if error == ABORTED:
                self.after_failure += 1
            else:
                self.failed[error.decode()] += 1
        ended = "%d %d\n" % divmod(int((self.epoch + now) * 1e6), 1_000_000)  # noqa: UP031
        self.statements.write(f"0 0 {outcome} {kind} {ended}")
        if not session.connection or not self.pq.transactionStatus(session.connection):
            outcome = "failed" if session.has_failed else int(session.spent * 1e6)
            self.transactions.write(f"{session.number} 0 {outcome} 0 {ended}")
            session.spent, session.has_failed = 0, False
        self._go_on(session)

    def _connect(self, session: Session) -> None:
        """A session that runs late may outlast the start of others, so that there are more than the log had."""
        session.is_queued = len(self.by_socket) >= self.orders["most_connections"]
        if session.is_queued:
            self.unconnected.append(session)
            return
        session.connection = self.pq.connectStart(session.login)
        session.is_connecting, session.sent = True, self.now()
        self.pq.setNoticeProcessor(session.connection, SILENCE, None)
        self._wait_for(session, select.EPOLLOUT)

    def _wait_for(self, session: Session, events: int) -> None:
        """libpq may take another socket while it connects."""
        self.by_socket.pop(session.socket, None)
        session.socket = self.pq.socket(session.connection)
        if session.socket < 0:
            self._give_up(session.connection)
        self.by_socket[session.socket] = session
        try:
            self.poller.register(session.socket, events)
        except FileExistsError:
            self.poller.modify(session.socket, events)

    def _connect_further(self, session: Session) -> None:
        state = self.pq.connectPoll(session.connection)
        if state not in (READING, WRITING, CONNECTED):
            self._give_up(session.connection)
        self._wait_for(session, select.EPOLLOUT if state == WRITING else select.EPOLLIN)
        if state == CONNECTED:
            session.is_connecting, session.setting_up = False, self.now() - session.sent
            self._go_on(session)

    def _give_up(self, connection: int | None) -> None:
        sys.exit(f"replay: cannot connect: {self.pq.errorMessage(connection).decode(errors='replace')}")

    def _disconnect(self, session: Session) -> None:
        if session.connection:
            del self.by_socket[session.socket]
            self.pq.finish(session.connection)
            session.connection, session.socket, session.prepared = None, -1, {}
            if self.unconnected:
                self._connect(self.unconnected.popleft())

    def _lose(self, session: Session) -> None:
        """Its next statement connects again."""
        self._disconnect(session)
        if session.current:
            session.error = session.error or LOST
            self._finish(session, session.current)

    def _watch(self, now: float, seconds: float, cpu_s: float) -> None:
        sessions = self.sessions.values()
        if self.orders["speed"]:
            oldest = [each.waiting[0].due for each in sessions if each.waiting and not each.waiting[0].is_end]
            lag = max(self.recent_lag, now - min([*oldest, self.coming.due if self.coming else now]))
            self.worst_lag, self.recent_lag = max(self.worst_lag, lag), 0
            if lag > BEHIND_S:
                self.behind_s, self.behind_cpu_s = self.behind_s + seconds, self.behind_cpu_s + cpu_s
        held = [each for each in sessions if each.held_since and now - each.held_since > PATIENCE_IN_ORDER_S]
        if any(self.pq.transactionStatus(each.connection) for each in held):
            self.locks.break_circles(held, self.by_socket.values())
        for each in held:
            if each.held_since:
                self._go_on(each)
        patience_s = self.orders["lock_patience_s"]
        slow = [
            each for each in sessions if each.current and now - each.sent > patience_s + (each.current.logged_s or 0)
        ]
        if slow and int(now) != int(now - seconds):
            self.cancelled += self.locks.cancel_waits(slow)


def main(orders: Orders) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with open(orders["script"], "rb") as script, open("transactions.1", "w") as ended, open("statements", "w") as each:
        outcome = Player(orders, script, ended, each).play()
    with open("outcome.json", "w") as file:
        json.dump(outcome, file)
