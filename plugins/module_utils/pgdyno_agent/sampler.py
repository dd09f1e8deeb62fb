"""Reads the counters of the server, the kernel and the devices at one moment."""

from __future__ import annotations

import time
from pathlib import Path

from . import blockdev, facts, processes
from .files import Json
from .server import Session

QUERY = """
SELECT jsonb_build_object(
    'lsn', pg_current_wal_insert_lsn() - '0/0',
    'reported_wal_bytes', (SELECT wal_bytes FROM pg_stat_wal),
    'reported_write_bytes', {written},
    'wal_used_bytes', sum(size) FILTER (WHERE name <= (SELECT pg_walfile_name(pg_current_wal_insert_lsn()))),
    'wal_folder_bytes', sum(size))
FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{{24}}$'"""
WRITTEN_SINCE_18 = "(SELECT sum(write_bytes) FROM pg_stat_io WHERE object = 'wal' AND context = 'normal')"
CPU_STATES = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")


class Sampler:
    def __init__(self, session: Session, major: int, devices: dict[str, str]) -> None:
        self.samples: list[Json] = []
        self._session = session
        self._devices = devices
        self._query = QUERY.format(written=WRITTEN_SINCE_18 if major >= 18 else "NULL")

    def take(self, client_pid: int | None = None) -> Json:
        memory = facts.memory()
        with Path("/proc/stat").open() as stream:
            ticks = map(int, stream.readline().split()[1:])
        sample = {
            "time": time.time(),
            "cpu_ticks": dict(zip(CPU_STATES, ticks)),
            "client_cpu_s": processes.cpu_seconds(client_pid) if client_pid else None,
            "dirty_bytes": memory["Dirty"],
            "writeback_bytes": memory["Writeback"],
            "devices": {role: blockdev.counters(device) for role, device in self._devices.items()},
            **self._session.ask(self._query),
        }
        self.samples.append(sample)
        return sample
