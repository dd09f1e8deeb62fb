"""Turns a statement log into the script that the player follows, once for each host. Its memory does not grow with it.

A line is the microsecond at which a statement began, its session's number, its place in the log, and as JSON its kind,
text, parameters, prepared name, whether it failed, and its seconds if they were logged. A session's first line adds
its role, and its last has an empty list. Every entry of the log becomes such a line, or is counted under a reason.
"""

from __future__ import annotations

import itertools
import json
import random
import re
import zlib
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO, TypedDict

from ...formats import log_files, server_log, statements
from ...formats.bundle import MOST_UNLIKE_THE_LOG
from ...formats.errors import Refused
from ...formats.files import fingerprint, write_json
from ...formats.server_log import STATEMENT, UNREAD, Entry
from ...formats.spec import InputSpec
from ...host import inputs
from ...host.background import Tell
from ...host.job import CHORE_DEADLINE_S, exclusive
from ...host.lab import Lab
from ...system import commands
from . import captured, parameters, unplayable

VERSION = 5
EXAMPLES_KEPT, LONGEST_EXAMPLE, MOST_SETTINGS = 4, 100_000, 20
SETTING = re.compile(r"\s*set\s+(?!local\b|transaction\b|constraints\b)(?:session\s+)?(\w+)[^;]*;?\s*", re.IGNORECASE)
MOST_KINDS, MOST_SESSIONS, SAMPLED_ENTRIES = 2000, 20_000, 50_000
LEAST_SHARE_OF_ONE_DATABASE = 0.9
USUAL_S, MOST_ONLY_BEGUN = 0.001, 10
CONNECTION = re.compile(r"connection authorized: user=(?P<role>.*?) database=(?P<database>\S+)")
OTHERS = "other statements"
# Takes the place of a statement that was stopped, since the rest of its transaction failed with it.
ABORT = "SELECT 1 / 0"
NO_PARAMETERS = "statements whose parameters are not in the log"
# Leaving these out loses none of the work.
ELSEWHERE, FETCHES = "statements of other databases", "further fetches from a portal, whose rows come all at once"


class Summary(TypedDict):
    """`kinds` has the text and the weight of each, by its number. That is its logged time, or else its count.

    `lost_share` is the part of the log's statements, or of their time if that is more, that cannot be played as it was.
    """

    kinds: list[tuple[str, float]]
    skipped: dict[str, int]
    unread: int
    cut: int
    lost_share: float
    most_sessions: int
    prepares: bool  # By name.
    roles: list[str]  # The busiest first.


def folder_of(lab: Lab, log: inputs.Input, spec: InputSpec) -> Path:
    return lab.kept / "scripts" / fingerprint([VERSION, log["fingerprint"], spec.get("database"), spec.get("likely")])


def make(lab: Lab, experiment: str, log: inputs.Input, spec: InputSpec, tell: Tell) -> None:
    with exclusive(lab, experiment) as job:
        job.set_deadline(CHORE_DEADLINE_S, "reading the log")
        if (home := folder_of(lab, log, spec)).exists():
            return
        draft = job.scratch_folder(home.with_name(f".{home.name}"))
        try:
            summary = write_script(Path(log["path"]), spec, draft / "script", tell)
        except (Refused, EOFError, zlib.error) as error:
            raise Refused(f"workload.log: {error}") from None
        write_json(draft / "summary.json", summary)
        commands.run(["sync", "--file-system", draft])
        draft.replace(home)


def write_script(log: Path, spec: InputSpec, script: Path, tell: Tell) -> Summary:
    database, unsorted = _database_to_play(log, spec), script.with_name("unsorted")
    with unsorted.open("w") as target:
        writer = _Writer(target, database)
        for entry in _entries(log, tell):
            writer.take(entry)
        writer.end_all()
    cut, lost = writer.lengths.statements_cut(), sum(writer.skipped.values()) - writer.needless()
    if (spoilt := cut + writer.skipped[NO_PARAMETERS]) > MOST_UNLIKE_THE_LOG * (writer.written + lost):
        raise Refused(
            f"the parameters of {spoilt:,} statements are cut short or missing. Log again with "
            "log_parameter_max_length = -1, and a log_error_verbosity other than terse"
        )
    if not writer.kinds:
        raise Refused(
            f"it has no statement that can be played, only {next(iter(writer.skipped))}"
            if lost
            else f"it has no statement of the database {database}"
            if writer.skipped
            else server_log.NO_STATEMENTS
        )
    if writer.only_begun > max(MOST_ONLY_BEGUN, writer.begun / 2):
        raise Refused("its sessions cannot be told apart by log_line_prefix; use `%m [%p] `, csvlog or jsonlog")
    tell("Sorting the statements by when they began", None)
    sort(unsorted, script, column=1)
    unsorted.unlink()
    write_json(script.with_name("examples.json"), [writer.examples[kind] for kind in writer.kinds.values()])
    counted = [(text, writer.weights[number]) for text, number in writer.kinds.items()]
    roles = [name for name, _ in writer.roles.most_common()]
    by_count = (lost + cut + writer.unread) / (writer.written + lost + writer.unread)
    return Summary(
        kinds=counted,
        prepares=writer.prepares,
        skipped=dict(writer.skipped),
        unread=writer.unread,
        cut=cut,
        lost_share=max(by_count, writer.lost_s / (writer.lost_s + sum(writer.weights.values()) or 1)),
        most_sessions=_most_sessions(script),
        roles=roles,
    )


