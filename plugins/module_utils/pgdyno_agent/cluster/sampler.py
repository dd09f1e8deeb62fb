"""Reads the counters of the server, the kernel and the devices at one moment."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..devices import blockdev
from ..formats.bundle import Sample, ServerCounters
from ..host import facts
from .database import Session

QUERY = """
SELECT jsonb_build_object(
    'lsn', pg_current_wal_insert_lsn() - '0/0',
    'reported_wal_bytes', (SELECT wal_bytes FROM pg_stat_wal),
    'reported_write_bytes', {written},{lag}
    'wal_used_bytes', sum(size) FILTER (WHERE name <= (SELECT pg_walfile_name(pg_current_wal_insert_lsn()))),
    'wal_folder_bytes', sum(size),
    'autovacuum', ARRAY(SELECT query FROM pg_stat_activity WHERE backend_type = 'autovacuum worker' AND query <> ''),
    'counters', jsonb_strip_nulls({io} || (
        SELECT jsonb_build_object('temp_files', sum(temp_files), 'temp_bytes', sum(temp_bytes),
                                  'deadlocks', sum(deadlocks), 'buffer_reads', sum(blks_read))
        FROM pg_stat_database) || (
        SELECT jsonb_build_object('full_pages', wal_fpi, 'wal_buffers_full', wal_buffers_full) FROM pg_stat_wal)))
FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{{24}}$'"""
WRITTEN_SINCE_18 = "(SELECT sum(write_bytes) FROM pg_stat_io WHERE object = 'wal' AND context = 'normal')"
# The server clears the lag once the standby has caught up and there is nothing to send.
LAG = "'replay_lag_s', (SELECT max(coalesce(extract(epoch FROM replay_lag), 0)) FROM pg_stat_replication),"
IO_SINCE = 16
IO = """(
    SELECT jsonb_build_object(
        'client_writes', sum(writes) FILTER (WHERE backend_type = 'client backend' AND object = 'relation'),
        'client_extends', sum(extends) FILTER (WHERE backend_type = 'client backend' AND object = 'relation'),
        'client_fsyncs', sum(fsyncs) FILTER (WHERE backend_type = 'client backend' AND object = 'relation'),
        'checkpointer_writes', sum(writes) FILTER (WHERE backend_type = 'checkpointer' AND object = 'relation'),
        'bgwriter_writes', sum(writes) FILTER (WHERE backend_type = 'background writer' AND object = 'relation'),
        'autovacuum_pages', sum(hits + reads) FILTER (WHERE backend_type = 'autovacuum worker'),
        'wal_flushes', sum(fsyncs) FILTER (WHERE object = 'wal'))
    FROM pg_stat_io)"""
# A backend reports its statistics as it exits, just after its client has gone.
STATISTICS_DELAY_S = 0.05


class Sampler:
    def __init__(
        self,
        session: Session,
        major: int,
        devices: dict[str, str],
        on_sample: Callable[[int, float], None] = lambda *_: None,
        has_standby: bool = False,
    ) -> None:
        """`on_sample` gets each one's number, which is the load's second, and its time."""
        self.samples: list[Sample] = []
        self._session = session
        self._devices = devices
        written, io = WRITTEN_SINCE_18 if major >= 18 else "NULL", IO if major >= IO_SINCE else "'{}'::jsonb"
        self._query = QUERY.format(written=written, io=io, lag=LAG if has_standby else "")
        self._on_sample = on_sample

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
        self._on_sample(len(self.samples) - 1, now)

    def take_last(self) -> None:
        time.sleep(STATISTICS_DELAY_S)
        self.take()
