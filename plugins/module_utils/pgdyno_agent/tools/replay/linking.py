"""Links a script's statements by the rows that they name, so that ids may fall differently and sessions keep step.

A log does not hold the ids that the server gave out. So each row that an INSERT makes gets a *token*, and an id that is
neither in the copy nor seen before is taken for one of the tokens that could have been known by then. The player fills
in what its own server gave for that token. A statement also waits for the transaction that made, locked or last
changed a row that it names. All this goes by the order of the log's lines, in which a cause comes before its effect.
"""

from __future__ import annotations

import itertools
import json
import re
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ...formats import slots, sql
from ...formats.slots import Shape
from .captured import CLOSES, OPENS
from .keys import Key, Keys
from .player import ROUNDING_S
from .script import sort
from .sessions import Links

MOST_ROWS, MOST_TOKENS, MOST_REFERRERS = 500_000, 1000, 8
LINES_HELD = 2000
T = TypeVar("T")
Line = tuple[int, int, list[Any]]  # A moment, a session and its fields.
OWN_WITHIN = 100  # How far a number may be from the one expected of a session's own token.
CALLS = re.compile(r'\s*(?:select(?: \* from)?|call)\s+(?:"?\w+"?\.)?"?(\w+)"?\s*\(', re.IGNORECASE)
LOCKS = re.compile(r"\bfor (?:no key )?update\b|^\s*lock\b|\bpg_advisory_xact_lock\b", re.IGNORECASE)
ELEMENT = re.compile(r'[^{},"\s]+')


class End(NamedTuple):
    """A transaction's: its session, how many statements that has run by then, and when the last began."""

    session: int
    statements: int
    moment: int


@dataclass(eq=False)
class Transaction:
    """`opening` is its first statement's moment, and what that waits for."""

    session: int
    opening: tuple[int, list[tuple[int, int]]] | None = None
    end: End | None = None
    is_rolled_back: bool = False


@dataclass(eq=False)
class Token:
    number: int
    rank: int  # Among those of its key.
    made_by: Transaction
    kind: int


@dataclass
class Row:
    token: Token | None = None
    made_by: Transaction | None = None
    changed_by: Transaction | None = None
    referrers: tuple[Transaction, ...] = ()


@dataclass
class Session:
    transaction: Transaction
    count: int = 0
    moment: int = 0
    is_open: bool = False
    called: Token | None = None  # What a function of the application's has just returned.


class Mention(NamedTuple):
    """`parameter` is -1 for a place in the statement's text."""

    key: Key
    value: str
    parameter: int
    start: int
    is_inserted: bool


def _mentions(keys: Keys, shape: Shape, values: list[slots.Value], parameters: list[str | None]) -> Iterator[Mention]:
    for slot in shape.slots:
        if slot.operator in ("=", "in", "insert") and (key := keys.of(shape, slot)):
            text, start, number = values[slot.value]
            if number is not None:
                text, start = (parameters[number] if number < len(parameters) else None) or "", 0
            found = [(each[0], each.start()) for each in ELEMENT.finditer(text)] if text[:1] == "{" else [(text, 0)]
            for value, at in found:
                is_own = key.table == shape.target and (slot.column == key.column.name or slot.column.isdecimal())
                is_inserted = is_own and slot.row is not None
                yield Mention(key, value, -1 if number is None else number, start + at, is_inserted)


