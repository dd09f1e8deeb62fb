"""What a standby must have at least as high as its primary: raise it there first, and lower it there last."""

from __future__ import annotations

import re
from pathlib import Path

from ..system import commands
from .launch import Launch

# Each with its name in pg_controldata's output, where a standby keeps what its primary last said.
AT_LEAST_THE_PRIMARYS = {
    "max_connections": "max_connections",
    "max_worker_processes": "max_worker_processes",
    "max_wal_senders": "max_wal_senders",
    "max_prepared_transactions": "max_prepared_xacts",
    "max_locks_per_transaction": "max_locks_per_xact",
}
STANDBYS = "SELECT count(*) FROM pg_stat_replication"


def too_low(launch: Launch, wanted: dict[str, int]) -> dict[str, str]:
    """The primary's value of each that is wanted lower."""
    if not wanted:
        return {}
    control = commands.run([Path(launch["program"]).with_name("pg_controldata"), launch["data"]])
    primary = dict(re.findall(r"^(\w+) setting: +(\d+)", control, re.MULTILINE))
    needed = {name: primary[AT_LEAST_THE_PRIMARYS[name]] for name in wanted}
    return {name: value for name, value in needed.items() if wanted[name] < int(value)}
