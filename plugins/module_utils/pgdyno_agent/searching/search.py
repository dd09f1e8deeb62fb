"""A local search over measured changes. Its score is the logarithm of the objective, plus a price for each change."""

from __future__ import annotations

import contextlib
import math
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..cluster.client import Client
from ..cluster.database import literal
from ..formats import statements
from ..formats.bundle import Found, FoundChange
from ..formats.errors import Cancelled, DeadlinePassed, LabError, ServerGone
from ..formats.spec import SearchSpec
from ..formats.statements import Example
from . import changes, tables
from .bench import Bench, OutOfTime, Probe, State, updated_columns
from .candidates import Index, Statistics, indexes_for, statistics_for
from .changes import Change

# The shares of the time by which the building of indexes, the search, and the last check of each change must end.
BUILT_BY, SEARCHED_BY, CHECKED_BY = 0.5, 0.85, 1.0
MOST_ROUNDS = 3
# A change must gain 1% of the whole, or as much as a quarter of one query of a large suite.
PRICE, ONE_QUERY_FASTER, PRICE_OF_THE_BUDGET, PRICES_FOR_HARM = 0.01, 1.25, 0.03, 4
HARMFUL, HARMLESS_MS, BEYOND_DOUBT = 1.4, 0.5, 10
CUT_AT, SLACK_MS, CUT_COUNTS_AS = 2, 10, 2
UNSEEN_WRITING = 2  # For the WAL and the vacuuming that a timed insert does not show.
NEGLIGIBLE, SHARE_OF_THE_DATA, SHARE_OF_FREE_DISK = 0.001, 0.5, 0.5
Times = dict[Probe, float]