class _Linker:
    def __init__(self, keys: Keys) -> None:
        self._keys, self._numbers = keys, itertools.count()
        self._sessions: dict[int, Session] = {}
        self._rows: OrderedDict[tuple[Key | None, str], Row] = OrderedDict()
        self._unclaimed: defaultdict[Key, deque[Token]] = defaultdict(lambda: deque(maxlen=MOST_TOKENS))
        self._ranks: defaultdict[Key, Iterator[int]] = defaultdict(lambda: itertools.count(1))
        self._offsets: dict[Key, int] = {}
        self.claimed: dict[int, int] = {}  # The kind of statement that gives each token.

    def take(self, moment: int, number: int, fields: list[Any]) -> tuple[int, Links]:
        """Its moment is put after that of all that it waits for."""
        session = self._sessions.setdefault(number, Session(Transaction(number)))
        links, waits = Links(after=[], uses=[], gives=[]), list[Transaction]()
        if not fields:
            del self._sessions[number]
            return max(moment, session.moment), links
        kind, query, parameters, _, has_failed = fields[:5]
        session.is_open |= bool(OPENS.match(query))
        if kind is not None:
            shape, values = slots.read(query)
            mentions, locks = list(_mentions(self._keys, shape, values, parameters or [])), bool(LOCKS.search(query))
            for mention in mentions:
                waits += self._note(session, shape, mention, links, has_failed, locks)
            if not mentions and (locks or shape.verb in ("update", "delete")):
                # Whatever it locks, the same statement locks again.
                row = self._remember((None, str(hash((query, *(parameters or []))))), Row())
                waits += filter(None, [row.changed_by])
                row.changed_by = session.transaction
            if not has_failed:
                self._give(session, kind, shape, query, values, links)
        ends = {each.end for each in waits if each.end and each.session != number}
        session.count += 1
        session.moment = max(moment, session.moment, *(end.moment + 1 for end in ends))
        began, before_all = session.transaction.opening = session.transaction.opening or (
            session.moment,
            links["after"],
        )
        for end in ends:
            links["after"].append(awaited := (end.session, end.statements))
            # What may have ended before the transaction began is awaited while that holds no locks.
            if end.moment < began + ROUNDING_S * 1e6 and awaited not in before_all:
                before_all.append(awaited)
        closing = CLOSES.match(query)
        if closing or not session.is_open:
            session.transaction.end = End(number, session.count, session.moment)
            session.transaction.is_rolled_back |= bool(closing and closing[3])
            session.transaction, session.is_open = Transaction(number), False
        return session.moment, links

    def _remember(self, name: tuple[Key | None, str], new: Row) -> Row:
        row = self._rows.setdefault(name, new)
        self._rows.move_to_end(name)
        if len(self._rows) > MOST_ROWS:
            self._rows.popitem(last=False)
        return row

    def _note(
        self, session: Session, shape: Shape, mention: Mention, links: Links, has_failed: bool, locks: bool
    ) -> list[Transaction]:
        """Returns the transactions that it has to come after."""
        key, own = mention.key, session.transaction
        name = key, mention.value.replace("-", "").lower() if key.column.generated else mention.value
        if not (row := self._rows.get(name)):
            token = (
                self._claim(session, key, mention.value)
                if key.is_new(mention.value) and not mention.is_inserted
                else None
            )
            if not (token or shape.verb or locks):
                return []
            row = Row(token, token.made_by if token else None)
        self._remember(name, row)
        if row.token:
            links["uses"].append(
                (mention.parameter, mention.start, mention.start + len(mention.value), row.token.number)
            )
        waits = [row.made_by]
        if locks or (shape.verb and key.table == shape.target):
            waits += [row.changed_by, *(row.referrers if shape.verb == "delete" else ())]
            if not has_failed:
                row.changed_by, row.made_by = own, own if mention.is_inserted or shape.verb == "delete" else row.made_by
        elif shape.verb:
            row.referrers = (*(each for each in row.referrers if each.session != own.session), own)[-MOST_REFERRERS:]
        return [each for each in waits if each]

    def _claim(self, session: Session, key: Key, value: str) -> Token | None:
        """A session's own new row is likelier than another's. Among numbers, the order of the inserts says more."""
        unclaimed, number = self._unclaimed[key], session.transaction.session
        sound = [each for each in unclaimed if not each.made_by.is_rolled_back]
        own, others = (
            [each for each in sound if each.made_by.session == number],
            [each for each in sound if each.made_by.end],
        )
        if key.column.generated == "number":
            offset = self._offsets.get(key, key.highest)

            def distance(token: Token) -> int:
                return abs(token.rank + offset - int(value))

            latest = [
                each
                for each in own
                if each.made_by is own[-1].made_by and (key not in self._offsets or distance(each) < OWN_WITHIN)
            ]
            is_open = bool(latest and not latest[0].made_by.end)
            token = min(
                latest if is_open else [*latest, *others],
                key=lambda each: distance(each) - 2 * (each in latest),
                default=None,
            )
            if token:
                self._offsets[key] = int(value) - token.rank
        else:
            token = next(
                iter([each for each in own if each.made_by is session.transaction] or own[-1:] or others), None
            )
        if token:
            unclaimed.remove(token)
        elif token := session.called:
            session.called = None
        if token:
            self.claimed[token.number] = token.kind
        return token

    def _give(
        self, session: Session, kind: int, shape: Shape, query: str, values: list[slots.Value], links: Links
    ) -> None:
        arrays = [values[slot.value].text for slot in shape.slots if slot.row is not None and "unnest" in query.lower()]
        count = len(sql.split(arrays[0][1:-1], ",")) if arrays and arrays[0][:1] == "{" else max(1, shape.rows)
        for key in self._keys.generated_by(shape):
            tokens = [
                Token(next(self._numbers), next(self._ranks[key]), session.transaction, kind) for _ in range(count)
            ]
            self._unclaimed[key] += tokens
            links["gives"] += [(key.column.quoted, row, token.number) for row, token in enumerate(tokens)]
        if (call := CALLS.match(query)) and call[1].lower() in self._keys.functions:
            session.called = Token(next(self._numbers), 0, session.transaction, kind)
            links["gives"].append(("", 0, session.called.number))


