"""A value for a setting, with what it rests on."""

from dataclasses import dataclass
from typing import Literal

from pgdyno.model.spellings import unit_of
from pgdyno_agent.formats import conf

Basis = Literal["measured", "scaled", "rule"]


@dataclass(frozen=True)
class Choice:
    """`experiment` is the id of the experiment or observation that it comes from."""

    value: str
    basis: Basis
    reason: str
    experiment: int | None = None


Choices = dict[str, Choice]


def bytes_of(name: str, value: str) -> float:
    """A bare number is in the setting's own unit."""
    unit = unit_of(name) or "B"
    return (
        (conf.in_unit(value, unit) or 0)
        * (conf.in_unit("1" + unit.lstrip("8"), "B") or 1)
        * (8 if unit == "8kB" else 1)
    )