def sort(source: Path, target: Path, column: int) -> None:
    options = ["--stable", "-n", f"-k{column},{column}", "--buffer-size=32M", "-T", target.parent]
    commands.run(["sort", *options, "-o", target, source])


def _entries(log: Path, tell: Tell) -> Iterator[Entry]:
    entries = log_files.entries(inputs.files_of(log), lambda share: tell("Reading the statement log", share))
    return captured.after(mark, entries) if (mark := captured.mark_in(inputs.files_of(log))) else entries


def _database_to_play(log: Path, spec: InputSpec) -> str | None:
    if spec.get("database"):
        return spec["database"]
    sample = itertools.islice(_entries(log, lambda *_: None), SAMPLED_ENTRIES)
    counts: Counter[str] = Counter()
    connected: dict[str, str] = {}
    for entry in sample:
        if named := CONNECTION.match(entry.message):
            connected[entry.session] = named["database"]
        elif (name := entry.database or connected.get(entry.session)) and STATEMENT.match(entry.message):
            counts[name] += 1
    if not counts or spec.get("likely") in counts:
        return spec.get("likely") if counts else None
    ((busiest, count),) = counts.most_common(1)
    if count < LEAST_SHARE_OF_ONE_DATABASE * sum(counts.values()):
        raise Refused(f"it has statements of {', '.join(sorted(counts)[:10])}; name one as workload.log_database")
    return busiest


def _most_sessions(script: Path) -> int:
    open_now: set[bytes] = set()
    most = 0
    with script.open("rb") as lines:
        for line in lines:
            _, session, _, rest = line.split(b" ", 3)
            if rest == b"[]\n":
                open_now.discard(session)
            elif session not in open_now:
                open_now.add(session)
                most = max(most, len(open_now))
    return most


@dataclass
class _Statement:
    began: float
    sql: str
    parameters: list[str | None] | None = None
    name: str | None = None
    has_failed: bool = False
    seconds: float | None = None
    was_stopped: bool = False
    place: int = field(default_factory=itertools.count().__next__)


@dataclass
class _Session:
    """Its last statement is `held` until the log has said how it ended."""

    number: int
    database: str | None = None
    role: str | None = None
    held: _Statement | None = None
    latest: float | None = None
    place: int = 0
    settings: dict[str, str] = field(default_factory=dict)


def _why_not(statement: _Statement) -> str | None:
    if statement.was_stopped:
        return "statements that were cancelled in the log, and so never did their work"
    if statement.parameters == [] and parameters.are_missing(statement.sql):
        return NO_PARAMETERS
    return unplayable.reason(statement.sql)


