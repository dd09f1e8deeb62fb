"""Finds types for the parameters of statements that the server cannot work out. A log does not have them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...cluster.client import Client
from ...cluster.plans import PLANNABLE
from ...formats.statements import Example

OIDS = {"unknown": 0, "void": 2278, "text": 25, "int4": 23, "int8": 20, "numeric": 1700, "bool": 16, "uuid": 2950}
OIDS |= {"date": 1082, "timestamptz": 1184}
BY_VALUE = {
    "int4": r"-?\d{1,9}",
    "int8": r"-?\d{1,18}",
    "numeric": r"-?\d+\.\d+",
    "bool": "t|f|true|false",
    "uuid": r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "date": r"\d{4}-\d\d-\d\d",
    "timestamptz": r"\d{4}-\d\d-\d\d[ T]\d\d:.*",
}
UNDETERMINED = re.compile(r"(?:data type of|deduced for) parameter \$(\d+)")
PREPARING_S = 10


def of_values(values: list[str | None]) -> list[str]:
    return [
        next((name for name, form in BY_VALUE.items() if re.fullmatch(form, each or "", re.I)), "unknown")
        for each in values
    ]


def _guesses(values: list[str | None]) -> Iterator[list[str]]:
    """JDBC sends the place of a function's result, as in `{? = call f(?)}`, as a null of the type void."""
    empty = [place for place, each in enumerate(values) if each in (None, "null", "")]
    for types in (["unknown"] * len(values), of_values(values)):
        for void in dict.fromkeys(map(tuple, ([], empty[:1], empty))):
            yield ["void" if place in void else each for place, each in enumerate(types)]


def find(client: Client, example: Example) -> list[int] | None:
    """None if it needs none, or if none help. A parameter whose type is left open, as in `$1 IS NULL`, goes by its
    value.
    """
    values = example.parameters or []
    for types in _guesses(values) if values and PLANNABLE.match(example.sql) else ():
        for _ in range(len(values) + 1):
            preparing = f"PREPARE probe ({', '.join(types)}) AS {example.sql}\n; DEALLOCATE probe"
            if not (error := client.run(example._replace(sql=preparing, parameters=None), PREPARING_S).get("error")):
                return [OIDS[each] for each in types] if set(types) != {"unknown"} else None
            if not (named := UNDETERMINED.search(error[1])) or types[int(named[1]) - 1 :][:1] != ["unknown"]:
                break
            place = int(named[1]) - 1
            is_only_tested = re.search(rf"\${named[1]}\)? +is +(not +)?null", example.sql, re.IGNORECASE)
            types[place] = "text" if is_only_tested else of_values(values)[place].replace("unknown", "text")
    return None
