"""What a capture is asked for, and what it says before and after."""

from typing import Annotated, TypedDict

from pydantic import Field

from pgdyno.inputs.hardware import DescribedHardware
from pgdyno.inputs.validation import Bytes, Seconds


class Request(DescribedHardware):
    dsn: str = Field(min_length=1, max_length=4096, repr=False)
    period: Annotated[Seconds, Field(ge=1, le=86400)] = 300
    sample: bool = False
    max_size: Bytes = 1 << 30


class CapturePlan(TypedDict):
    """`changes` has each setting that it would change for the time, as it is and as it would be."""

    server: str
    changes: dict[str, tuple[str, str]]
    summary: list[str]


class Captured(TypedDict):
    """`covered_pct` is the share of the server's statement time that a sample has."""

    matrix: str
    seconds: float
    log_bytes: int
    covered_pct: float | None
    notes: list[str]


class Capturing(TypedDict):
    """Of one in the background, which has a `result` or an `error` once it has ended."""

    running: bool
    phase: str | None
    result: Captured | None
    error: str | None