class Search:
    def __init__(self, client: Client, examples: Sequence[Example], spec: SearchSpec, data: Path) -> None:
        self._began, self._spec, self._client = time.monotonic(), spec, client
        client.administer("ALTER SYSTEM SET autovacuum = off")
        self._unused = client.administer(f"SELECT pg_reload_conf(); {tables.UNUSED_INDEXES}")
        known = tables.read(client)
        self._bench = Bench(client, known, spec["timeout_s"], times_writes=spec["counts"] is None)
        self._budget = spec["index_budget"] or SHARE_OF_THE_DATA * sum(each.size_bytes for each in set(known.values()))
        self._room = SHARE_OF_FREE_DISK * shutil.disk_usage(data).free
        self._examples, self._built, self._untried = examples, list[Change](), 0
        self._probes: list[Probe] = []
        self._tried: Counter[str] = Counter()
        self._state: State = frozenset()
        self._usual: Times = {}
        self._times: Times = {}

    def run(self) -> Found:
        with self._until(SEARCHED_BY):
            self._measure_the_baseline()
        if self._probes:
            self._price = PRICE if self._spec["counts"] else min(PRICE, math.log(ONE_QUERY_FASTER) / len(self._probes))
            with self._until(BUILT_BY):
                self._take(frozenset(_setting(*each) for each in self._spec["start"].items()))
                self._build_each(self._indexes() if "indexes" in self._spec["kinds"] else [])
            with self._until(SEARCHED_BY):
                self._improve()
        return Found(
            changes=self._checked() if self._probes else [],
            tried=dict(self._tried),
            untried=self._untried,
            index_budget=self._budget,
            unused_indexes=self._unused,
            seconds=time.monotonic() - self._began,
        )

    @contextlib.contextmanager
    def _until(self, share: float) -> Iterator[None]:
        self._bench.deadline = self._began + share * self._spec["seconds"]
        with contextlib.suppress(OutOfTime):
            yield

    def _measure_the_baseline(self) -> None:
        bench, counts = self._bench, self._spec["counts"]
        for example in sorted(self._examples, key=lambda each: -(counts or {}).get(each.name, 0)):
            weight = example.share * counts.get(example.name, 0) if counts else 1
            if weight and (probe := bench.probe(example, weight)):
                if not self._probes:
                    self._look_names_up_as(example)
                self._usual[probe] = self._times[probe] = bench.timing(self._state, probe, bench.timeout_ms).ms
                if counts and self._usual[probe] >= bench.timeout_ms:  # It may need the rest of its transaction.
                    del self._usual[probe], self._times[probe]
                else:
                    self._probes.append(probe)

    def _look_names_up_as(self, example: Example) -> None:
        """A plan's functions and types are written for the search path of the load."""
        asking = "SELECT array_to_string(ARRAY(SELECT quote_ident(unnest(current_schemas(false)))), ', ')"
        rows = self._client.run(example._replace(sql=asking, parameters=None), 10, wants="rows").get("rows", [[""]])
        self._client.administer(f"SELECT NULL FROM set_config('search_path', {literal(rows[0][0] or '')}, false)")

    def _shares(self) -> Times:
        """What each statement is worth. In a geometric mean that is the same for all, and the slow ones go first."""
        spent = {
            probe: probe.weight * ms if self._spec["counts"] else math.log(2 + ms) for probe, ms in self._times.items()
        }
        whole = sum(spent.values())
        return {
            probe: own / whole for probe, own in spent.items() if own >= NEGLIGIBLE * whole or not self._spec["counts"]
        }

    def _indexes(self) -> list[Index]:
        """The most promising first."""
        states: dict[str, set[str]] = {}
        for probe in self._probes:
            own = {term.predicate for use in probe.uses for term in use.terms if term.predicate}
            states.setdefault(statements.text_of(probe.example.sql), own).intersection_update(own)
        promise: dict[Index, float] = {}
        for probe, share in self._shares().items():
            scanned = sum(use.table.size_bytes for use in probe.uses) or 1
            for use in probe.uses:
                for index in indexes_for(use, states[statements.text_of(probe.example.sql)]):
                    worth = share * math.sqrt(use.table.size_bytes / scanned) / (1 + len(index.columns))
                    promise[index] = promise.get(index, 0) + worth
        return sorted(promise, key=lambda index: -promise[index])

    def _statistics(self) -> list[Statistics]:
        found: dict[Statistics, None] = {}
        for probe in self._shares() if "statistics" in self._spec["kinds"] else ():
            if (ms := self._times[probe]) < self._bench.timeout_ms:
                uses = self._bench.uses_under(self._state, probe, 2 * CUT_AT * ms + SLACK_MS)
                found |= dict.fromkeys(each for use in uses for each in statistics_for(use))
        return list(found)

    def _build_each(self, candidates: Sequence[Index | Statistics]) -> None:
        self._untried += len(candidates)
        for made in candidates:
            try:
                change = changes.build(self._client, made, self._bench.check_time())
            except (Cancelled, DeadlinePassed, ServerGone):
                raise
            except LabError:  # Such as a function that is not immutable, or a type that has no order.
                self._bench.check_time()
                self._untried -= 1
                continue
            self._untried -= 1
            self._tried[change.kind] += 1
            is_kept = change.size_bytes <= self._budget and (self._try([change]) or change.size_bytes <= self._room)
            if is_kept:
                self._built.append(change)
                self._room -= change.size_bytes
            else:
                self._bench.switch(self._state)
                changes.drop(self._client, change)

    def _improve(self) -> None:
        for number in range(MOST_ROUNDS):
            before = self._state
            for move in self._moves():
                self._try(move)
            if not number:
                self._build_each(self._statistics())
            self._prune()
            if number and self._state == before:
                return

    def _moves(self) -> Iterator[list[Change]]:
        """Each is worked out from the state that the ones before it have left."""
        for name, values in self._spec["levels"].items():
            self._tried["plans"] = max(self._tried["plans"], sum(map(len, self._spec["levels"].values())))
            yield from ([_setting(name, value)] for value in values)
        for probe in self._shares():
            yield self._chosen_from_all(probe, [])
        for probe in self._shares() if self._spec["query_levels"] else ():
            for settings in self._spec["query_levels"]:
                name = probe.example.name
                now = next((each.settings for each in self._state if each.query == name), {})
                own = Change("plans", name, now | settings, name)
                yield [own]
                yield [own, *self._chosen_from_all(probe, [own])]
        yield from ([each] for each in self._built)

    def _chosen_from_all(self, probe: Probe, beside: list[Change]) -> list[Change]:
        """Some indexes help only together, which the planner shows when it may have them all."""
        offered = [each for each in self._built if each.kind == "indexes" and self._bench.touches(each, probe)]
        used = self._bench.plan(_with(self._state, [*beside, *offered]), probe).indexes
        return [each for each in offered if each.relations & used]

    def _take(self, state: State) -> None:
        self._state, self._times = state, self._times_under(state)

    def _try(self, move: list[Change]) -> bool:
        if self._state.issuperset(move):
            return False
        state, score = _with(self._state, move), self._score(self._state, self._times)
        # First, and cutting off early, the statement that the move is for.
        for probe in (probe for probe in self._probes if any(each.query == probe.example.name for each in move)):
            if self._bench.timing(state, probe, self._times[probe]).ms * ONE_QUERY_FASTER > self._times[probe]:
                return False
        times = self._times_under(state)
        if self._objective(state, times) >= self._objective(self._state, self._times):
            return False
        state, times = self._within_budget(state, times, move)
        if sum(each.size_bytes for each in state) > self._budget or self._score(state, times) >= score:
            return False
        self._state, self._times = state, times
        return True

    def _within_budget(self, state: State, times: Times, move: list[Change]) -> tuple[State, Times]:
        """Without the indexes that the move has made idle, and then those that gain least for their size."""
        for each in (each for each in state if each.kind == "indexes"):
            if not any(each.relations & self._bench.plan(state, probe).indexes for probe in self._probes):
                state -= {each}
        while sum(each.size_bytes for each in state) > self._budget:
            if not (others := [each for each in state if each.size_bytes and each not in move]):
                break
            score = self._score(state, times)
            left = {each: self._times_under(state - {each}, times) for each in others}
            least = min(others, key=lambda each: (self._score(state - {each}, left[each]) - score) / each.size_bytes)
            state, times = state - {least}, left[least]
        return state, self._times_under(state, times)

    def _prune(self) -> None:
        for each in sorted(self._state, key=lambda each: -each.size_bytes):
            times = self._times_under(state := self._state - {each})
            if self._score(state, times) <= self._score(self._state, self._times):
                self._state, self._times = state, times

    def _times_under(self, state: State, near: Times | None = None) -> Times:
        """A statement is cut off once it is clearly slower than it was."""
        found, most_ms = {}, self._bench.timeout_ms
        for probe, before in (near or self._times).items():
            limit_ms = most_ms / 4 if before >= most_ms else CUT_AT * before + SLACK_MS
            ms, is_cut = self._bench.timing(state, probe, limit_ms)
            found[probe] = min(most_ms, max(before, CUT_COUNTS_AS * ms)) if is_cut else ms
        return found

    def _objective(self, state: State, times: Times) -> float:
        """Its logarithm."""
        if not self._spec["counts"]:
            return sum(map(math.log, times.values())) / len(times)
        return math.log(sum(probe.weight * ms for probe, ms in times.items()) + sum(map(self._writing_ms, state)))

    def _writing_ms(self, change: Change) -> float:
        """An index on a column that is updated also keeps those updates from being heap-only."""
        if not isinstance(index := change.made, Index) or not (index.table.new_entries or index.table.hot_updates):
            return 0
        own_us, usual_us = self._bench.write_us(change) or (0, 0)
        is_updated = any(index.columns & updated_columns(probe, index.table) for probe in self._probes)
        unheaped = index.table.hot_updates if is_updated else 0
        return UNSEEN_WRITING * (index.table.new_entries * own_us + unheaped * (own_us + usual_us)) / 1000

    def _score(self, state: State, times: Times) -> float:
        harmed = {each.example.name for each, ms in times.items() if ms > HARMFUL * self._usual[each] + HARMLESS_MS}
        size = sum(each.size_bytes for each in state) / max(1, self._budget)
        return (
            self._objective(state, times)
            + self._price * (len(state) + PRICES_FOR_HARM * len(harmed))
            + PRICE_OF_THE_BUDGET * size
        )

    def _checked(self) -> list[FoundChange]:
        """The best of many timings is partly luck, so each change is timed anew, against the answer without it."""
        found: dict[Change, tuple[Times, Times]] = {}
        with self._until(CHECKED_BY):
            for change in sorted(
                self._state, key=lambda each: (each.kind != "plans", each.query is None, -each.size_bytes)
            ):
                lacking = self._state - {change}
                with_it, without = self._timed_anew(lacking)
                if self._score(lacking, without) <= self._score(self._state, with_it):
                    self._state, self._times = lacking, without
                else:
                    found[change] = with_it, without
        self._bench.deadline = math.inf
        for change in self._state - found.keys():
            found[change] = self._times, self._times_under(self._state - {change})
        return sorted((self._described(each, *found[each]) for each in self._state), key=lambda each: -each["gain_pct"])

    def _timed_anew(self, lacking: State) -> tuple[Times, Times]:
        bench, with_it, without = self._bench, dict(self._times), dict(self._times)
        for probe in self._probes:
            if bench.plan(lacking, probe) != bench.plan(self._state, probe):
                with_it[probe] = bench.run(self._state, probe, bench.timeout_ms).ms
                known = probe.timings.get(bench.plan(lacking, probe))
                if not known or known.ms < BEYOND_DOUBT * with_it[probe] + SLACK_MS or known.is_cut:
                    known = (
                        known if known and known.ms >= bench.timeout_ms else bench.run(lacking, probe, bench.timeout_ms)
                    )
                without[probe] = known.ms
        return with_it, without

    def _described(self, change: Change, with_it: Times, without: Times) -> FoundChange:
        moved = {probe.example.name for probe in self._probes if with_it[probe] != without[probe]}
        loss = self._objective(self._state - {change}, without) - self._objective(self._state, with_it)
        own_us, usual_us = (change.kind == "indexes" and self._bench.write_us(change)) or (None, None)

        def mean_ms(name: str, times: Times) -> float:
            return sum(probe.example.share * ms for probe, ms in times.items() if probe.example.name == name)

        return FoundChange(
            kind=change.kind,
            sql=change.made.sql if change.made else None,
            settings=change.settings,
            query=change.query,
            gain_pct=-100 * math.expm1(-loss),
            statements={name: (mean_ms(name, without), mean_ms(name, with_it)) for name in sorted(moved)},
            size_bytes=change.size_bytes,
            build_s=change.build_s,
            write_us=own_us,
            usual_write_us=usual_us,
        )


def _setting(name: str, value: str) -> Change:
    return Change("plans", ("setting", name), {name: value})


def _with(state: State, move: Iterable[Change]) -> State:
    return frozenset({each.slot: each for each in (*state, *move)}.values())
