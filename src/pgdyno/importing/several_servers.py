"""Tells when the logs of one import are not one server's."""

import itertools
from collections import defaultdict

from pgdyno.errors import BadInput
from pgdyno.importing.readers.server_log import Origin
from pgdyno.results.checkpoint_log import Logged

MOST_NAMED = 8


def refuse_several(named: set[str], events: list[tuple[Logged, Origin]]) -> None:
    """`events` are oldest first."""
    if len(named) > 1:
        raise BadInput(
            f"the log has lines of {len(named)} servers: {', '.join(sorted(named)[:MOST_NAMED])}. "
            f"Import one at a time, each under its own name, with the label host={min(named)}"
        )
    if processes := _side_by_side(events):
        raise BadInput(
            f"the log has lines of several servers, whose checkpointers are the processes "
            f"{', '.join(processes[:MOST_NAMED])}. Import one at a time, each under its own name, with the label "
            f"host={processes[0]}"
        )
    positions = [origin.wal_position for _, origin in events if origin.wal_position is not None]
    if sum(later < earlier for earlier, later in itertools.pairwise(positions)) > max(1, len(positions) / 10):
        raise BadInput(
            "the log has lines of several servers, since its WAL positions go back and forth. "
            "Import each one's lines alone"
        )


def _side_by_side(events: list[tuple[Logged, Origin]]) -> list[str]:
    """A server has one checkpointer until it restarts. In a container, a later one may have an earlier one's id."""
    returns: dict[str, int] = defaultdict(int)
    running: set[str] = set()
    last = ""
    for event, origin in events:
        if "total_s" in event or not origin.process:
            continue
        if {"shutdown", "end-of-recovery"} & set(event["cause"].split()):
            running.clear()
            continue
        if origin.process != last and origin.process in running:
            returns[origin.process] += 1
            returns[last] += 0
        running.add(last := origin.process)
    return sorted(returns) if sum(returns.values()) > 1 else []
