"""A hundred crashes under load, with the settings drawn anew for each."""

import random
import re
import time

import pytest
from engine_account import IS_ROOT, attempt
from engine_cluster import segments_recycled
from engine_disk import loop_disk
from engine_ledger import Ledger

pytestmark = pytest.mark.slow

CYCLES = 100
CHOICES = {
    "wal_write_chunk_size": [1, 1, 512, 512, 1024, 4096, 8192, -1],
    "wal_sync_method": ["fdatasync", "open_datasync"],
    "checkpoint_write_method": ["buffered", "sync", "sync"],
    "checkpoint_write_combine_limit": [1, 8, 1024],
    "checkpoint_write_batch_limit": [1, 4],
    "checkpoint_immediate_batch_limit": [1, 256],
    "checkpoint_sort_writes": ["on", "off"],
    "checkpoint_smooth_target": [0, 0.3, 1],
    "checkpoint_smooth_margin": [0, 1],
    "checkpointer_write_delay": [10, 100],
    "checkpointer_fsync_delay_threshold": [-1, 0],
    "checkpointer_fsync_delay_ratio": [1],
    # With the smaller pool, backends evict dirty pages while the checkpointer writes.
    "shared_buffers": ["2MB", "32MB"],
    # With segments of 1 MB, these keep checkpoints running and segments being recycled.
    "max_wal_size": ["8MB"],
    "min_wal_size": ["8MB"],
}


def draw_settings(rng: random.Random) -> dict:
    settings = {name: rng.choice(values) for name, values in CHOICES.items()}
    if settings["wal_write_chunk_size"] in (-1, 4096):
        settings["debug_io_direct"] = rng.choice(["", "wal", "wal,data"])
    return settings


@pytest.fixture
def disk(workspace):
    """Without root the server is only killed, and the kernel keeps what was written."""
    if not IS_ROOT:
        yield None
        return
    with loop_disk(workspace) as loop:
        yield loop


def crash(cluster, disk) -> None:
    if disk:
        disk.cut_power()
    cluster.kill()
    if disk:
        disk.unmount()
        disk.mount()
        # The cut can leave this file empty, which would stop the server from starting.
        lock = cluster.data / "postmaster.pid"
        if lock.exists() and not lock.read_bytes().strip(b"\0"):
            lock.unlink()


def last_record_by_waldump(cluster) -> int:
    redo = re.search(r"REDO location: +(\S+)", cluster.tool("pg_controldata"))[1]
    command = [cluster.build.program("pg_waldump"), f"--start={redo}"]
    # It ends with an error even at the true end of WAL.
    return lsn(re.findall(r" lsn: ([^,]+),", attempt(command, env=cluster.env).stdout)[-1])


def lsn(text: str) -> int:
    high, low = text.split("/")
    return int(high, 16) << 32 | int(low, 16)


def test_no_acknowledged_commit_is_lost(disk, new_cluster):
    rng = random.Random(18)
    cluster = new_cluster(data=disk and disk.root / "data")
    cluster.initialise("--wal-segsize=1")
    cluster.start(draw_settings(rng))
    ledger = Ledger(cluster)
    recycled = cut_checkpoints = 0

    for cycle in range(CYCLES):
        ledger.start_load(cluster, checkpoint_every_s=rng.choice([None, 0.05]))
        # Some crashes follow the last one at once, while WAL is still near where that one left it.
        time.sleep(rng.choice([0, rng.uniform(0.2, 1.5), rng.uniform(0.2, 1.5)]))
        log = cluster.log()
        assert not re.search("ERROR|PANIC|TRAP", log), log
        crash(cluster, disk if cycle % 4 else None)
        ledger.collect()
        recycled += segments_recycled(log)
        cut_checkpoints += log.count("checkpoint starting") > log.count("checkpoint complete")

        if cycle % 3 == 0:
            cluster.launch(draw_settings(rng))
            time.sleep(rng.uniform(0.05, 0.3))
            crash(cluster, disk)

        last_record = last_record_by_waldump(cluster)
        settings = draw_settings(rng)
        print(f"after crash {cycle}: {settings}")
        cluster.start(settings)
        if redone := re.search(r"redo done at (\S+)", cluster.log()):
            assert lsn(redone[1]) == last_record
        ledger.verify(cluster)

    cluster.check_integrity()
    cluster.stop()
    cluster.tool("pg_checksums", "--check")
    print(f"{sum(ledger.acknowledged)} commits, {recycled} segments recycled, {cut_checkpoints} checkpoints cut")
    assert recycled >= CYCLES / 4
    assert cut_checkpoints >= CYCLES / 10
