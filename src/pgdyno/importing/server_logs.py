"""Puts the logs and the counts of one import together as one server's history."""

import itertools
from collections import defaultdict
from typing import Final

from pgdyno.errors import BadInput
from pgdyno.importing.gathered import Gathered
from pgdyno.importing.readers.kinds import SERVER_LOG
from pgdyno.importing.readers.runs import Findings
from pgdyno.importing.readers.server_log import (
    Counted,
    Origin,
    ServerLog,
    distinct_complaints,
    is_newest_first,
    read_server_log,
)
from pgdyno.inputs.source import NothingToImport, Source, unreadable_lines
from pgdyno.results.checkpoint_log import Logged, paired
from pgdyno_agent.formats.log_times import doubts_about

FIGURES: Final = ("buffers", "write_s", "sync_s", "total_s")
MOST_NAMED = 8


class ServerLogs:
    """One server's logs. A checkpoint may start in one file and end in the next. `host` picks one of several."""

    def __init__(self, host: str | None = None) -> None:
        self._host = host
        self._logs: dict[Source, ServerLog] = {}
        self._quiet: set[Source] = set()

    def read(self, source: Source) -> None:
        log = read_server_log(source)
        if log.events or log.hurried:
            self._logs[source] = log
            return
        self._quiet.add(source)
        cause = unreadable_lines(log.unreadable) if log.unreadable else "is log_checkpoints on?"
        cause = "it is damaged or cut short" if log.is_cut else cause
        raise NothingToImport(f"{source.name} is a server log, but no checkpoint was found in it: {cause}")

    def add_to(self, gathered: Gathered) -> set[Source]:
        """Returns the logs that had no checkpoint, which is no fault beside others that have."""
        if not self._logs:
            return set()
        self._keep_the_hosts_own()
        logs = list(self._logs.values())
        ends = [event for log in logs for event in log.events if "buffers" in event]
        hurried = distinct_complaints(each for log in logs for each in log.hurried)
        unreadable = sum(log.unreadable for log in logs)
        if not ends and not hurried:
            problem = f"{next(iter(self._logs)).name}: a checkpoint starts in it, but no completion could be read"
            problem += "; its JSON is damaged or cut short" * any(log.is_cut for log in logs)
            gathered.kinds = [kind for kind in gathered.kinds if kind != SERVER_LOG]
            if not gathered.kinds:
                raise BadInput(problem + (f"; {unreadable_lines(unreadable)}" if unreadable else ""))
            gathered.warnings.append(problem)
            return set()
        for source, log in self._logs.items():
            gathered.add(Findings(warnings=_doubts(log), unreadable=log.unreadable), source)
        events = [both for log in logs for both in _oldest_first(log)]
        if all(event["time"] is not None for event, _ in events):
            events = sorted(_distinct(events), key=lambda both: both[0]["time"] or 0)
        else:
            gathered.warnings.append("some checkpoints have no time; put %m or %t in log_line_prefix")
        servers, zones = {name for log in logs for name in log.servers}, {zone for log in logs for zone in log.zones}
        refuse_several(servers, events)
        checkpoints = paired(event for event, _ in events)
        gathered.warnings += doubts_about(zones)
        gathered.facts |= {"completed": len(ends), **{name: [end[name] for end in ends] for name in FIGURES}}
        gathered.facts["causes"] = [each["cause"] for each in checkpoints if "buffers" in each]
        gathered.facts |= {"too_frequent_s": [gap for _, gap in hurried]} if hurried else {}
        gathered.server_log = {
            "checkpoints": checkpoints,
            "changes": [change for log in logs for change in log.changes],
            "versions": max(log.versions for log in logs),
            "exact_times": all(log.exact_times for log in logs),
            "hurried": hurried,
            "zones": sorted(zones),
            "server": min(servers, default=""),
            "unreadable": unreadable,
        }
        return self._quiet

    def _keep_the_hosts_own(self) -> None:
        names = {name.lower() for log in self._logs.values() for name in log.servers}
        names |= {origin.process for log in self._logs.values() for origin in log.origins}
        if self._host and self._host.lower() in names:
            self._logs = {source: read_server_log(source, self._host) for source in self._logs}


def add_counts(gathered: Gathered, counted: Counted) -> None:
    gathered.facts |= {"checkpoints_timed": counted["timed"], "checkpoints_requested": counted["requested"]}
    gathered.server_log = gathered.server_log or {
        "checkpoints": [],
        "changes": [],
        "versions": (9.0, 99),
        "exact_times": False,
    }
    gathered.server_log["counted"] = counted


def _doubts(log: ServerLog) -> list[str]:
    doubts = [unreadable_lines(log.unreadable)] if log.unreadable else []
    if log.is_cut:
        doubts.append("it is damaged or cut short, so some of its entries may be missing")
    shape = ["total_s" in event for event in (*log.events[:1], *log.events[-1:])]
    if shape == [True, False] and is_newest_first(log) is None:
        doubts.append("nothing shows whether it is oldest or newest first; if newest, its causes are each one off")
    return doubts


def _oldest_first(log: ServerLog) -> list[tuple[Logged, Origin]]:
    return list(zip(log.events, log.origins, strict=True))[:: -1 if is_newest_first(log) else 1]


def _distinct(events: list[tuple[Logged, Origin]]) -> list[tuple[Logged, Origin]]:
    """A server may write each message to several logs."""
    return list({tuple(event.items()): (event, origin) for event, origin in events}.values())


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
