"""Reads the counters of the server, the kernel and the devices at one moment."""

from __future__ import annotations

import time

from ..devices import blockdev
from ..formats.bundle import Sample, ServerCounters
from ..host import facts
from .database import Session

QUERY = """
SELECT jsonb_build_object(
    'lsn', pg_current_wal_insert_lsn() - '0/0',
    'reported_wal_bytes', (SELECT wal_bytes FROM pg_stat_wal),
    'reported_write_bytes', {written},
    'wal_used_bytes', sum(size) FILTER (WHERE name <= (SELECT pg_walfile_name(pg_current_wal_insert_lsn()))),
    'wal_folder_bytes', sum(size))
FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{{24}}$'"""
WRITTEN_SINCE_18 = "(SELECT sum(write_bytes) FROM pg_stat_io WHERE object = 'wal' AND context = 'normal')"
# A backend reports its statistics as it exits, just after its client has gone.
STATISTICS_DELAY_S = 0.05


class Sampler:
    def __init__(self, session: Session, major: int, devices: dict[str, str]) -> None:
        self.samples: list[Sample] = []
        self._session = session
        self._devices = devices
        self._query = QUERY.format(written=WRITTEN_SINCE_18 if major >= 18 else "NULL")

    def take(self) -> None:
        self.take_at(time.time(), facts.cpu_ticks())

    def take_at(self, now: float, ticks: dict[str, int]) -> None:
        """A paired trial has its own clock, and counts only the ticks of its own turns."""
        memory = facts.memory()
        devices = {role: blockdev.counters(device) for role, device in self._devices.items()}
        counters: ServerCounters = self._session.ask(self._query)
        self.samples.append(
            {
                "time": now,
                "cpu_ticks": ticks,
                "dirty_bytes": memory["Dirty"],
                "writeback_bytes": memory["Writeback"],
                "devices": devices,
                **counters,
            }
        )

    def take_last(self) -> None:
        time.sleep(STATISTICS_DELAY_S)
        self.take()
