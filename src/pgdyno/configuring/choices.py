"""A value for a setting, with what it rests on."""

from dataclasses import dataclass
from typing import Literal

Basis = Literal["measured", "scaled", "rule"]


@dataclass(frozen=True)
class Choice:
    """`experiment` is the id of the experiment or observation that it comes from."""

    value: str
    basis: Basis
    reason: str
    experiment: int | None = None


Choices = dict[str, Choice]
