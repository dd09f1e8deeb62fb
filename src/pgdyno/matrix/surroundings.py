"""The sections `machine`, `standby` and `pooler`: what production has around its server."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from pgdyno.errors import BadInput
from pgdyno.inputs.hardware import Memory
from pgdyno.inputs.validation import Milliseconds, Schema, one_of, validate
from pgdyno.matrix import settings
from pgdyno.model.factors import Section
from pgdyno.model.hosts import Hardware
from pgdyno.model.surroundings import labels_of_machine
from pgdyno_agent.formats.files import Json
from pgdyno_agent.formats.spec import PoolerSpec, StandbySpec

NONE = "none"


def _off_as_none(value: object) -> object:
    return NONE if str(value).lower() in ("off", "false") else value


class Machine(Schema):
    memory: Memory | None = None  #: All that the server gets, the kernel's cache of its files included.
    cpus: int | None = Field(None, ge=1, le=4096)  #: How many of the host's it may run on.


class Standby(Schema):
    synchronous: bool = False  #: Whether commits wait for it, as far as `synchronous_commit` says.
    delay: Annotated[Milliseconds, Field(le=1000)] = 0  #: Added to the round trip between the two.
    promote: bool = True  #: Whether a `crash_test` fails over to it, or recovers the primary.
    settings: dict[str, str] = {}  #: Its own. It has the primary's otherwise.


class Pooler(Schema):
    #: `transaction`, `session`, or `none` for no pooler.
    mode: Annotated[str, one_of("mode", ("transaction", "session", NONE)), BeforeValidator(_off_as_none)] = (
        "transaction"
    )
    size: int = Field(20, ge=1, le=10_000)  #: The server's connections for each role.


SCHEMAS: dict[Section, type[Schema]] = {"machine": Machine, "standby": Standby, "pooler": Pooler}


def resolve(sections: dict[Section, Json]) -> Json:
    """The keys of a trial's spec."""
    found: Json = {}
    if sections["machine"]:
        machine = validate(Machine, sections["machine"], "machine.")
        limits = {"memory_bytes": machine.memory, "cpus": machine.cpus}
        found["machine"] = {key: value for key, value in limits.items() if value}
    if fields := dict(sections["standby"]):
        own = {key.partition(".")[2]: fields.pop(key) for key in list(fields) if key.startswith("settings.")}
        standby = validate(Standby, fields, "standby.")
        try:
            own = settings.resolve(own)
        except BadInput as error:
            error.key = f"standby.{error.key}"
            raise
        found["standby"] = StandbySpec(
            synchronous=standby.synchronous, delay_ms=standby.delay, promote=standby.promote, settings=own
        )
    if sections["pooler"] and (pooler := validate(Pooler, sections["pooler"], "pooler.")).mode != NONE:
        found["pooler"] = PoolerSpec(mode=pooler.mode, size=pooler.size)
    return found


def machine_like(hardware: Hardware) -> Json:
    """The section for a machine, as far as it is known."""
    return labels_of_machine(hardware)
