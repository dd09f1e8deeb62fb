"""What a standby must have at least as high as its primary: raise it there first, and lower it there last."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TypedDict

from ..formats.applied import listed
from ..formats.errors import Refused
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
# A backup or an archiver of WAL replays nothing. An idle slot may be that of a standby that is down.
PEER = """
SELECT json_build_object('cluster', system_identifier::text, 'is_standby', pg_is_in_recovery(), 'replicas', ARRAY(
    SELECT concat_ws(' at ', r.application_name, host(r.client_addr))
    FROM pg_stat_replication r JOIN pg_stat_activity a USING (pid) WHERE datid IS NULL AND replay_lsn IS NOT NULL
    UNION ALL
    SELECT 'the idle slot ' || slot_name FROM pg_replication_slots
    WHERE slot_type = 'physical' AND NOT active AND restart_lsn IS NOT NULL))
FROM pg_control_system()"""


class Peer(TypedDict):
    """A server of the run, with the standbys that it feeds."""

    cluster: str
    is_standby: bool
    replicas: list[str]


def refuse_outgrowing(own: Peer, peers: list[Peer], vouched_for: int, raised: dict[str, int]) -> None:
    """The `peers` include this primary, unless it is alone in the run."""
    cluster = [peer for peer in peers or [own] if peer["cluster"] == own["cluster"]]
    replicas = [replica for peer in cluster for replica in peer["replicas"]]
    if (missing := len(replicas) - sum(peer["is_standby"] for peer in cluster)) > vouched_for:
        raise Refused(
            f"a standby stops replaying unless it has {listed(raised)} first, and this run lacks {missing} of this "
            f"server's standbys ({', '.join(replicas)}). Put them all in the inventory. Or raise it on them yourself, "
            f"and then give this host `pgdyno_apply_standbys: {missing}`"
        )


def too_low(launch: Launch, wanted: dict[str, int]) -> dict[str, str]:
    """The primary's value of each that is wanted lower."""
    if not wanted:
        return {}
    control = commands.run([Path(launch["program"]).with_name("pg_controldata"), launch["data"]])
    primary = dict(re.findall(r"^(\w+) setting: +(\d+)", control, re.MULTILINE))
    needed = {name: primary[AT_LEAST_THE_PRIMARYS[name]] for name in wanted}
    return {name: value for name, value in needed.items() if wanted[name] < int(value)}
