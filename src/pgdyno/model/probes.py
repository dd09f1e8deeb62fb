"""A probe is one run of pg_test_fsync on one volume."""

from typing import TypedDict

from pgdyno.model.states import ProbeVerdict
from pgdyno_agent.formats.bundle import VolumeFacts
from pgdyno_agent.formats.spec import VolumeSpec


class ProbeFindings(TypedDict, total=False):
    """One that failed has only the first four. `labels` are an imported one's."""

    state: str
    error: str | None
    asked: VolumeSpec
    stand_in: str | None
    storage: VolumeFacts
    kernel: str
    engine: dict[str, str | None]
    flushes: int | None
    one_write_ops_per_s: dict[str, float]
    two_writes_ops_per_s: dict[str, float]
    labels: dict[str, str]


class Probe(ProbeFindings, total=False):
    """Its verdict is not stored, since a later power cut can change it."""

    id: int
    host: str
    created: float
    bundle: str | None
    verdict: ProbeVerdict
    reason: str
    wal_sync_method: str | None
