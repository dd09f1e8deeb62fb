"""The tools, by their name in `workload.tool`. Ansible sends a host only the files that an import names."""

from __future__ import annotations

from .dbt2 import Dbt2
from .pgbench import Pgbench
from .queries import Queries
from .replay.tool import Replay
from .sysbench import Sysbench
from .tool import Tool

TOOLS: dict[str, type[Tool]] = {
    "pgbench": Pgbench,
    "dbt2": Dbt2,
    "sysbench": Sysbench,
    "replay": Replay,
    "queries": Queries,
}
