"""What a plan asks of each table: the conditions, orders and columns that an index could serve."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..cluster.plans import walk
from ..formats.files import Json
from ..formats.sql import split, top_level
from .tables import Column, Table

NAME = r'"(?:[^"]|"")+"|[a-z_][a-z0-9_$]*'
REFERENCE = re.compile(rf"'(?:[^']|'')*'|(?:({NAME})\.)?({NAME})")
CONDITIONS = ("Filter", "Index Cond", "Recheck Cond", "Hash Cond", "Merge Cond", "Join Filter")
OPERATOR = re.compile(r" ([-+*/<>=~!@#%^&|?]+)( ANY| ALL)? ")
NOT_CONSTANT = re.compile(r"\$\d|SubPlan|InitPlan|\w\(|CURRENT_|LOCALTIME")
DIRECTION = re.compile(r"( DESC)?( NULLS (?:FIRST|LAST))?$")
FEW_VALUES, ROWS_IN_A_STATE, LONGEST_STATE, FAR_OFF = 50, 100, 32, 5
Kind = Literal["equal", "join", "range", "prefix", "pattern", "contains", "other"]
KINDS: dict[str, Kind] = {
    "=": "equal",
    **dict.fromkeys(("<", "<=", ">", ">="), "range"),
    **dict.fromkeys(("~~", "~~*", "~", "~*", "%"), "pattern"),
    **dict.fromkeys(("@>", "<@", "&&", "?", "?|", "?&", "@@", "@?"), "contains"),
}


@dataclass(frozen=True)
class Term:
    """A condition on one table. `key` is as an index would have it.

    A `predicate` could make an index partial: it picks a state, such as a status or a null, and never a person or a
    date.
    """

    kind: Kind
    key: str
    columns: frozenset[str]
    predicate: str | None = None


@dataclass(eq=False)
class Use:
    """One mention of a table. Each of its `orders` is what a sort or a grouping starts with."""

    table: Table
    terms: list[Term] = field(default_factory=list)
    alternatives: list[Term] = field(default_factory=list)  # The arms of an OR.
    orders: list[list[str]] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)
    misestimated: list[list[str]] = field(default_factory=list)

    def keys(self, *kinds: Kind) -> list[str]:
        return list(dict.fromkeys(term.key for term in self.terms if term.kind in kinds))

    def searched_columns(self) -> set[str]:
        in_terms = {column for term in (*self.terms, *self.alternatives) for column in term.columns}
        return in_terms | {column for order in self.orders for column in columns_in(order[0], self.table)}


def columns_in(expression: str, table: Table) -> set[str]:
    return {found[2] for found in REFERENCE.finditer(expression) if found[2] in table.columns}


def _has_states(column: Column, rows: float) -> bool:
    """Each of its values is short, and is shared by many rows."""
    return 0 < column["distinct"] <= min(FEW_VALUES, rows / ROWS_IN_A_STATE) and column["width"] <= LONGEST_STATE


def bare(expression: str) -> str:
    """Without the parentheses around all of it."""
    while re.fullmatch(r"\(_*\)", top_level(expression)):
        expression = expression[1:-1]
    return expression


def parts_of(condition: str, word: str) -> list[str]:
    parts = split(bare(condition), f" {word} ")
    return parts if len(parts) == 1 else [each for part in parts for each in parts_of(part, word)]


class Reader:
    """Reads the output of EXPLAIN (VERBOSE), in which every column of a condition has its table's alias."""

    def __init__(self, plan: Json, tables: Mapping[str, Table]) -> None:
        self._nodes = [node for _, node in walk(plan)]
        self._aliases = {node["Alias"] for node in self._nodes if "Alias" in node}
        self._uses: dict[str, Use] = {}
        for node in self._nodes:
            if (table := tables.get(f"{node.get('Schema')}.{node.get('Relation Name')}")) and "Alias" in node:
                # The conditions above the scans of partitions have their parent's alias.
                alias = re.sub(r"_\d+$", "", node["Alias"]) if table.is_partitioned else node["Alias"]
                self._uses[node["Alias"]] = self._uses.setdefault(alias, Use(table))
        self._aliases |= self._uses.keys()

    def uses(self) -> list[Use]:
        for node in self._nodes:
            for condition in filter(None, map(node.get, CONDITIONS)):
                self._note_columns(condition)
                for part in parts_of(condition, "AND"):
                    arms = parts_of(part, "OR")
                    for use, term in (
                        pair for arm in arms for each in parts_of(arm, "AND") for pair in self._terms(each)
                    ):
                        own = use.terms if len(arms) == 1 else use.alternatives
                        own += [] if term in own else [term]
            for keys in filter(None, map(node.get, ("Sort Key", "Group Key"))):
                self._note_order(keys)
            # A scan under a join or an aggregate lists all its columns, needed or not.
            for output in node.get("Output", []) if "Relation Name" not in node or node is self._nodes[0] else ():
                self._note_columns(output)
            self._note_estimate(node)
        return list(dict.fromkeys(self._uses.values()))

    def _references(self, expression: str) -> Iterator[tuple[str, str]]:
        for found in REFERENCE.finditer(expression):
            if found[1] and (alias := found[1].strip('"')) in self._aliases:
                yield alias, found[2]

    def _note_columns(self, expression: str) -> None:
        for alias, column in self._references(expression):
            if alias in self._uses and column in self._uses[alias].table.columns:
                self._uses[alias].columns.add(column)
        if len(self._aliases) == 1:  # Its output then has no alias.
            for use in self._uses.values():
                use.columns |= columns_in(expression, use.table)

    def _owner(self, expression: str) -> Use | None:
        aliases = {alias for alias, _ in self._references(expression)}
        return self._uses.get(aliases.pop()) if len(aliases) == 1 and "SubPlan" not in expression else None

    def _unaliased(self, expression: str) -> str:
        return REFERENCE.sub(lambda at: at[2] if (at[1] or "").strip('"') in self._aliases else at[0], expression)

    def _key(self, expression: str, table: Table) -> str:
        plain = bare(self._unaliased(expression))
        as_text = re.fullmatch(rf"\(({NAME})\)::text", plain)
        if as_text and as_text[1] in table.columns and table.columns[as_text[1]]["type"] == "character varying":
            return as_text[1]
        return plain if plain in table.columns else f"({plain})"

    def _terms(self, condition: str) -> Iterator[tuple[Use, Term]]:
        condition = bare(condition)
        whole, found = self._owner(condition), OPERATOR.search(top_level(condition))
        predicate = None if NOT_CONSTANT.search(condition) else self._unaliased(condition)
        if not found:
            subject = re.sub(r"^NOT | IS (NOT )?(NULL|TRUE|FALSE)$", "", condition)
            if whole and (key := self._key(subject, whole.table)) in whole.table.columns:
                kind: Kind = "other" if " IS NOT " in condition else "equal"
                yield whole, Term(kind, key, frozenset([key]), predicate)
            return
        sides = condition[: found.start()], condition[found.end() :]
        for own, other in (sides, sides[::-1]):
            if not (use := self._owner(own)):
                continue
            key = self._key(own, use.table)
            columns, others = frozenset(columns_in(key, use.table)), {alias for alias, _ in self._references(other)}
            kind = KINDS.get(found[1], "other")
            if others and whole:
                yield use, Term("other", key, columns, predicate)
            elif others:
                yield use, Term("join" if kind == "equal" else kind, key, columns)
            else:
                is_prefix = found[1] == "~~" and re.fullmatch(r"'[^%_]+%'::text", other)
                is_state = key in use.table.columns and _has_states(use.table.columns[key], use.table.rows)
                yield (
                    use,
                    Term(
                        "prefix" if is_prefix else kind,
                        key,
                        columns,
                        predicate if is_state and found[1] in ("=", "<>") else None,
                    ),
                )

    def _leading(self, keys: list[str]) -> tuple[Use | None, list[str]]:
        """Those of the keys that are of the first one's table, up to one that is not."""
        first, order = self._owner(keys[0]), []
        for each in keys:
            if not first or self._owner(each) is not first:
                break
            direction = DIRECTION.search(each)
            assert direction
            order.append(self._key(each[: direction.start()], first.table) + direction[0])
        return first, order

    def _note_order(self, keys: list[str]) -> None:
        use, order = self._leading(keys)
        if use and order not in use.orders:
            use.orders.append(order)

    def _note_estimate(self, node: Json) -> None:
        """Only with ANALYZE."""
        low, high = sorted(max(1, node.get(key, 0)) for key in ("Plan Rows", "Actual Rows"))
        if not node.get("Actual Loops") or high < FAR_OFF * low:
            return
        if use := self._uses.get(node.get("Alias", "")):
            use.misestimated += [use.keys("equal", "range", "prefix", "pattern", "other"), use.keys("join")]
        elif node.get("Group Key") and (found := self._leading(node["Group Key"]))[0]:
            found[0].misestimated.append(found[1])