def _lines(file: Path) -> Iterator[Line]:
    with file.open("rb") as lines:
        for line in lines:
            moment, session, _, fields = line.split(b" ", 3)
            yield int(moment), int(session), json.loads(fields)


def _look_up_keys(keys: Keys, script: Path) -> None:
    mentioned: defaultdict[Key, set[str]] = defaultdict(set)
    for _, _, fields in _lines(script):
        for each in _mentions(keys, *slots.read(fields[1]), fields[2] or []) if fields else ():
            if each.key.column.generated:
                mentioned[each.key].update([each.value] if each.key.column.generated == "uuid" else [])
    for key, values in mentioned.items():
        keys.look_up(key, values)


def _returning(query: str, columns: set[str]) -> str:
    """An INSERT whose ids are needed later has to return them."""
    text, *others = sql.statements(query)
    _, *returned = sql.split(text, r"\breturning\b")
    named = set(re.findall(r"\w+|\*", "".join(returned).lower()))
    missing = [each for each in sorted(columns) if named.isdisjoint(["*", each.strip('"').lower()])]
    if others or not missing or not re.search(r"\binsert\b", sql.top_level(text), re.IGNORECASE):
        return query
    return "\n".join([query.rstrip("; \n\t\r"), "," if returned else "RETURNING", ", ".join(missing)])


def _with_ends_early(lines: Iterator[Line]) -> Iterator[Line]:
    """A COMMIT frees its locks before it is logged, so whoever waited for one can be logged first."""
    held: deque[Line] = deque()
    for line in lines:
        moment, session, fields = line
        place, is_end = len(held), bool(fields and CLOSES.match(fields[1]))
        while is_end and place:
            began, other, own = held[place - 1]
            if other == session or began + 1e6 * ((own and own[5]) or 0) < moment - ROUNDING_S * 1e6:
                break
            place -= 1
        held.insert(place, line)
        if len(held) > LINES_HELD:
            yield held.popleft()
    yield from held


def _delayed(items: Iterator[T]) -> Iterator[T]:
    """A later statement may still add to the links of its transaction's first."""
    held = deque(itertools.islice(items, LINES_HELD))
    for item in items:
        held.append(item)
        yield held.popleft()
    yield from held


def link(keys: Keys, script: Path, linked: Path) -> None:
    in_order, draft = linked.with_suffix(".in-order"), linked.with_suffix(".draft")
    _look_up_keys(keys, script)
    sort(script, in_order, column=3)
    linker = _Linker(keys)
    with draft.open("w") as target:
        taken = (
            (session, fields, *linker.take(moment, session, fields))
            for moment, session, fields in _with_ends_early(_lines(in_order))
        )
        for place, (session, fields, moment, links) in enumerate(_delayed(taken)):
            own = [*fields, *[None] * (7 - len(fields)), links] if any(links.values()) else fields
            target.write(f"{moment} {session} {place} {json.dumps(own)}\n")
    giving = set(linker.claimed.values())
    with in_order.open("w") as target:
        for moment, session, fields in _lines(draft):
            if fields[7:] and fields[7]["gives"]:
                if fields[0] in giving:
                    fields[1] = _returning(fields[1], {column for column, _, _ in fields[7]["gives"] if column})
                fields[7]["gives"] = [each for each in fields[7]["gives"] if each[2] in linker.claimed]
            target.write(f"{moment} {session} 0 {json.dumps(fields)}\n")
    sort(in_order, draft, column=1)
    in_order.unlink()
    draft.replace(linked)
