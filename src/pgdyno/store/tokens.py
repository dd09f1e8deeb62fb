"""People's own tokens. Only a hash is stored, which is enough for a token that is long and random."""

import hashlib
import re
import secrets
import sqlite3
import time
from typing import Literal, TypedDict, get_args

from pgdyno.errors import BadInput, NotFound, unknown

Role = Literal["viewer", "runner", "operator"]
ROLES: tuple[Role, ...] = get_args(Role)  # Each may do all that those before it may.
OPERATOR: Role = "operator"  # Also the name of whoever has the dashboard's own token.


class Person(TypedDict):
    name: str
    role: Role
    created: float


class NewToken(Person):
    token: str


def hash_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def add(self, name: str, role: str) -> NewToken:
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name) or name.lower() == OPERATOR:
            raise BadInput(f"use up to 64 letters, digits, '.', '@', '_' and '-', and not {OPERATOR}", "name")
        if not (known := next((each for each in ROLES if each == role.strip().lower()), None)):
            raise BadInput(f"{unknown('role', role[:50], ROLES)} (of {', '.join(ROLES)})", "role")
        made = NewToken(name=name, role=known, created=time.time(), token=f"pgdyno_{secrets.token_urlsafe(32)}")
        query = "INSERT INTO tokens VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        if not self._sql(query, (name, known, made["created"], hash_of(made["token"]))).rowcount:
            raise BadInput(f"{name} has a token already; remove that one first", "name")
        return made

    def remove(self, name: str) -> None:
        if not self._sql("DELETE FROM tokens WHERE name = ?", (name.encode(errors="replace").decode(),)).rowcount:
            raise NotFound(f"{name[:100]!r} has no token; `pgdyno token list` shows those there are")

    def by_hash(self) -> dict[str, Person]:
        rows = self._sql("SELECT * FROM tokens ORDER BY name")
        return {row["hash"]: Person(name=row["name"], role=row["role"], created=row["created"]) for row in rows}
