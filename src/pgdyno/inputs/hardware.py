"""A machine as a user describes it."""

import re
from typing import Annotated, cast

from pydantic import BeforeValidator, Field

from pgdyno.inputs.validation import BYTES, Schema, in_units, one_of
from pgdyno.model.hosts import DISKS, Hardware

LEAST_MEMORY, MOST_MEMORY = 256 << 20, 32 << 40


def _size(value: object) -> int:
    """16G and 16Gi are how `free` and Kubernetes put it. A number as large as any memory is in bytes."""
    text = re.sub(r"(?i)(?<=[\d ])([MGT])i?$", r"\1B", str(value).strip())
    return int(text) if text.isdecimal() and int(text) >= LEAST_MEMORY else int(in_units(text, BYTES, None, "B"))


def _memory(value: object) -> int:
    if not LEAST_MEMORY <= (size := _size(value)) <= MOST_MEMORY:
        raise ValueError(f"expected from 256MB to 32TB, not {str(value)[:60]!r}")
    return size


def _disk_size(value: object) -> int:
    if not 1 << 30 <= (size := _size(value)) <= 1 << 60:
        raise ValueError(f"expected at least 1GB, not {str(value)[:60]!r}")
    return size


Memory = Annotated[int, BeforeValidator(_memory)]


class DescribedHardware(Schema):
    cpus: int | None = Field(None, ge=1, le=4096)
    memory: Memory | None = None
    disk: Annotated[str, one_of("disk", (*DISKS, "nvme"))] | None = None
    disk_size: Annotated[int, BeforeValidator(_disk_size)] | None = None

    def hardware(self) -> Hardware:
        disk = "ssd" if self.disk == "nvme" else self.disk
        stated = {"cpus": self.cpus, "memory_bytes": self.memory, "disk": disk, "disk_bytes": self.disk_size}
        return cast(Hardware, {key: value for key, value in stated.items() if value})
