"""The `database` section: the user's own data, in place of a tool's tables."""

import os
import re
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import Field

from pgdyno.errors import BadInput
from pgdyno.inputs import yaml_text
from pgdyno.inputs.connection_strings import URL
from pgdyno.inputs.validation import File, Schema, Scope, lower_keys, validate
from pgdyno.model.records import Json
from pgdyno_agent.formats import dumps
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.passwords import WITHHELD
from pgdyno_agent.formats.spec import DatabaseSpec, InputSpec

KEYS = ("dump", "from", "backup", "globals", "name", "user", "locale", "allow_outbound")
DSN = re.compile(rf"(?:{URL.pattern})\S*|\w+ *=.*", re.DOTALL | re.IGNORECASE)
# Only the expected time and memory go by these. Indexes are in no dump.
GROWTH = {"plain": 2, "tar": 2, "backup": 1, "packed": 6}
GUESSED_BYTES = 1 << 30
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f=]{1,63}$")]


class Database(Schema):
    dump: File | None = None  #: A dump in any of pg_dump's formats. A plain one may be gzipped.
    dsn: str | None = Field(None, repr=False)  #: Or the connection string of a server to dump.
    backup: File | None = None  #: Or what pg_basebackup wrote, from the engine's major version.
    globals: File | None = None  #: The output of `pg_dumpall -g`. Without it, roles have only the dump's privileges.
    name: Name | None = None  #: The database's. Default: the source's. In a backup it picks one.
    user: Name | None = None  #: The load's role. Default: a replayed session's own, or the owner of most objects.
    locale: str | None = Field(None, pattern=r"^[\w.@=;-]{1,100}$")  #: Such as `en_US.UTF-8` or `de-AT`.
    allow_outbound: bool = False  #: Lets the copy connect to other servers, production included.


def take_from(top: Json, scope: Scope) -> Database | None:
    """Takes the section out of the matrix's keys, in either spelling. No message quotes the address."""
    dotted = {key.partition(".")[2]: top.pop(key) for key in list(top) if key.startswith("database.")}
    if "database" not in top and not dotted:
        return None
    if not isinstance(section := top.pop("database", {}), dict):
        raise BadInput("expected a mapping, such as {dump: shop.dump}", "database")
    fields = lower_keys(section, "database") | dotted
    for key in fields.keys() - set(KEYS):
        raise BadInput(f"there is no such key; there are {', '.join(KEYS)}", f"database.{key[:60]}")
    if sum(key in fields for key in KEYS[:3]) != 1:
        raise BadInput("give one of dump, from and backup", "database")
    for key in (key for key in ("dump", "backup") if "://" in str(fields.get(key))):
        raise BadInput("that is a connection string, which goes under database.from", f"database.{key}")
    if "from" in fields:
        if not (isinstance(dsn := fields.pop("from"), str) and DSN.fullmatch(dsn.strip())):
            why = "pgdyno keeps no connection string, so type it again" if dsn == WITHHELD else "this is not one"
            raise BadInput(f"expected a connection string such as postgresql://user@host/shop; {why}", "database.from")
        fields["dsn"] = scope.word(dsn.strip(), "database.from")
    for key in fields.keys() & {"globals", "locale"} if "backup" in fields else ():
        raise BadInput("a base backup has its own", f"database.{key}")
    own = validate(Database, fields, "database.", scope)
    if own.allow_outbound:
        scope.word("allow_outbound=true", "database.allow_outbound")
    return own


def resolve(database: Database) -> tuple[DatabaseSpec, int]:
    """With the bytes that it is guessed to take."""
    inputs, size = [InputSpec(key="database", kind="server")], GUESSED_BYTES
    for key in ("dump", "backup", "globals"):
        if (name := getattr(database, key)) is None:
            continue
        if not os.path.exists(path := Path(os.path.realpath(name))):
            raise BadInput(f"there is no {path}", f"database.{key}")
        try:
            if key == "globals":
                dumps.text_head(path)
                inputs.append(InputSpec(key=key, kind="globals", path=str(path)))
            else:
                inputs[0] = InputSpec(key="database", kind="dump" if key == "dump" else "backup", path=str(path))
                size = _guessed_bytes(path, key)
        except (Refused, OSError) as error:
            raise BadInput(f"{error}", f"database.{key}") from None
    spec = DatabaseSpec(inputs=inputs, name=database.name, user=database.user, locale=database.locale)
    return spec | {"allow_outbound": True} if database.allow_outbound else spec, size


def _guessed_bytes(path: Path, key: str) -> int:
    if key == "backup":
        dumps.check_backup(path)
    form = key if key == "backup" else dumps.format_of(path)
    files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
    is_packed = form in ("custom", "directory") or (form == "plain" and dumps.is_gzipped(path))
    return sum(file.stat().st_size for file in files) * GROWTH["packed" if is_packed else form]


def without_address(content: bytes) -> tuple[bytes, str | None]:
    """A matrix that has been checked, as it may be stored and shown, and the address that was in it."""
    text = content.decode("utf-16" if content[:2] in dumps.UTF16 else "utf-8-sig")
    keys = yaml_text.keys_in(yaml.compose(text, yaml.SafeLoader))
    if not (found := next((node for path, _, node in keys if path == ".database.from."), None)):
        return content, None
    start, end, dsn = found.start_mark.index, found.end_mark.index, found.value.strip()
    ending = "\n" if text[start:end].endswith("\n") else ""
    return f"{text[:start]}{WITHHELD}{ending}{text[end:]}".replace(dsn, WITHHELD).encode(), dsn