class _Writer:
    prepares = False

    def __init__(self, target: TextIO, database: str | None) -> None:
        self.kinds: dict[str, int] = {}
        self.weights: defaultdict[int, float] = defaultdict(float)
        self.skipped: Counter[str] = Counter()
        self.roles: Counter[str] = Counter()
        self.examples: defaultdict[int, list[object]] = defaultdict(list)
        self._seen, self._chance = Counter[int](), random.Random(0)
        self.lengths = parameters.Lengths()
        self.written = self.unread = 0
        self.lost_s = 0.0
        # If many sessions end with their BEGIN, something else was taken for the session.
        self.begun = self.only_begun = 0
        self._target, self._database = target, database
        self._sessions: OrderedDict[str, _Session] = OrderedDict()
        self._numbers = itertools.count()
        self._first_spellings: dict[str, str] = {}

    def take(self, entry: Entry) -> None:
        message = entry.message
        if entry is UNREAD:
            self.unread += 1
        elif named := CONNECTION.match(message):
            self._end(entry.session, None)
            session = self._session(entry)
            session.database, session.role = named["database"], named["role"]
        elif message.startswith("disconnection: ") and entry.severity == "LOG":
            self._end(entry.session, entry.time)
        elif entry.severity in ("ERROR", "FATAL") and entry.statement:
            self._take_error(self._session(entry), entry)
        elif entry.severity == "LOG" and (found := STATEMENT.match(message)):
            seconds = float(found[1]) / 1000 if found[1] else None
            statement = _Statement(entry.time - (seconds or 0), message[found.end() :], seconds=seconds)
            if found[2]:
                self.skipped[FETCHES] += 1
                return
            if found[3] is not None:
                name = found[3].partition("/")[0]
                statement.parameters = server_log.parameters(entry.detail)
                statement.name = None if name == "<unnamed>" else name
            self._hold(self._session(entry), statement)
        elif message.startswith("fastpath function call"):
            self.skipped["fast-path calls, whose arguments are not logged"] += 1

    def _take_error(self, session: _Session, entry: Entry) -> None:
        """With log_min_duration_statement, or after a syntax error, this is all that is logged of the statement."""
        held = session.held
        if not (held and held.sql == entry.statement and held.seconds is None and not held.has_failed):
            self._hold(session, held := _Statement(entry.time, entry.statement))
        held.has_failed, held.was_stopped = (
            True,
            entry.severity == "FATAL" or entry.message.startswith("canceling statement"),
        )

    def needless(self) -> int:
        return self.skipped[ELSEWHERE] + self.skipped[FETCHES]

    def _session(self, entry: Entry) -> _Session:
        if session := self._sessions.get(entry.session):
            self._sessions.move_to_end(entry.session)
            return session
        if len(self._sessions) >= MOST_SESSIONS:
            self._end(next(iter(self._sessions)), None)
        session = self._sessions[entry.session] = _Session(next(self._numbers), entry.database, entry.role)
        return session

    def _hold(self, session: _Session, statement: _Statement | None) -> None:
        held, session.held = session.held, statement
        if not held:
            return
        if self._database and session.database not in (None, self._database):
            self.skipped[ELSEWHERE] += 1
            return
        if reason := _why_not(held):
            self.skipped[reason] += 1
            self.lost_s += held.seconds or 0
            if held.has_failed:
                self._write(session, held.began, held.place, [None, ABORT, None, None, True, None])
            return
        kind = self._kind_of(held.sql)
        self.written += 1
        self.prepares |= held.name is not None
        self.lengths.note(held.parameters or [])
        if held.sql[:5].upper() == "BEGIN" and len(held.sql) < len("BEGIN; COMMIT"):
            self.begun, self.only_begun = self.begun + 1, self.only_begun + (statement is None)
        self.weights[kind] += USUAL_S if held.seconds is None else held.seconds
        if not held.has_failed and len(held.sql) < LONGEST_EXAMPLE:
            self._sample(kind, session, held)
        if session.role:
            self.roles[session.role] += 1
        self._write(
            session, held.began, held.place, [kind, held.sql, held.parameters, held.name, held.has_failed, held.seconds]
        )

    def _sample(self, kind: int, session: _Session, statement: _Statement) -> None:
        """Each execution has the same chance to be among its kind's examples."""
        self._seen[kind] += 1
        own, seen = self.examples[kind], self._seen[kind]
        if (place := seen - 1 if seen <= EXAMPLES_KEPT else int(self._chance.random() * seen)) < EXAMPLES_KEPT:
            own[place : place + 1] = [(statement.sql, statement.parameters, session.role, [*session.settings.values()])]
        if (setting := SETTING.fullmatch(statement.sql)) and len(session.settings) < MOST_SETTINGS:
            session.settings[setting[1].lower()] = statement.sql

    def _kind_of(self, sql: str) -> int:
        text = statements.text_of(sql)
        if text not in self.kinds:
            is_full = len(self.kinds) >= MOST_KINDS
            text = OTHERS if is_full else self._first_spellings.setdefault(statements.identity(text), text)
        return self.kinds.setdefault(text, len(self.kinds))

    def _write(self, session: _Session, moment: float, place: int, fields: list[object]) -> None:
        """Times are rounded in the log, which must not change the order within a session."""
        fields = [*fields, session.role] if session.latest is None else fields
        session.latest = max(moment, session.latest or moment)
        self._target.write(f"{session.latest * 1e6:.0f} {session.number} {place} {json.dumps(fields)}\n")
        session.place = place

    def _end(self, name: str, moment: float | None) -> None:
        if session := self._sessions.pop(name, None):
            self._hold(session, None)
            if session.latest is not None:
                self._write(session, moment or session.latest, session.place, [])

    def end_all(self) -> None:
        for name in list(self._sessions):
            self._end(name, None)
