"""The options that describe a machine."""

import contextlib
import re
from collections.abc import Iterator
from typing import Annotated

import typer

from pgdyno.errors import BadInput

Cpus = Annotated[str | None, typer.Option(metavar="N", help="The machine's CPU cores.")]
Memory = Annotated[str | None, typer.Option(metavar="SIZE", help="The memory that the server may use, such as 16GB.")]
Disk = Annotated[str | None, typer.Option(metavar="KIND", help="ssd, cloud or hdd.")]
DiskSize = Annotated[str | None, typer.Option(metavar="SIZE", help="The size of the WAL's disk, such as 500GB.")]
FIELD = re.compile(
    r"^(cpus|memory|disk_size|disk|connections|version|workload|period|name)(?=:)|`(like|cpus|memory)`", re.MULTILINE
)


@contextlib.contextmanager
def in_flags() -> Iterator[None]:
    """A message names the API's fields, and the user typed flags."""
    try:
        yield
    except BadInput as error:
        message = FIELD.sub(
            lambda match: "--" + (match[1] or match[2]).replace("_", "-").replace("period", "for"), str(error)
        )
        raise BadInput(message) from None
