"""Standbys and archives of a primary that writes its WAL in small chunks."""

import pytest

from engine_account import make_folder, run
from engine_cluster import ALL_ON, segments_recycled, wait_for
from engine_ledger import Ledger

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("chunk", [512, 1])]


def small_wal(chunk: int) -> dict:
    return ALL_ON | {"wal_write_chunk_size": chunk, "max_wal_size": "8MB", "min_wal_size": "8MB"}


def load_and_crash_twice(primary, ledger, settings: dict) -> None:
    """Each crash comes after twice as many segments were recycled as pg_wal holds."""
    for _ in range(2):
        ledger.start_load(primary, checkpoint_every_s=0.2)
        wait_for(lambda: segments_recycled(primary.log()) > 16, "segments to be recycled")
        primary.kill()
        ledger.collect()
        primary.start(settings)


def test_standby_follows_through_crashes_and_takes_over(chunk, new_cluster):
    settings = small_wal(chunk)
    primary, standby = new_cluster(), new_cluster()
    primary.initialise("--wal-segsize=1")
    primary.start(settings)
    ledger = Ledger(primary)
    primary.tool("pg_basebackup", "--checkpoint=fast", "--create-slot", "--slot=s", "--pgdata", standby.data)
    run(["touch", standby.data / "standby.signal"])
    follow = {
        "primary_conninfo": f"host={primary.home}",
        "primary_slot_name": "s",
        "wal_retrieve_retry_interval": "100ms",
        "wal_receiver_status_interval": "1s",
    }
    standby.start(settings | follow)

    load_and_crash_twice(primary, ledger, settings)
    end = primary.sql("SELECT pg_current_wal_flush_lsn()")
    wait_for(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{end}'") == "t", "the standby")
    standby.sql("CHECKPOINT")
    assert "restartpoint complete" in standby.log()
    primary.stop()

    standby.tool("pg_ctl", "promote")
    ledger.verify(standby)
    ledger.start_load(standby)
    standby.kill()
    ledger.collect()
    standby.start(settings)
    ledger.verify(standby)


def test_archive_recovery_restores_every_commit(chunk, new_cluster, workspace):
    archive = make_folder(workspace / "archive")
    settings = small_wal(chunk) | {"archive_mode": "on", "archive_command": f"cp %p {archive}/%f"}
    primary, restored = new_cluster(), new_cluster()
    primary.initialise("--wal-segsize=1")
    primary.start(settings)
    ledger = Ledger(primary)
    primary.tool("pg_basebackup", "--checkpoint=fast", "--wal-method=none", "--pgdata", restored.data)

    load_and_crash_twice(primary, ledger, settings)
    # Shutdown archives the last segment.
    primary.stop()

    run(["touch", restored.data / "recovery.signal"])
    restored.start(small_wal(chunk) | {"restore_command": f"cp {archive}/%f %p", "hot_standby": "off"})
    assert "archive recovery complete" in restored.log()
    ledger.verify(restored)
