"""The roles of `pg_dumpall -g`, without their passwords, and whichever others a dump names."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from pathlib import Path

from ..cluster.database import SUPERUSER, identifier
from ..formats import dumps
from ..formats.errors import Refused
from .outline import NAME, unquoted

# Not the tablespaces, which are folders of another machine.
WANTED = re.compile(rf"(?:(?P<new>CREATE)|ALTER) ROLE (?P<role>{NAME}).*;|GRANT {NAME} TO {NAME}.*;")
ABOUT_A_ROLE = re.compile(r"\s*(CREATE|ALTER)\s+(ROLE|USER)\b", re.IGNORECASE)
# The lab's superuser is not the source's, so the grantor would have no right to grant.
UNWANTED = re.compile(rf" PASSWORD E?'(?:[^']|'')*'| GRANTED BY {NAME}")


def from_globals(file: Path) -> tuple[list[str], set[str]]:
    """The statements, and the roles that they make."""
    statements, made, has_a_role = [], set(), False
    with io.TextIOWrapper(dumps.opened(file), "utf-8-sig", "surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            if line.startswith(("\\connect", '-- Database "')):
                break
            if not (found := WANTED.fullmatch(line.strip())) and ABOUT_A_ROLE.match(line):
                raise Refused(f"database.globals: line {number} is about a role, but not as `pg_dumpall -g` writes it")
            has_a_role |= bool(found and found["new"])
            if found and not (found["role"] and unquoted(found["role"]) == SUPERUSER):
                statements.append(UNWANTED.sub("", found[0]))
                made |= {unquoted(found["role"])} if found["new"] else set()
    if not has_a_role:
        raise Refused("database.globals: the file makes no role; it should be the output of `pg_dumpall -g`")
    return statements, made


def stand_ins(names: Iterable[str]) -> list[str]:
    return [
        f"CREATE ROLE {identifier(name)}{' SUPERUSER' * (name == 'postgres')};"
        for name in sorted(set(names) - {SUPERUSER})
    ]
