"""Restores a dump of any format into an empty cluster."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import secrets
import subprocess
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..cluster.database import SUPERUSER, Database, Login, Session, identifier, literal
from ..cluster.server import Server
from ..engines.engine import Engine
from ..formats import dumps
from ..formats.errors import Interrupted, LabError, Refused
from ..formats.files import last_lines
from ..formats.spec import DatabaseSpec
from ..host.background import Tell
from ..system import barrier, commands, processes
from . import locales, roles, search_paths
from .extensions import lacking
from .outline import CREATION, HEADING, OF_THE_DATABASE, VIEW_DATA, Outline, outline_of

USUAL_NAME, RESTORING = "app", "Restoring the database"
# The lab has done these already, or has no such folders, or they change only what psql prints.
LEFT_OUT = re.compile(
    rb"\\(connect|c|restrict|unrestrict|encoding|q?echo|pset|timing|set ON_ERROR_STOP)\s"
    rb"|SET (default_tablespace|transaction_timeout) = |DROP DATABASE "
)
CLEANS = re.compile(rb"DROP |ALTER .* DROP ")
SECTION = re.compile(rb'-- Database "(.*)" dump')
# Only their own clouds have these, so no host can install them.
OF_A_PROVIDER = re.compile(
    r"(aws|rds|apg|aurora|google|alloydb|azure|aiven|neon|supabase|crunchy|heroku)(_\w+)?|pgaadauth|pg_transport|log_fdw"
)
LONG_ITEMS = r"(?:TABLE DATA|INDEX|CONSTRAINT) "
ORDINARY_ROLES = "SELECT coalesce(jsonb_agg(rolname), '[]') FROM pg_roles WHERE NOT rolsuper AND rolname !~ '^pg_'"
BLOCK_BYTES = 1 << 20
STARTS_ROWS = re.compile(rb"COPY .* FROM stdin;\s*", re.IGNORECASE)


class Dump:
    def __init__(self, path: Path, engine: Engine, tell: Tell, name: str | None = None) -> None:
        """`name` picks one database of pg_dumpall's."""
        self.path, self.format, self._engine, self._tell = path, dumps.format_of(path), engine, tell
        self._section: str | None = None
        if self.format == "plain" and dumps.is_of_a_cluster(path):
            self._section = self._pick(name)
        self.outline = self._read_outline()
        self.left_out = [
            each for each in lacking(engine, sorted(self.outline.extensions)) if OF_A_PROVIDER.fullmatch(each)
        ]
        self.outline.extensions -= {*self.left_out}
        names = "|".join(self.left_out) or "(?!)"
        self._is_of_those = re.compile(
            rf"(?:(?:CREATE|COMMENT ON|ALTER) EXTENSION|GRANT|REVOKE|\d+; \d+ \d+ "
            rf'(?:EXTENSION|COMMENT|ACL)) (?:.* )?"?(?:{names})\b'
        ).match

    def _pick(self, name: str | None) -> str:
        found = [
            each[1].decode(errors="replace")
            for is_rows, piece in self._pieces("Reading the dump")
            if not is_rows and (each := SECTION.match(piece))
        ]
        own = [each for each in found if each not in ("template1", "postgres")] or found[-1:]
        if name in found or (len(own) == 1 and not name):
            return name or own[0]
        raise Refused(f"database.name: the dump has the databases {', '.join(found) or '(none)'}; name one of them")

    def _pieces(self, activity: str) -> Iterator[tuple[bool, bytes]]:
        size = self.path.stat().st_size
        try:
            with dumps.opened(self.path) as stream:
                is_wanted = not self._section
                for number, (is_rows, piece) in enumerate(pieces(stream)):
                    if self._section and not is_rows and (heading := SECTION.match(piece)):
                        is_wanted = heading[1].decode(errors="replace") == self._section
                    if is_rows or not number % 1000:
                        self._tell(activity, os.lseek(stream.fileno(), 0, os.SEEK_CUR) / size)
                    yield is_rows, piece if is_wanted else b"\n" * piece.count(b"\n")
        except (EOFError, zlib.error) as error:
            raise Refused(f"database.dump: the file is damaged or cut short: {error}") from None

    def _read_outline(self) -> Outline:
        if self.format == "plain":
            return outline_of(piece for is_rows, piece in self._pieces("Reading the dump") if not is_rows)
        command = [self._engine.program("pg_restore"), "--create", "--schema-only", "--file=-", self.path]
        listed = commands.attempt(command)
        if "unsupported version" in listed.stderr:
            raise Refused(
                f"database: a newer pg_dump wrote the dump than engine {self._engine.facts['name']} "
                f"({self._engine.facts['version']}) has. Use a newer engine, or dump with pg_dump {self._engine.major}"
            )
        if listed.returncode:
            raise Refused(f"database: the dump cannot be read: {last_lines(listed.stderr, 2)}")
        return outline_of(listed.stdout.encode().splitlines())

    def check(self) -> None:
        if self.outline.is_cut_short:
            raise Refused("database.dump: the file is cut short: it lacks pg_dump's closing comment")
        if (self.outline.major or 0) > self._engine.major:
            raise Refused(
                f"database: the dump is from PostgreSQL {self.outline.major}, which is newer than engine "
                f"{self._engine.facts['name']} ({self._engine.facts['version']})"
            )

    def locales(self, spec: DatabaseSpec) -> set[str]:
        """Those of the system that it needs. With another provider, LOCALE is also LC_CTYPE's."""
        own = re.findall(r"\b(?:LOCALE|LC_COLLATE|LC_CTYPE) = '([^']+)'", self._options(spec))
        return {*own, *self.outline.locales, *map(self._locale_of, self.outline.collations)}

    def _locale_of(self, collation: str) -> str:
        return collation if "." in collation or self.outline.encoding != "UTF8" else f"{collation}.utf8"

    def _options(self, spec: DatabaseSpec) -> str:
        if self.outline.options and not spec["locale"]:
            return self.outline.options
        locale = spec["locale"] or "C"
        is_system = locales.NAME.fullmatch(locale) or locales.ALWAYS_THERE.fullmatch(locale)
        chosen = "LOCALE = " if is_system else "LOCALE = 'C' LOCALE_PROVIDER = icu ICU_LOCALE = "
        return f" WITH TEMPLATE = template0 ENCODING = '{self.outline.encoding}' {chosen}'{locale}'"

    def name(self, spec: DatabaseSpec) -> str:
        """The database's, while it is restored."""
        return self.outline.name or spec["name"] or USUAL_NAME

    def restore(self, server: Server, spec: DatabaseSpec, globals_file: Path | None, log: Path) -> Login:
        """Returns the database and the role that the load is to use."""
        outline, admin = self.outline, server.logged_in(Login("template1"))
        statements, made = roles.from_globals(globals_file) if globals_file else ([], set())
        name = self.name(spec)
        user = spec["user"] or self._likely_user()
        if outline.roles and user not in {*made, *outline.roles, SUPERUSER}:
            raise Refused(
                f"database.user: there is no role {user}; there are {', '.join(sorted(made | outline.roles))}"
            )
        statements += roles.stand_ins({*outline.roles, user} - made)
        statements += ["DROP DATABASE postgres;"] * (name == "postgres")
        statements.append(f"CREATE DATABASE {identifier(name)}{self._options(spec)};")
        if not outline.name:
            statements.append(f"ALTER DATABASE {identifier(name)} OWNER TO {identifier(user)};")
        admin.execute("\n".join(statements), log)
        self._fill(server.logged_in(Login(name)), None if outline.owners else user, server.is_cut_off, log)
        admin.execute("\n".join(outline.properties), log)
        if spec["name"] not in (None, name):
            dropping = "DROP DATABASE postgres;" * (spec["name"] == "postgres")
            admin.execute(
                f"{dropping} ALTER DATABASE {identifier(name)} RENAME TO {identifier(str(spec['name']))}", log
            )
        return Login(spec["name"] or name, user)

    def _likely_user(self) -> str:
        owners = [name for name, _ in self.outline.owners.most_common() if not name.startswith("pg_")]
        return owners[0] if owners else SUPERUSER

    def _fill(self, database: Database, owner: str | None, is_cut_off: bool, log: Path) -> None:
        """If the dump gives its objects no owner, `owner` makes them.

        Owners are superusers for that long, since nobody else can be given such as an event trigger.
        """
        preparations = [search_paths.pin_as_made(self.outline.properties)]
        preparations += ["DROP SCHEMA public;"] * self.outline.makes_public
        for name in self.outline.collations:
            locale = literal(self._locale_of(name))
            preparations.append(f"CREATE COLLATION IF NOT EXISTS pg_catalog.{identifier(name)} (LOCALE = {locale});")
        with Session(database) as session:
            ordinary = session.ask(ORDINARY_ROLES)
        lent = [identifier(name) for name in ordinary if name == owner or name in self.outline.owners]
        preparations += [f"ALTER ROLE {name} SUPERUSER;" for name in lent]
        database.execute("\n".join([*preparations, f"ALTER ROLE {identifier(owner or SUPERUSER)} LOGIN;"]), log)
        making = database.logged_in(Login(database.login.database, owner or SUPERUSER))
        already_logged = log.stat().st_size
        if self._run_plain(making, is_cut_off, log) if self.format == "plain" else self._run_archive(making, log):
            output = log.read_bytes()[already_logged:].decode(errors="replace")
            cause = next((line for line in output.splitlines() if re.search("error:|ERROR:", line)), "")
            if line := re.search(r"(\d+): error: backslash commands are restricted", cause):
                raise barrier.refusal(f"line {line[1]} of the dump has a command of psql's, which pg_dump never writes")
            kind = Interrupted if "No space left" in output else Refused if cause else LabError
            raise kind(f"database: the restore failed: {cause or 'its program was killed'}")
        database.execute("\n".join(f"ALTER ROLE {name} NOSUPERUSER;" for name in lent), log)

    def _run_plain(self, database: Database, is_cut_off: bool, log: Path) -> int:
        command = [*database.psql(), "--output=/dev/null"]
        if is_cut_off:
            # psql has to connect, so it is not behind the barrier. It must then neither connect again nor run programs.
            if "\\restrict" not in commands.run([self._engine.program("psql"), "--help=commands"]):
                raise barrier.refusal("this engine's psql lacks \\restrict, which a plain dump needs and others do not")
            (script := database.job.temporary_folder() / "first.sql").write_text(f"\\restrict {secrets.token_hex()}\n")
            command.append(f"--file={script}")
        psql = database.job.spawn([*command, "--file=-"], log, env=database.environment(), stdin=subprocess.PIPE)
        has_begun = is_skipped = False
        with contextlib.suppress(BrokenPipeError), psql.stdin or contextlib.nullcontext() as pipe:
            for is_rows, piece in self._pieces(RESTORING):
                if (
                    not is_rows
                    and piece[:2] == b"--"
                    and (entry := HEADING.match(piece.decode(errors="surrogateescape")))
                ):
                    is_skipped = entry["kind"] == VIEW_DATA or self.outline.needs_another_server(entry)
                is_left_out = is_skipped or (
                    not is_rows and (self._is_unwanted(piece) or (not has_begun and CLEANS.match(piece)))
                )
                has_begun |= not is_left_out and piece[:6].upper() == b"CREATE"
                assert pipe
                # So that psql's line numbers stay the file's.
                pipe.write(b"\n" * piece.count(b"\n") if is_left_out else piece)
        status = psql.wait()
        database.job.end(psql)
        return status

    def _is_unwanted(self, line: bytes) -> bool:
        return _is_the_labs(line) or bool(self.left_out and self._is_of_those(line.decode(errors="replace")))

    def _run_archive(self, database: Database, log: Path) -> int:
        """It runs with this process's rights, since the lab's user may be unable to reach the dump."""
        program, jobs = self._engine.program("pg_restore"), 1 if self.format == "tar" else len(os.sched_getaffinity(0))
        wanted = database.job.temporary_folder() / "entries"
        entries = _restorable(commands.run([program, "--list", self.path])).split("\n")
        wanted.write_text(listing := "\n".join(itertools.filterfalse(self._is_of_those, entries)), encoding="utf-8")
        items = len(re.findall(rf"^\d+; \d+ \d+ {LONG_ITEMS}", listing, re.MULTILINE))
        command = [program, "--dbname=", f"--jobs={jobs}", "--verbose", "--exit-on-error", "--no-tablespaces"]
        command += ["--no-subscriptions", f"--use-list={wanted}", self.path]
        child = database.job.spawn(command, log, privileged=True, env=database.environment())
        sign = rf"finished item \d+ {LONG_ITEMS}" if jobs > 1 else rf"processing data|creating {LONG_ITEMS}"
        while not processes.wait_until(lambda: child.poll() is not None, 1):
            self._tell(RESTORING, min(0.99, len(re.findall(sign, log.read_text(errors="replace"))) / max(1, items)))
        database.job.end(child)
        return child.returncode


