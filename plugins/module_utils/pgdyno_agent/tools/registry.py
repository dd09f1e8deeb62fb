"""The tools, by their name in `workload.tool`. Ansible sends a host only the files that an import names."""

from __future__ import annotations

from .dbt2 import Dbt2
from .load import Load
from .pgbench import Pgbench
from .replay.load import Replay
from .sysbench import Sysbench

TOOLS: dict[str, type[Load]] = {"pgbench": Pgbench, "dbt2": Dbt2, "sysbench": Sysbench, "replay": Replay}
