"""A statement's plans, as EXPLAIN gives them and as a bundle may hold them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from ..formats import sql
from ..formats.files import Json
from ..formats.statements import Example
from .client import Client

PLANNABLE = re.compile(r"[\s(]*(select|insert|update|delete|merge|with|table|values)\b", re.IGNORECASE)
SETS_THE_SCENE = re.compile(r"set\b|create\s+(or\s+replace\s+)?(temp\w*\s+)?(view|table)\b", re.IGNORECASE)
PLANNING_S = 10


def explain(
    client: Client, example: Example, options: str, preamble: Sequence[str] = (), timeout_s: float = PLANNING_S
) -> list[Json]:
    """One for each of its statements that has a plan. None if any of them fails."""
    found, before = [], list(preamble)
    for statement in sql.statements(example.sql):
        if PLANNABLE.match(statement):
            explaining = example._replace(sql=f"EXPLAIN (FORMAT JSON, {options}) {statement}")
            answer = client.run(explaining, timeout_s, before, "rows")
            if not answer.get("rows"):
                return []
            found += [each for each in json.loads(answer["rows"][0][0] or "[]") if isinstance(each, dict)]
        elif SETS_THE_SCENE.match(statement):
            before.append(statement)
    return found


def walk(node: Json, depth: int = 0) -> Iterator[tuple[int, Json]]:
    yield depth, node
    for child in node.get("Plans", []):
        yield from walk(child, depth + 1)


def lines_of(explained: Sequence[Json]) -> list[str]:
    """A line for each node. Conditions are left out, since they hold values."""
    return ["  " * depth + _title(node) for each in explained for depth, node in walk(each["Plan"])]


def _title(node: Json) -> str:
    words = ["Parallel"] if node.get("Parallel Aware") else []
    words += [node["Strategy"]] if node.get("Strategy") in ("Hashed", "Sorted") else []
    words.append(node["Operation"] if node["Node Type"] == "ModifyTable" else node["Node Type"])
    words += [f"{word} {node[key]}" for word, key in (("using", "Index Name"), ("on", "Relation Name")) if key in node]
    return " ".join(words)
