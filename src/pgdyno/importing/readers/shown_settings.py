"""Reads settings that are not in a conf file: as psql shows them, as ALTER SYSTEM sets them, or in a manager's YAML."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.importing.readers import psql_tables
from pgdyno.importing.readers.conf import ALTERED, MAX_FILE_BYTES, NAME, SHOWN, Conf
from pgdyno.inputs import yaml_text
from pgdyno.inputs.source import Source, unreadable_lines
from pgdyno.settings.catalogue import KNOWN_NAMES, is_only_shown
from pgdyno.settings.spellings import in_largest_unit
from pgdyno_agent.formats import conf, sql

VALUE_TITLES = ("setting", "current_setting", "value", "parametervalue")
STRING = r"[eE]'(?:[^'\\]|\\.|'')*+'|'(?:[^']|'')*+'|\"[^\"]*+\""
ITEM = rf"(?:{STRING}|[-+\w.]++)"
ALTERING = re.compile(r"\bALTER\s+SYSTEM\s+(?=(?:RE)?SET\s)", re.IGNORECASE)
STATEMENT = re.compile(
    rf'(?:RE)?SET\s+"?(?P<name>{NAME})"?(?:\s*(?:=|\sTO\b)\s*(?P<value>{ITEM}(?:\s*,\s*{ITEM})*+))?[ \t]*(?:;|$|")',
    re.IGNORECASE | re.MULTILINE,
)
IN_YAML = re.compile(r'^[ \t{-]*+"?(postgresql|parameters)"?: *(\{.*|#.*)?$|"parameters": *\{', re.MULTILINE)
# Patroni takes these from its shared configuration alone.
NEVER_LOCAL = re.compile(
    r"max_(connections|locks_per_transaction|worker_processes|prepared_transactions|wal_senders|replication_slots)"
    r"|wal_(level|log_hints|keep_size|keep_segments)|track_commit_timestamp"
)


def shows_settings(text: str) -> bool:
    return _is_yaml(text) or _is_script(text) or bool(_in_tables(text[: 64 << 10]).settings)


def read_shown(source: Source) -> Conf | None:
    """None if it has none of these forms."""
    text = source.text(MAX_FILE_BYTES)
    try:
        found = _in_yaml(text) if _is_yaml(text) else _in_script(text) if _is_script(text) else _in_tables(text)
    except BadInput as error:
        raise BadInput(f"{source.name}: {error}") from None
    if found.layer == SHOWN and not found.settings:
        return None
    found.files = [Path(os.path.realpath(source.path))]
    found.warnings += [unreadable_lines(found.unreadable)] * bool(found.unreadable)
    found.warnings = [f"{source.name}: {warning}" for warning in found.warnings]
    return found


def _is_script(text: str) -> bool:
    """A server's log may quote one, and a conf file's comments."""
    lines = (line for line in text.split("\n") if re.search(r"(?i)\bALTER\s+SYSTEM(\s+(RE)?SET\b|\s*$)", line))
    return any(not re.match(r"\s*(#|--)|.*(statement|STATEMENT): ", line) for line in lines) and "LOG: " not in text


def _in_script(text: str) -> Conf:
    found, plain = Conf(layer=ALTERED), sql.without_comments(text)
    for start in ALTERING.finditer(plain):
        statement = STATEMENT.match(plain, start.end())
        if not statement or (not statement["value"] and statement[0][0] in "sS"):
            found.unreadable += 1
        elif (name := statement["name"].lower()) == "all":
            found.settings.clear()
        elif (statement["value"] or "default").lower() == "default":
            if found.settings.pop(name, None) is None:
                found.warnings.append(f"it resets {name}, whose value is then that of postgresql.conf")
        else:
            found.settings[name] = ", ".join(map(_literal, re.findall(ITEM, statement["value"])))
    if not found.settings:
        raise BadInput("none of its ALTER SYSTEM statements sets a value that can be read")
    return found


def _literal(item: str) -> str:
    if item[:2].lower() == "e'":
        item = re.sub(r"\\(.)", r"\1", item[1:])
    return item[1:-1].replace("''", "'") if item[0] in "'\"" else item


def _is_header(titles: list[str]) -> bool:
    """A listing has a row for each setting, and SHOW has a column."""
    is_listing = bool({"name", "parametername"} & set(titles) and set(VALUE_TITLES) & set(titles))
    return is_listing or (len(titles) == 1 and titles[0] in KNOWN_NAMES and "_" in titles[0])


def _in_tables(text: str) -> Conf:
    found = Conf(layer=SHOWN)
    rows = list(psql_tables.rows_in(text, _is_header)) or list(_without_titles(text))
    for row in rows:
        cells = {"name": min(row), "setting": row[min(row)]} if row and len(row) == 1 else row or {}
        name = cells.get("name", cells.get("parametername", "")).lower()
        value = next((cells[title] for title in VALUE_TITLES if title in cells), None)
        if value is None or not conf.NAME.fullmatch(name):
            found.unreadable += bool(name) or row is None
        elif not is_only_shown(name) and cells.get("source") not in ("client", "session"):
            found.settings[name] = in_largest_unit(value, cells.get("unit", ""))
    return found if found.settings.keys() & KNOWN_NAMES else Conf(layer=SHOWN)


def _without_titles(text: str) -> Iterator[psql_tables.Row]:
    """What `psql --tuples-only` prints of SHOW ALL, or of a name, a setting and perhaps a unit."""
    rows = [[cell.strip() for cell in line.split("|")] for line in text.split("\n") if line.strip()]
    known = [cells for cells in rows if len(cells) > 1 and cells[0].lower() in KNOWN_NAMES]
    for cells in (cells for cells in rows if len(cells) > 1) if 2 * len(known) > len(rows) else ():
        yield dict(zip(("name", "setting", "unit"), cells, strict=False))


def _is_yaml(text: str) -> bool:
    names = re.findall(r'[\s{,]"?(\w+)"?: ', text) if IN_YAML.search(text) and "parameters" in text else []
    return bool(KNOWN_NAMES.intersection(names) - {"port", "role", "ssl"})


def _parameters(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], dict[str, object]]]:
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        if key == "parameters" and path[-1:] in ((), ("postgresql",)) and isinstance(child, dict):
            yield path, child
        else:
            yield from _parameters(child, (*path, str(key)))


def _in_yaml(text: str) -> Conf:
    """A node's own parameters have the last word over those that Patroni shares."""
    blocks = [each for document in yaml_text.documents(text.encode(), "it") for each in _parameters(document)]
    shared = [block for path, block in blocks if "dcs" in path]
    own = [block for path, block in blocks if "dcs" not in path]
    if len(shared) > 1 or len(own) > 1:
        raise BadInput("it describes several clusters; import each under a name of its own")
    if not blocks:
        raise BadInput("it has no `parameters` under `postgresql`, where Patroni and CloudNativePG keep them")
    found = Conf()
    for block in (*shared, *own):
        for name, value in ((name.lower(), value) for name, value in block.items() if value is not None):
            if isinstance(value, dict) or "{{" in str(value):
                found.unreadable += 1
            elif name not in found.settings or not NEVER_LOCAL.fullmatch(name):
                found.settings[name] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return found
