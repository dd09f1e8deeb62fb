"""What each version of PostgreSQL takes, for values that no server has seen, such as an import's labels."""

import functools
from pathlib import Path

import msgspec

from pgdyno.inputs.validation import likely
from pgdyno.matrix import catalogue
from pgdyno.matrix.catalogue import Catalogue, Entry
from pgdyno.model.machines import NEWEST_VERSION, OLDEST_VERSION
from pgdyno.model.settings import KNOWN_NAMES, PATCHED_DEFAULTS
from pgdyno.model.spellings import as_the_server_takes

# Other builds and systems than the catalogues' have these.
OTHER_OPTIONS = {"io_method": ["io_uring"], "wal_sync_method": ["fsync_writethrough"]}
# The server refuses less only as it starts: two WAL segments, and one connection beyond the superusers' three.
LEAST_AT_START = {"max_wal_size": "32", "min_wal_size": "32", "max_connections": "4"}


@functools.cache
def catalogue_of(major: int) -> Catalogue:
    """catalogue-older.json has what differs in each version from the next, with null for what it lacks.

    It is of builds with lz4 and zstd.
    """
    if major >= NEWEST_VERSION:
        return catalogue.shipped("stock")
    text = Path(__file__).with_name("catalogue-older.json").read_bytes()
    changes = msgspec.json.decode(text, type=dict[int, dict[str, Entry | None]]).get(major, {})
    return {name: entry for name, entry in (catalogue_of(major + 1) | changes).items() if entry}


@functools.lru_cache(1000)
def _meant_by(name: str) -> str | None:
    return None if name in KNOWN_NAMES else likely(name, KNOWN_NAMES)


def refusal(name: str, value: str, major: int | None) -> str | None:
    """Why that version would not start with it. Without a version, why none would."""
    every = range(NEWEST_VERSION, OLDEST_VERSION - 1, -1)
    majors = [min(NEWEST_VERSION, max(OLDEST_VERSION, major))] if major else every
    title = f"PostgreSQL {major}" if major else "PostgreSQL"
    entries = [entry for each in majors if (entry := catalogue_of(each).get(name))]
    entries += [catalogue.shipped("patched")[name]] if name in PATCHED_DEFAULTS else []
    if not entries:
        is_retired = name in KNOWN_NAMES and not any(name in catalogue_of(each) for each in every)
        meant = _meant_by(name)
        may_be_new = (major or 0) > NEWEST_VERSION and name not in KNOWN_NAMES and not meant
        if "." in name or may_be_new or (is_retired and (major or 0) < OLDEST_VERSION):
            return None
        return f"{title} has no setting {name}" + f" (the nearest is {meant})" * bool(meant)
    if entries[0]["context"] == "internal":
        return f"{title} only shows {name}"
    word, entries = as_the_server_takes(name, unquoted(value)).lower(), [_at_start(name, each) for each in entries]
    if word == "default" or any(catalogue.fits(name, each, word) for each in entries):
        return None
    return f"{title} rejects {name} = {value[:60]}: it takes {catalogue.takes(entries[0])}"


def slip(name: str, value: str, major: int | None) -> str | None:
    """A refusal that shows a label to be wrong. A name that is like none of PostgreSQL's may be a fork's."""
    return refusal(name, value, major) if name in KNOWN_NAMES or _meant_by(name) else None


def _at_start(name: str, entry: Entry) -> Entry:
    options = entry["options"] and [*entry["options"], *OTHER_OPTIONS.get(name, [])]
    return entry | {"options": options, "min": LEAST_AT_START.get(name, entry["min"])}


def unquoted(value: str) -> str:
    """A value that was copied from a configuration file has that file's quotes."""
    inner = value[1:-1]
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" and value[0] not in inner
    return inner if is_quoted and not inner.startswith("$") else value
