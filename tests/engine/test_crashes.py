"""Rounds of a hundred crashes under load, with the settings drawn anew for each."""

import os
import random
import re
import time

import pytest

from engine_account import IS_ROOT, attempt
from engine_cluster import segments_recycled
from engine_disk import tearing_disk
from engine_ledger import Ledger

pytestmark = pytest.mark.slow

CYCLES = 100
ROUNDS = int(os.environ.get("PGDYNO_CRASH_ROUNDS", "1"))
TORN_WAL = "incorrect resource manager data checksum|contrecord"
CHOICES = {
    "wal_write_chunk_size": [1, 1, 512, 512, 1024, 4096, 8192, -1],
    "wal_sync_method": ["fdatasync", "open_datasync"],
    "checkpoint_write_method": ["buffered", "sync", "steady", "steady"],
    "checkpoint_write_combine_limit": [1, 8, 1024],
    "checkpoint_write_batch_limit": [1, 4],
    "checkpoint_immediate_batch_limit": [1, 256],
    "checkpoint_sort_writes": ["on", "off"],
    "checkpoint_smooth_target": [0, 0.3, 1],
    "checkpoint_smooth_margin": [0, 1],
    "checkpointer_write_delay": [10, 100],
    "checkpointer_fsync_delay_threshold": [-1, 0],
    "checkpointer_fsync_delay_ratio": [1],
    "adaptive_commit_delay": ["on", "on", "on", "off"],
    "wal_preallocate": ["on", "on", "on", "off"],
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
    with tearing_disk(workspace) as made:
        yield made


def crash(cluster, disk, rng: random.Random) -> int:
    """Returns the number of sectors that were lost."""
    lost = disk.cut_power(rng, least_sectors=rng.choice([1, 24, 24, 200])) if disk else 0
    cluster.kill()
    if disk:
        disk.restore_power()
        # The server never flushes all of this file, and refuses to start if it is torn.
        (cluster.data / "postmaster.pid").unlink(missing_ok=True)
    return lost


def last_record_by_waldump(cluster) -> int:
    control = cluster.tool("pg_controldata")
    redo, first = (re.search(rf"REDO {field}: +(\S+)", control)[1] for field in ("location", "WAL file"))
    # Without named segments it takes their size from any one, which may be all zeroes.
    segments = [first, max(file.name for file in (cluster.data / "pg_wal").glob("0" * 7 + "*"))]
    # It ends with an error even at the true end of WAL.
    output = attempt([cluster.build.program("pg_waldump"), f"--start={redo}", *segments], env=cluster.env).stdout
    assert " lsn: " in output, output
    return lsn(re.findall(r" lsn: ([^,]+),", output)[-1])


def lsn(text: str) -> int:
    high, low = text.split("/")
    return int(high, 16) << 32 | int(low, 16)


@pytest.mark.root
def test_a_cut_tears_and_reorders_only_what_was_not_flushed(disk):
    file, old, new = disk.root / "file", b"o" * 512, b"n" * 512
    with file.open("wb", buffering=0) as stream:
        stream.write(old * 2048)
        os.fsync(stream.fileno())
        os.pwrite(stream.fileno(), new * 1024, 0)
    assert disk.cut_power(random.Random(1), least_sectors=1024) > 0
    disk.restore_power()
    letters = file.read_bytes()[::512]
    assert b"on" in letters[:1024]
    assert b"no" in letters[:1024]
    assert letters[1024:] == b"o" * 1024


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_no_acknowledged_commit_is_lost(seed, disk, new_cluster):
    rng = random.Random(seed)
    cluster = new_cluster(data=disk and disk.root / "data")
    cluster.initialise("--wal-segsize=1")
    cluster.start(draw_settings(rng))
    ledger = Ledger(cluster)
    seen = dict.fromkeys(["crashes", "tearing cuts", "segments recycled", "checkpoints cut", "torn ends of WAL"], 0)

    def crash_and_count(power_cut: bool) -> None:
        log = cluster.log()
        assert not re.search("ERROR|PANIC|TRAP", log), log
        seen["tearing cuts"] += crash(cluster, disk if power_cut else None, rng) > 0
        seen["crashes"] += 1
        seen["segments recycled"] += segments_recycled(log)
        seen["checkpoints cut"] += log.count("checkpoint starting") > log.count("checkpoint complete")
        seen["torn ends of WAL"] += bool(re.search(TORN_WAL, log))

    for cycle in range(CYCLES):
        ledger.start_load(cluster, checkpoint_every_s=rng.choice([None, None, 0.05]))
        time.sleep(rng.uniform(0.1, 1.5))
        crash_and_count(power_cut=cycle % 8 > 0)
        ledger.collect()

        again = rng.choice(["not", "during recovery", "as recovery ends", "at the first commits"])
        if again == "during recovery":
            cluster.launch(draw_settings(rng))
            time.sleep(rng.uniform(0.05, 0.3))
        elif again != "not":
            cluster.start(draw_settings(rng))
        if again == "at the first commits":
            ledger.verify_entries(cluster)
            ledger.start_load(cluster)
        if again != "not":
            crash_and_count(power_cut=True)
            ledger.collect()

        last_record = last_record_by_waldump(cluster)
        settings = draw_settings(rng)
        print(f"after crash {cycle}, and again {again}: {settings}")
        cluster.start(settings)
        if redone := re.search(r"redo done at (\S+)", cluster.log()):
            assert lsn(redone[1]) == last_record
        ledger.verify(cluster)

    cluster.check_integrity()
    cluster.stop()
    # No WAL protects free space and visibility maps from a tear. The server zeroes such a page when it reads it.
    checked = attempt([cluster.build.program("pg_checksums"), "--check"], env=cluster.env).stdout
    assert "Checksum operation completed" in checked
    assert all(file.endswith(("_fsm", "_vm")) for file in re.findall(r'failed in file "([^"]+)"', checked))
    print(f"{sum(ledger.acknowledged)} commits; {seen}")
    assert seen["segments recycled"] >= CYCLES / 4
    assert seen["checkpoints cut"] >= CYCLES / 10
    assert not disk or min(seen["tearing cuts"] / 5, seen["torn ends of WAL"]) >= CYCLES / 10
