"""Times statements under any set of changes. A plan that has been timed is not run again."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..cluster import plans
from ..cluster.client import Client, settings_as_sql
from ..formats.files import Json
from ..formats.statements import Example
from . import changes
from .candidates import Index
from .changes import Change
from .tables import Table
from .uses import Reader, Use, columns_in

State = frozenset[Change]
OF_A_NODE = ("Node Type", "Alias", "Index Name", "Join Type", "Strategy", "Partial Mode", "Workers Planned", "Sort Key")
TAKES_MEMORY = ("Sort", "Hash", "Aggregate", "Materialize", "Memoize", "WindowAgg", "SetOp", "Bitmap Heap Scan")
MUCH_MEMORY, BYTES_FOR_A_ROW = 2 << 20, 48
# A statement is run until it has taken the first, and three times unless that would take over the second.
ENOUGH_MS, TOO_LONG_MS, MOST_RUNS = 5, 600, 20


class OutOfTime(Exception):
    pass


class Timing(NamedTuple):
    """One that `is_cut` would have taken longer."""

    ms: float
    is_cut: bool = False


class Plan(NamedTuple):
    """Equal for two sets of changes under which a statement does the same work."""

    nodes: tuple[str, ...]
    indexes: frozenset[str]
    circumstances: tuple[object, ...]


@dataclass(eq=False)
class Probe:
    """An example, with how often the load ran its like, and what is known of it."""

    example: Example
    weight: float
    uses: list[Use]
    written: set[Table]
    searched: dict[Table, set[str]] = field(default_factory=dict)
    plans: dict[State, Plan] = field(default_factory=dict)
    timings: dict[Plan, Timing] = field(default_factory=dict)


class Bench:
    """With `times_writes`, a statement is run again for each index that it has to maintain."""

    def __init__(self, client: Client, tables: Mapping[str, Table], timeout_s: float, times_writes: bool) -> None:
        self.client, self.tables, self.timeout_ms, self._times_writes = client, tables, 1000 * timeout_s, times_writes
        self.deadline = float("inf")
        self._switched_on: set[Change] = set()
        self._touched: dict[tuple[Change, Probe], bool] = {}
        self._writes: dict[Change | Table, float | None] = {}

    def check_time(self) -> float:
        if (left_s := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return left_s

    def probe(self, example: Example, weight: float) -> Probe | None:
        """None for what has no plan."""
        if not (explained := plans.explain(self.client, example, "VERBOSE")):
            return None
        nodes = [node for each in explained for _, node in plans.walk(each["Plan"]) if "Operation" in node]
        written = {self.tables.get(f"{node.get('Schema')}.{node.get('Relation Name')}") for node in nodes}
        probe = Probe(example, weight, self._uses(explained), {each for each in written if each})
        for use in probe.uses:
            probe.searched.setdefault(use.table, set()).update(use.searched_columns())
        return probe

    def _uses(self, explained: list[Json]) -> list[Use]:
        return [use for each in explained for use in Reader(each["Plan"], self.tables).uses()]

    def uses_under(self, state: State, probe: Probe, timeout_ms: float) -> list[Use]:
        """It is run, so they know where the planner's estimates were off."""
        self.check_time()
        options, preamble = "VERBOSE, ANALYZE, TIMING OFF", self._prepare(state, probe)
        return self._uses(plans.explain(self.client, probe.example, options, preamble, timeout_ms / 1000))

    def touches(self, change: Change, probe: Probe) -> bool:
        if (change, probe) not in self._touched:
            if made := change.made:
                leading = columns_in(made.keys[0] if isinstance(made, Index) else " ".join(made.keys), made.table)
                is_written = self._times_writes and made.table in probe.written
                self._touched[change, probe] = is_written or not leading.isdisjoint(probe.searched.get(made.table, ()))
            else:
                self._touched[change, probe] = change.query in (None, probe.example.name)
        return self._touched[change, probe]

    def switch(self, state: Iterable[Change]) -> None:
        wanted = {each for each in state if each.switches}
        if statements := [each.switches[each in wanted] for each in wanted ^ self._switched_on if each.switches]:
            self.client.administer("".join(statements))
        self._switched_on = wanted

    @staticmethod
    def _settings(state: State, probe: Probe) -> dict[str, str]:
        own = sorted((each for each in state if each.query in (None, probe.example.name)), key=lambda c: bool(c.query))
        return {name: value for each in own for name, value in each.settings.items()}

    def _prepare(self, state: State, probe: Probe) -> list[str]:
        self.switch(state)
        return settings_as_sql(self._settings(state, probe))

    def plan(self, state: State, probe: Probe) -> Plan:
        if (own := frozenset(each for each in state if self.touches(each, probe))) not in probe.plans:
            self.check_time()
            explained = plans.explain(self.client, probe.example, "COSTS", self._prepare(state, probe))
            nodes = [(depth, node) for each in explained for depth, node in plans.walk(each["Plan"])]
            takes_memory = any(
                node["Node Type"] in TAKES_MEMORY
                and node["Plan Rows"] * (node["Plan Width"] + BYTES_FOR_A_ROW) > MUCH_MEMORY
                for _, node in nodes
            )
            maintained = {each for each in own if self._times_writes and each.made and each.made.table in probe.written}
            probe.plans[own] = Plan(
                tuple(str([depth, *map(node.get, OF_A_NODE)]) for depth, node in nodes),
                frozenset(node["Index Name"] for _, node in nodes if "Index Name" in node),
                (
                    str([each.get("JIT", {}).get("Options") for each in explained]),
                    takes_memory and self._settings(state, probe).get("work_mem"),
                    frozenset(maintained),
                ),
            )
        return probe.plans[own]

    def timing(self, state: State, probe: Probe, limit_ms: float) -> Timing:
        """A run is cut off at the limit. One that fails counts as having reached the timeout."""
        limit_ms, known = min(limit_ms, self.timeout_ms), probe.timings.get(plan := self.plan(state, probe))
        if not known or (known.is_cut and known.ms < limit_ms):
            known = probe.timings[plan] = self.run(state, probe, limit_ms)
        return known

    def run(self, state: State, probe: Probe, limit_ms: float) -> Timing:
        """The quickest of some runs."""
        preamble, times = self._prepare(state, probe), list[float]()
        while len(times) < MOST_RUNS and sum(times) < (ENOUGH_MS if len(times) >= 3 else TOO_LONG_MS):
            answer = self.client.run(probe.example, min(limit_ms / 1000, self.check_time()), preamble)
            if "error" in answer:
                return Timing(self.timeout_ms, True)
            if "timed_out" in answer:
                self.check_time()
                return Timing(min(times)) if times else Timing(limit_ms, True)
            times.append(answer["ms"])
        return Timing(min(times))

    def write_us(self, change: Change) -> tuple[float, float] | None:
        """What the index adds to the writing of a row, and what that takes without it."""
        assert change.made
        if change not in self._writes:
            self.switch([])
            self._writes[change.made.table] = changes.row_write_us(self.client, change.made.table)
            self.switch([change])
            self._writes[change] = changes.row_write_us(self.client, change.made.table)
        own, usual = self._writes[change], self._writes[change.made.table]
        return (max(0, own - usual), usual) if own and usual else None


def updated_columns(probe: Probe, table: Table) -> set[str]:
    assignments = re.findall(r"\bset\b(.*?)(?:\bwhere\b|$)", probe.example.sql, re.IGNORECASE | re.DOTALL)
    names = {name.lower() for each in assignments for name in re.findall(r'(\w+)"?\s*=', each)}
    return {name for name in table.columns if name.strip('"').lower() in names} if table in probe.written else set()
