"""What must hold when the storage is slow or particular. strace plays the bad disk."""

import re
import time

import pytest

from engine_account import IS_ROOT, attempt
from engine_cluster import PACED_CHECKPOINT, QUIET, wait_for
from engine_disk import loop_disk
from engine_trace import trace

pytestmark = pytest.mark.slow

FSYNC_S = 6
PAUSES = {
    "checkpointer_fsync_delay_threshold": "1s",
    "checkpointer_fsync_delay_ratio": 1,
    "checkpoint_completion_target": 0,
    "checkpoint_write_method": "sync",
    "log_min_messages": "debug1",
}


@pytest.fixture
def cluster(new_cluster):
    """Stopped, with a table t of 100 pages that have room for updates."""
    cluster = new_cluster()
    cluster.initialise()
    cluster.start()
    cluster.sql("""
        CREATE EXTENSION pg_buffercache;
        CREATE TABLE t (i int, pad char(1000) DEFAULT '') WITH (fillfactor = 10);
        INSERT INTO t SELECT generate_series(1, 100);
        VACUUM FREEZE""")
    cluster.table = cluster.sql("SELECT pg_relation_filepath('t')")
    cluster.stop()
    return cluster


def start_watched(cluster, settings: dict, *strace_options: str) -> None:
    """Starts the server with the calls on the table's file recorded, and perhaps tampered with."""
    strace = ["strace", "--daemonize", "-f", "--seccomp-bpf", "-qq", "-s0", "-o", cluster.home / "calls"]
    strace += ["--signal=none", "--trace=/^pwrite,fsync,fdatasync", "-P", cluster.data / cluster.table]
    cluster.start(QUIET | settings, wrapper=(*strace, *strace_options))


def watched_calls(cluster) -> list[tuple[str, str]]:
    return re.findall(r"^(\d+) +(\w+)\(", (cluster.home / "calls").read_text(), re.MULTILINE)


@pytest.fixture
def pausing(cluster):
    """Running, with the checkpointer at the start of a long pause after the table's first fsync."""
    start_watched(cluster, PAUSES, f"--inject=fsync:delay_exit={FSYNC_S}s:when=1")
    session = cluster.sql_in_background(f"UPDATE t SET i = i; {PACED_CHECKPOINT};", cluster.home / "out")
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'CheckpointSyncDelay'"
    wait_for(lambda: cluster.sql(waiting) == "1", "the pause")
    yield cluster
    session.kill()
    session.wait()


def pause_s(cluster) -> float:
    pattern = r"paused=([\d.]+) ms after time=\d{4,}"
    wait_for(lambda: re.search(pattern, cluster.log()), "the pause to end")
    return float(re.search(pattern, cluster.log())[1]) / 1000


def test_pause_gives_way_to_an_immediate_checkpoint(pausing):
    pausing.sql("CHECKPOINT")
    assert pause_s(pausing) < FSYNC_S - 1


def test_pause_gives_way_to_shutdown(pausing):
    pausing.stop()
    assert pause_s(pausing) < FSYNC_S - 1


def test_pause_outlasts_a_wakeup(pausing):
    pausing.tool("pg_ctl", "reload")
    assert FSYNC_S <= pause_s(pausing) < FSYNC_S * 1.5


def test_write_during_a_pause_gets_its_own_fsync(pausing):
    # The backend writes the pages itself, so only its request can make the next checkpoint sync the file.
    pausing.sql("UPDATE t SET i = i; SELECT pg_buffercache_evict_relation('t')")
    time.sleep(0.5)
    assert "paused=" not in pausing.log()
    pausing.sql("CHECKPOINT")

    calls = watched_calls(pausing)
    (checkpointer, _), (backend, _) = calls[0], calls[-2]
    assert backend != checkpointer
    assert calls == [
        *[(checkpointer, "pwrite64"), (checkpointer, "fdatasync")] * 100,
        (checkpointer, "fsync"),
        *[(backend, "pwrite64")] * 100,
        (checkpointer, "fsync"),
    ]


def test_slow_write_holds_up_no_update(cluster):
    settings = {"checkpoint_write_method": "sync", "checkpoint_write_combine_limit": 128}
    start_watched(cluster, settings, f"--inject=pwrite64:delay_exit={FSYNC_S}s:when=1")
    session = cluster.sql_in_background("UPDATE t SET i = i; CHECKPOINT;", cluster.home / "out")
    wait_for(lambda: watched_calls(cluster), "the write")
    cluster.sql("UPDATE t SET i = -i")
    assert session.poll() is None
    assert session.wait(60) == 0

    # The pages stayed dirty: with nothing left to replay, the second update is still there.
    cluster.sql("CHECKPOINT")
    cluster.kill()
    cluster.start()
    assert cluster.sql("SELECT count(*) FROM t WHERE i < 0") == "100"


def test_wal_of_a_whole_run_is_flushed_before_the_run_is_written(cluster):
    script = (
        "BEGIN\nUPDATE t SET i = i\n"
        "SELECT file_offset FROM pg_walfile_name_offset(pg_current_wal_insert_lsn())\nCHECKPOINT\n"
    )
    calls, output = trace(cluster, script, {"checkpoint_write_combine_limit": 128, "wal_write_chunk_size": 1})
    end_of_update = int(re.search(r'file_offset = "(\d+)"', output)[1])

    written = flushed = 0
    for call in calls:
        if call.startswith(f"pwrite64(<DATA/{cluster.table}>"):
            break
        if write := re.match(r"pwrite64\(<DATA/pg_wal/.*, (\d+)\) = (\d+)", call):
            written = int(write[1]) + int(write[2])
        if call.startswith("fdatasync(<DATA/pg_wal/"):
            flushed = written
    assert call.endswith(f"= {100 * 8192}")
    assert flushed >= end_of_update


@pytest.fixture(params=[512, 4096])
def sector_disk(request, workspace):
    with loop_disk(workspace, request.param) as disk:
        yield disk, request.param


@pytest.mark.root
@pytest.mark.skipif(not IS_ROOT, reason="loop devices need root")
def test_direct_io_follows_the_sector_size(sector_disk, new_cluster):
    disk, sector = sector_disk
    cluster = new_cluster()
    cluster.initialise(f"--waldir={disk.root}/wal")

    too_small = 1 if sector == 512 else 2048
    command = [cluster.build.program("postgres"), "--single", "--debug_io_direct=wal"]
    refused = attempt([*command, f"--wal_write_chunk_size={too_small}", "postgres"], env=cluster.env)
    assert refused.returncode == 1
    assert f"requires multiples of {sector} bytes" in refused.stdout

    cluster.start({"debug_io_direct": "wal", "wal_write_chunk_size": -1})
    assert f"writing WAL in chunks of {sector} bytes" in cluster.log()
    assert cluster.sql("CREATE TABLE t AS SELECT 1; TABLE t") == "1"
