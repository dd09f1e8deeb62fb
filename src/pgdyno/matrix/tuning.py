"""The `tune` section, which makes an experiment a search."""

from typing import Annotated

from pydantic import Field

from pgdyno.inputs.validation import File, Schema, Seconds, Words

MAX_SEARCH_TRIALS = 1000


class Tune(Schema):
    trials: int | None = Field(None, ge=2, le=MAX_SEARCH_TRIALS)
    time: Annotated[Seconds, Field(ge=1)] | None = None
    conf: File | None = None
    space: Words | None = None
