"""One capture, from what it says beforehand to the matrix."""

import contextlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from pgdyno import paths
from pgdyno.capturing import log_settings, sampling
from pgdyno.capturing.log_reader import LogReader, reader_for
from pgdyno.capturing.request import Captured, CapturePlan, Request
from pgdyno.capturing.server import NAME, Server
from pgdyno.capturing.snapshot import Snapshot
from pgdyno.capturing.writing import matrix_for
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.model import words
from pgdyno.observing.connection import Declined, Lost
from pgdyno_agent.databases import dumping
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.server_log import LONGEST_ENTRY
from pgdyno_agent.host.lab import Lab as HostLab

POLL_S = 0.25
OPENS_A_STATEMENT = re.compile(rb"^\S.{0,500}?duration: [\d.]+ ms  ", re.MULTILINE)


@contextlib.contextmanager
def _reaching(dsn: str) -> Iterator[Server]:
    with contextlib.closing(Server(dsn)) as server:
        try:
            yield server
        except (Lost, Declined) as error:
            raise PgdynoError(f"cannot capture the server: {error}") from None


def plan(request: Request) -> CapturePlan:
    """It changes nothing."""
    with _reaching(request.dsn) as server:
        size = words.size(server.value("SELECT pg_database_size(current_database())"))
        said = [f"pg_dump will read all {size} of {server.address}. Until it ends, DDL waits and VACUUM is held back."]
        if request.sample:
            sampling.read(server)
            said.append(
                f"pg_stat_statements will be read twice, {words.duration(request.period)} apart. Nothing is changed."
            )
            return CapturePlan(server=server.address, changes={}, summary=said)
        changes = log_settings.needed(server)
        if changes and not log_settings.may_change(server):
            raise PgdynoError(
                "this role may not change the server's settings. Set these where the service keeps them, such as a "
                f"parameter group, and capture again: {', '.join(f'{k} = {v!r}' for k, (_, v) in changes.items())}. "
                "Take them back afterwards. Or give --sample, which needs no log"
            )
        said += [f"{name} will be {new!r} in place of {old!r}." for name, (old, new) in changes.items()]
        said.append(
            f"For {words.duration(request.period)}, or until that makes {words.size(request.max_size)}, "
            "the server logs "
            "every statement of all its databases, with their values. That takes disk, and slows "
            "a server whose statements are many and short."
        )
        if changes:
            said.append("The settings are then put back. What the server has logged stays in its own files.")
        return CapturePlan(server=server.address, changes=changes, summary=said)


def put_back_leftovers(request: Request) -> bool:
    """Those of a capture that was killed."""
    with _reaching(request.dsn) as server:
        if not (log_settings.may_change(server) and log_settings.is_left_on(server)):
            return False
        with contextlib.closing(log_settings.hold(request.dsn)):
            return log_settings.put_back(server)


def require_empty(output: Path) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise BadInput(f"{output} is in the way; name a new or an empty directory", "output")