def _restorable(listing: str) -> str:
    """An archive's entries, less foreign tables' rows, and less the views that are refreshed afterwards."""
    foreign = set(re.findall(r"^\d+; \d+ (\d+) FOREIGN TABLE ", listing, re.MULTILINE))

    def is_wanted(line: str) -> bool:
        data = re.match(rf"\d+; \d+ (\d+) (TABLE DATA|{VIEW_DATA}) ", line)
        return not (data and (data[1] in foreign or data[2] == VIEW_DATA))

    return "\n".join(filter(is_wanted, listing.split("\n")))


def _is_the_labs(line: bytes) -> bool:
    if LEFT_OUT.match(line):
        return True
    text = line.decode(errors="surrogateescape") if b"DATABASE" in line else ""
    return bool(CREATION.match(text) or OF_THE_DATABASE.match(text))


def pieces(stream: IO[bytes]) -> Iterator[tuple[bool, bytes]]:
    """Each is rows, or else one line of SQL. A row's backslashes are doubled, so it cannot look like their end."""
    in_rows = False
    while block := stream.read(BLOCK_BYTES) + stream.readline():
        at = 0
        while at < len(block):
            if in_rows and not block.startswith(b"\\.", at):
                end = block.find(b"\n\\.", at) + 1 or len(block)
                yield True, block[at:end]
            else:
                end = block.find(b"\n", at) + 1 or len(block)
                in_rows = bool(STARTS_ROWS.fullmatch(block, at, end))
                yield False, block[at:end]
            at = end
    if in_rows:
        raise EOFError("it ends in the middle of a table's rows")
