"""What every tool's descriptor has. A new one is a subclass in a file of this folder that is named after the tool."""

from collections.abc import Container, Iterator, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, Seconds, one_of
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Caveat, Json
from pgdyno_agent.formats.bundle import Transactions
from pgdyno_agent.formats.spec import InputSpec, WorkloadSpec

MAX_SCRIPT_BYTES = 128 << 10
GUESSED_TPS = 1000


class Workload(Schema):
    """The fields are the keys under `workload`."""

    # The keys that shape the loaded tables, the size first. Loading is given no others.
    # A tool without any has no tables, and needs the user's database.
    data_keys: ClassVar[tuple[str, ...]]
    # What to install: programs with the package that provides each, kinds of work that the agent knows, and a role.
    packages: ClassVar[dict[str, str]] = {}
    needs: ClassVar[tuple[str, ...]] = ()
    role: ClassVar[str | None] = None
    own_metrics: ClassVar[tuple[Metric, ...]] = ()
    is_steady: ClassVar[bool] = True  # Whether its throughput should be the same from second to second.

    tool: str = "pgbench"  #: `pgbench`, `dbt2`, `sysbench`, `replay` or `queries`.
    warmup: Seconds = 0  #: How long the load runs before it is measured.
    duration: Annotated[Seconds, Field(ge=1)] | None = None  #: How long it is measured, in whole seconds.
    setup: str = Field("", max_length=MAX_SCRIPT_BYTES)  #: SQL to run once, after loading. It can use `:scale`.
    prepare: str = Field("", max_length=MAX_SCRIPT_BYTES)  #: SQL to run unmeasured in each trial, before the load.
    #: `cold` drops the files from the kernel's cache, and `hot` also reads the tables into shared buffers.
    cache: Annotated[str, one_of("cache state", ("warm", "cold", "hot"))] = "warm"
    keep_log: bool = False  #: Keeps the raw transaction logs in the bundle.

    def for_hosts(self) -> Json:
        """Defaults filled in, units fixed, and the files that it names read."""
        common = self.model_dump(exclude={"warmup", "duration"})
        return {**common, "warmup_s": self.warmup, "duration_s": self.duration}

    @staticmethod
    def on_own_database(workload: WorkloadSpec, given: Container[str]) -> WorkloadSpec:
        """The workload for the user's data, in place of the tool's tables. `given` are the keys that the user set."""
        raise BadInput(
            f"{workload['tool']} runs only on its own tables; use pgbench's scripts, or a replay", "database"
        )

    @staticmethod
    def expected_seconds(workload: WorkloadSpec) -> float:
        counted = (
            (workload.get("transactions") or 0) * workload.get("clients", 1) / (workload.get("rate") or GUESSED_TPS)
        )
        return float(workload["warmup_s"] + (workload["duration_s"] or counted))

    @staticmethod
    def table_bytes(data: Mapping[str, Any]) -> int:
        """What the tables will take, given the values of the `data_keys`."""
        raise NotImplementedError

    @staticmethod
    def table_inputs(data: Mapping[str, Any]) -> list[InputSpec]:
        """What a host needs from the controller to load those tables."""
        return []

    @staticmethod
    def read_own_metrics(log: Transactions) -> dict[str, float]:
        return {}

    @staticmethod
    def own_caveats(log: Transactions) -> Iterator[Caveat]:
        yield from ()
