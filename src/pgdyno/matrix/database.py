"""The `database` section: the user's own data, in place of a tool's tables."""

import os
import re
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import Field

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, lower_keys, validate
from pgdyno.matrix.engines import local
from pgdyno.model.records import Json
from pgdyno_agent.formats import dumps
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.passwords import WITHHELD
from pgdyno_agent.formats.spec import DatabaseSpec, InputSpec

KEYS = ("dump", "from", "backup", "globals", "name", "user", "locale", "allow_outbound")
DSN = re.compile(r"postgres(ql)?://\S*|\w+ *=.*", re.DOTALL)
# Only the expected time and memory go by these. Indexes are in no dump.
GROWTH = {"plain": 2, "tar": 2, "backup": 1, "packed": 6}
GUESSED_BYTES = 1 << 30
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f=]{1,63}$")]


class Database(Schema):
    dump: str | None = None
    dsn: str | None = Field(None, repr=False)
    backup: str | None = None
    globals: str | None = None
    name: Name | None = None
    user: Name | None = None
    locale: str | None = Field(None, pattern=r"^[\w.@=;-]{1,100}$")
    allow_outbound: bool = False


def take_from(top: Json) -> Database | None:
    """Takes the section out of the matrix's keys, in either spelling. No message quotes the address."""
    dotted = {key.partition(".")[2]: top.pop(key) for key in list(top) if key.startswith("database.")}
    if "database" not in top and not dotted:
        return None
    if not isinstance(section := top.pop("database", {}), dict):
        raise BadInput("database: expected a mapping, such as {dump: shop.dump}")
    fields = lower_keys(section, "database") | dotted
    for key in fields.keys() - set(KEYS):
        raise BadInput(f"database.{key[:60]}: there is no such key; there are {', '.join(KEYS)}")
    if sum(key in fields for key in KEYS[:3]) != 1:
        raise BadInput("database: give one of dump, from and backup")
    for key in (key for key in ("dump", "backup") if "://" in str(fields.get(key))):
        raise BadInput(f"database.{key}: that is an address; a server's goes under database.from")
    if "from" in fields:
        if not (isinstance(dsn := fields.pop("from"), str) and DSN.fullmatch(dsn.strip())):
            why = "pgdyno keeps no address, so type it again" if dsn == WITHHELD else "this is not one"
            raise BadInput(f"database.from: expected an address such as postgresql://user@host/shop; {why}")
        fields["dsn"] = dsn.strip()
    for key in fields.keys() & {"globals", "locale"} if "backup" in fields else ():
        raise BadInput(f"database.{key}: a base backup has its own")
    return validate(Database, fields, "database.")


def resolve(database: Database, folder: Path) -> tuple[DatabaseSpec, int]:
    """With the bytes that it is guessed to take."""
    inputs, size = [InputSpec(key="database", kind="server")], GUESSED_BYTES
    for key in ("dump", "backup", "globals"):
        if (name := getattr(database, key)) is None:
            continue
        if not os.path.exists(path := local(name, folder)):
            raise BadInput(f"database.{key}: there is no {path}")
        try:
            if key == "globals":
                dumps.text_head(path)
                inputs.append(InputSpec(key=key, kind="globals", path=str(path)))
            else:
                inputs[0] = InputSpec(key="database", kind="dump" if key == "dump" else "backup", path=str(path))
                size = _guessed_bytes(path, key)
        except (Refused, OSError) as error:
            raise BadInput(f"database.{key}: {error}") from None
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
    if not (found := _address_in(yaml.compose(text, yaml.SafeLoader), "")):
        return content, None
    start, end = found.start_mark.index, found.end_mark.index
    ending = "\n" * text[start:end].endswith("\n")
    return f"{text[:start]}{WITHHELD}{ending}{text[end:]}".replace(
        found.value.strip(), WITHHELD
    ).encode(), found.value.strip()


def _address_in(node: yaml.Node | None, prefix: str) -> yaml.Node | None:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        path = prefix if key.value == "<<" else f"{prefix}{key.value.strip().lower()}."
        if path == "database.from." and key.value != "<<":
            return value  # type: ignore[no-any-return]
        if "database.".startswith(path) and (found := _address_in(value, path)):
            return found
    return None
