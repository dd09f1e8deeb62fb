"""What a dump needs around it, read from the statements that pg_dump writes one to a line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..cluster.database import identifier

NAME = r'(?:"(?:[^"]|"")+"|[^\s",;()]+)'
OWNER = re.compile(rf"ALTER .* OWNER TO ({NAME});")
MAKER = re.compile(r"SET SESSION AUTHORIZATION ('(?:[^']|'')+');")  # With --use-set-session-authorization.
ROLE_MENTIONS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:GRANT|REVOKE|ALTER DEFAULT PRIVILEGES) .* (?:TO|FROM) ({NAME})(?: WITH GRANT OPTION)?;",
        rf"(?:ALTER DEFAULT PRIVILEGES FOR ROLE|CREATE USER MAPPING FOR|SET SESSION AUTHORIZATION) (?!')({NAME})",
        rf"ALTER ROLE ({NAME}) IN DATABASE",
        rf"CREATE POLICY {NAME} ON \S+(?: AS \w+)?(?: FOR \w+)? TO ({NAME}(?:, {NAME})*)",
    )
]
CREATION = re.compile(rf"CREATE DATABASE ({NAME})(.*?)(?: TABLESPACE = {NAME})?;")
OF_THE_DATABASE = re.compile(
    rf"(?:ALTER DATABASE|ALTER ROLE {NAME} IN DATABASE|(?:GRANT|REVOKE) [A-Z, ]+ ON DATABASE) .*;"
)
EXTENSION = re.compile(rf"CREATE EXTENSION (?:IF NOT EXISTS )?({NAME})", re.IGNORECASE)
VERSION = re.compile(r"-- Dumped from database version (\d+)")
ENCODING = re.compile(r"SET client_encoding = '(\w+)';")
COLLATION = re.compile(r'COLLATE "?pg_catalog"?\."([a-z]{2,3}_[A-Z]{2}[\w.@-]*)"')
OWN_COLLATION = re.compile(r"CREATE COLLATION .*provider = libc")
HEADING = re.compile(r"-- (?:Data for )?Name: (?P<name>.*); Type: (?P<kind>[A-Z ]+); Schema: (?P<schema>.*?); Owner: ")
VIEW_DATA = "MATERIALIZED VIEW DATA"
TELLING = ("ALTER", "GRANT", "REVOKE", "CREATE", "create", "SET", "REFRESH", "-- ")


def unquoted(name: str) -> str:
    return name[1:-1].replace(name[0] * 2, name[0]) if name[0] in "\"'" else name.lower()


@dataclass
class Outline:
    """A plain dump has `name`, `options` and `properties` only if it was made with --create."""

    name: str | None = None
    options: str = ""
    properties: list[str] = field(default_factory=list)
    encoding: str = "UTF8"
    major: int | None = None
    owners: Counter[str] = field(default_factory=Counter)
    roles: set[str] = field(default_factory=set)
    extensions: set[str] = field(default_factory=set)
    collations: set[str] = field(default_factory=set)
    locales: set[str] = field(default_factory=set)
    foreign_tables: set[tuple[str, str]] = field(default_factory=set)
    refreshes: list[str] = field(default_factory=list)
    entry_kind: str = ""  # Of the last heading.
    makes_public: bool = False
    is_cut_short: bool = False

    def note(self, line: str) -> None:
        if "COLLATE" in line:
            self.collations.update(COLLATION.findall(line))
        if not line.startswith(TELLING):
            return
        if owner := OWNER.match(line) or MAKER.match(line):
            self.owners[unquoted(owner[1])] += 1
        for mention in filter(None, (pattern.match(line) for pattern in ROLE_MENTIONS)):
            self.roles.update(map(unquoted, re.findall(NAME, mention[1])))
        if heading := HEADING.match(line):
            self.entry_kind = heading["kind"]
            if self.entry_kind == "FOREIGN TABLE":
                self.foreign_tables.add((heading["schema"], heading["name"]))
        elif self.entry_kind == VIEW_DATA and line.startswith("REFRESH"):
            self.refreshes.append(line)
        elif OF_THE_DATABASE.match(line):
            self.properties.append(line)
        elif creation := CREATION.match(line):
            self.name, self.options = unquoted(creation[1]), creation[2]
            self.properties += [f"ALTER DATABASE {creation[1]} OWNER TO {identifier(maker)};" for maker in self.owners]
        elif extension := EXTENSION.match(line):
            self.extensions.add(unquoted(extension[1]))
        elif version := VERSION.match(line):
            self.major = int(version[1])
        elif encoding := ENCODING.match(line):
            self.encoding = encoding[1]
        elif OWN_COLLATION.match(line):
            self.locales.update(re.findall(r"(?:locale|lc_collate|lc_ctype) = '([^']+)'", line))
        elif line.startswith("-- PostgreSQL database dump"):
            self.is_cut_short = "complete" not in line
        self.makes_public |= line in ("CREATE SCHEMA public;", 'CREATE SCHEMA "public";')

    def needs_another_server(self, heading: re.Match[str]) -> bool:
        """A foreign table's rows would be sent to its server."""
        return heading["kind"] == "TABLE DATA" and (heading["schema"], heading["name"]) in self.foreign_tables


def outline_of(lines: Iterable[bytes]) -> Outline:
    """Any bytes come back as they were when the statements are run."""
    outline = Outline()
    for line in lines:
        outline.note(line.decode(errors="surrogateescape").rstrip())
    outline.roles = {
        role for role in {*outline.roles, *outline.owners} if role != "public" and not role.startswith("pg_")
    }
    return outline