class Capture:
    def __init__(
        self, request: Request, output: Path, tell: Callable[[str], None], should_stop: Callable[[], bool]
    ) -> None:
        self._request, self._output, self._tell, self._should_stop = request, output, tell, should_stop
        self._name, self._notes = f"{NAME} {secrets.token_hex(4)}", list[str]()

    def run(self) -> Captured:
        """What it writes is its owner's alone, and is there whole or not at all."""
        require_empty(self._output)
        was_there = self._output.exists()
        (self._output / "log").mkdir(mode=0o700, parents=True)
        self._output.chmod(0o700)
        try:
            with _reaching(self._request.dsn) as server, ThreadPoolExecutor(1) as self._pool:
                try:
                    done = self._sample(server) if self._request.sample else self._log(server)
                except BaseException:
                    with contextlib.suppress(Lost, Declined):
                        server.rows(
                            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s",
                            self._name,
                        )
                    raise
                Path(done["matrix"]).write_text(matrix_for(server, self._request, self._output), encoding="utf-8")
        except BaseException:
            shutil.rmtree(self._output)
            if was_there:
                self._output.mkdir(mode=0o700)
            raise
        for path in self._output.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
        return done

    def _done(self, seconds: float, log_bytes: int, covered_pct: float | None = None) -> Captured:
        matrix = str(self._output / "matrix.yml")
        return Captured(matrix=matrix, seconds=seconds, log_bytes=log_bytes, covered_pct=covered_pct, notes=self._notes)

    def _dump(self, snapshot: str) -> Future[None]:
        programs = dumping.programs_in([paths.cache(), HostLab.from_options({}).cache])
        return self._pool.submit(dumping.take, self._request.dsn, self._output, programs, snapshot, self._name)

    def _wait(self, is_over: Callable[[], bool], dump: Future[None] | None = None) -> None:
        while not is_over():
            if self._should_stop():
                raise PgdynoError("the capture was stopped, and nothing of it is kept")
            if dump and dump.done():
                _finish(dump)
            time.sleep(POLL_S)

    def _wait_for(self, dump: Future[None]) -> None:
        if not dump.done():
            self._tell("Waiting for the dump.")
        self._wait(dump.done)
        _finish(dump)

    def _log(self, server: Server) -> Captured:
        dsn, may_change = self._request.dsn, log_settings.may_change(server)
        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.closing(log_settings.hold(dsn)))
            holder = stack.enter_context(contextlib.closing(Server(dsn, self._name)))
            reader, logs_at_start = (
                reader_for(server),
                server.value("SELECT reset_val <> 'none' FROM pg_settings WHERE name = 'log_statement'"),
            )
            file = stack.enter_context((self._output / "log" / "postgresql.log").open("wb"))
            try:
                log_settings.turn_on(server, log_settings.needed(server))
                snapshot = Snapshot(holder, logs_at_start)
                dump, began = self._dump(snapshot.name), time.monotonic()
                self._tell(f"Logging for {words.duration(self._request.period)}, and dumping meanwhile.")

                def is_over() -> bool:
                    if reader:
                        reader.copy_to(file, self._request.max_size)
                    return self._is_full(reader) or time.monotonic() - began >= self._request.period

                self._wait(is_over, dump)
                seconds = time.monotonic() - began
                snapshot.end_the_log(server)
            finally:
                if may_change and log_settings.put_back(server):
                    self._tell("The server's settings are as they were.")
            if reader:
                time.sleep(POLL_S)  # The collector writes a little later.
                reader.copy_to(file, self._request.max_size)
            self._wait_for(dump)
        self._notes += snapshot.doubts
        if overridden := server.value(log_settings.OVERRIDES):
            self._notes.append(
                f"The log lacks the statements of {overridden}, which has its own log_min_duration_statement."
            )
        if self._is_full(reader):
            _drop_last_entry(Path(file.name))
            self._notes.append(f"The log reached its limit after {words.duration(seconds)}.")
        if not reader:
            os.unlink(file.name)
            self._notes.append(
                "The server does not let this role read its log. Download the part up to now into "
                f"{self._output / 'log'}, "
                "in any form that the service gives. It may begin earlier: the replay finds the capture's marks in it."
            )
        return self._done(seconds, reader.size if reader else 0)

    def _is_full(self, reader: LogReader | None) -> bool:
        return bool(reader and reader.size >= self._request.max_size)

    def _sample(self, server: Server) -> Captured:
        before, began = sampling.read(server), time.monotonic()
        self._tell(f"Watching pg_stat_statements for {words.duration(self._request.period)}.")
        self._wait(lambda: time.monotonic() - began >= self._request.period)
        after, seconds = sampling.read(server), time.monotonic() - began
        if not (totals := sampling.risen(before, after)):
            totals = sampling.risen({}, after)
            self._notes.append(
                "The server ran nothing meanwhile, so the sample is of all that it has counted, at a made-up pace."
            )
        if not totals:
            raise PgdynoError("pg_stat_statements has no statement of this database that this role may see")
        with contextlib.closing(Server(self._request.dsn, self._name)) as holder:
            holder.rows("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = '1s'")
            dump, log = self._dump(holder.value("SELECT pg_export_snapshot()")), self._output / "log" / "sample.json"
            self._tell("Drawing values, and dumping meanwhile.")
            covered_pct, notes = sampling.write(holder, totals, seconds, log)
            self._wait_for(dump)
        self._notes += notes
        return self._done(seconds, log.stat().st_size, covered_pct)


def _finish(dump: Future[None]) -> None:
    try:
        dump.result()
    except Refused as error:
        raise PgdynoError(str(error).removeprefix("database.from: ")) from None


def _drop_last_entry(log: Path) -> None:
    """It may be cut short, and half of a statement is another statement."""
    with log.open("r+b") as file:
        start, tail = file.seek(max(0, log.stat().st_size - LONGEST_ENTRY)), file.read()
        openings = [each.start() for each in OPENS_A_STATEMENT.finditer(tail)]
        file.truncate(start + (openings[-1] if openings else 0))
