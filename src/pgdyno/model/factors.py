"""Factors are a matrix's keys with their values, such as settings.work_mem. Some are choices, and some are given."""

import textwrap
from collections.abc import Mapping
from typing import Literal, TypeVar, get_args

Value = str | int | float
Factors = dict[str, Value]
Section = Literal["workload", "settings", "storage", "kernel", "schema", "per_query", "machine", "standby", "pooler"]
SECTIONS: tuple[Section, ...] = get_args(Section)
DEFAULT = "default"  # Stands for the value of a setting that was left alone.
VOLUME_PREFIXES = {"data": "storage.", "wal": "storage.wal_"}
SCHEMA, DELAY, LONGEST_SQL = "schema.sql", "standby.delay", 100
V = TypeVar("V")


def section_of(key: str) -> Section | None:
    """`engine` and `variant` are in none."""
    head, dot, _ = key.partition(".")
    return head if dot and head in SECTIONS else None


def name_of(key: str) -> str:
    """The key without its section."""
    return key.partition(".")[2] if section_of(key) else key


def within(section: Section, factors: Mapping[str, V]) -> dict[str, V]:
    """The factors of one section, by name."""
    return {name_of(key): value for key, value in factors.items() if section_of(key) == section}


def by_section(factors: Mapping[str, V]) -> dict[Section, dict[str, V]]:
    sections: dict[Section, dict[str, V]] = {section: {} for section in SECTIONS}
    for key, value in factors.items():
        if section := section_of(key):
            sections[section][key[len(section) + 1 :]] = value
    return sections


def keyed(section: Section, values: Mapping[str, V]) -> dict[str, V]:
    """The reverse of `within`."""
    return {f"{section}.{name}": value for name, value in values.items()}


def is_given(key: str) -> bool:
    """A user is given the workload, the machine and the distance to the standby. The rest they can choose."""
    return section_of(key) in ("workload", "machine") or key == DELAY


def given_in(factors: Mapping[str, V]) -> dict[str, V]:
    return {key: value for key, value in factors.items() if is_given(key)}


def choices_in(factors: Mapping[str, V]) -> dict[str, V]:
    return {key: value for key, value in factors.items() if not is_given(key)}


def short_key(key: str) -> str:
    """Some names say too little without their section."""
    return key if section_of(key) in ("kernel", "schema", "machine", "standby", "pooler") else name_of(key)


def describe_factors(factors: Mapping[str, object]) -> str:
    return ", ".join(f"{short_key(key)}={brief(key, value)}" for key, value in factors.items())


def brief(key: str, value: object) -> str:
    """A schema change can be pages of SQL."""
    return textwrap.shorten(str(value), LONGEST_SQL, placeholder=" ...") or "none" if key == SCHEMA else str(value)
