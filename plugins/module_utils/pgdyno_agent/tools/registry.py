"""The workloads, by their name in `workload.tool`."""

from __future__ import annotations

from .dbt2 import Dbt2
from .load import Load
from .pgbench import Pgbench

TOOLS: dict[str, type[Load]] = {"pgbench": Pgbench, "dbt2": Dbt2}
