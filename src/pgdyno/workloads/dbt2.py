"""DBT-2, the TPC-C-like kit."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import SECONDS, in_units
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Json
from pgdyno.workloads.descriptor import Workload
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.bundle import Transactions

BYTES_PER_WAREHOUSE = 120 << 20
DBT2_TYPES = ("new_order", "payment", "order_status", "delivery", "stock_level")
LATENCIES = {
    "mean": "mean",
    "stddev": "deviation of",
    "p90": "90th percentile",
    "p99": "99th percentile",
    "max": "worst",
}


def _of_type(kind: str) -> list[Metric]:
    title, is_minor = kind.replace("_", " ").title(), kind != "new_order"
    return [
        Metric(f"{kind}_count", f"{title} transactions", "", higher_is_better=True, is_detail=True),
        Metric(f"{kind}_rollbacks", f"{title} rollbacks", "", is_detail=True),
        *(
            Metric(f"{kind}_{name}_ms", f"{words} {title} latency", "ms", is_detail=is_minor)
            for name, words in LATENCIES.items()
        ),
    ]


def _think_time(value: object) -> object:
    """Whole seconds, since the kit drops fractions, or TPC-C's own keying and think times."""
    word = str(value).lower()
    if word == "spec" or (word != "1" and conf.boolean(word)):
        return "spec"
    seconds = 0.0 if word == "none" or conf.boolean(word) is False else in_units(value, SECONDS, "s", "s")
    if not (seconds.is_integer() and 0 <= seconds <= 3600):
        raise ValueError("give whole seconds up to an hour, or `spec` for TPC-C's keying and think times")
    return int(seconds)


class Dbt2(Workload):
    data_keys = ("warehouses",)
    needs = ("dbt2",)
    role = "pgdyno_dbt2"
    own_metrics = tuple(metric for kind in DBT2_TYPES for metric in _of_type(kind))

    warehouses: int = Field(1, ge=1, le=100_000)  #: The size of the database.
    connections: int | None = Field(None, ge=1, le=1000)  #: Default: one for each warehouse.
    think_time: Annotated[Any, BeforeValidator(_think_time)] = 0  #: Whole seconds, or `spec` for TPC-C's.

    def for_hosts(self) -> Json:
        connections = self.connections or min(self.warehouses, 1000)
        if (self.duration or 0) < 2:
            raise BadInput("DBT-2 needs one, of 2s or more", "workload.duration")
        if self.think_time and connections > self.warehouses:
            raise BadInput("with a think_time there can be at most one for each warehouse", "workload.connections")
        return {**super().for_hosts(), "connections": connections, "scale": self.warehouses}

    @staticmethod
    def table_bytes(data: Mapping[str, int]) -> int:
        return data["warehouses"] * BYTES_PER_WAREHOUSE

    @staticmethod
    def read_own_metrics(log: Transactions) -> dict[str, float]:
        by_type = {f"{kind}_{name}": value for kind, own in log.get("types", {}).items() for name, value in own.items()}
        return {"notpm": log["notpm"], **by_type} if "notpm" in log else by_type
