"""Each system call that the series adds or changes, failing in each way, once and twice, at each size of limit."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from engine_account import attempt, hand_over, make_folder, run
from engine_cluster import PACED_CHECKPOINT, QUIET, Cluster, wait_for
from engine_faults import FAULTS, Fault, Injector, compile_shim

pytestmark = pytest.mark.slow

PAGES = 1100
UNNOTICED, FAILED, PANIC, WHOLE_PAGES = "goes unnoticed", "fails the checkpoint", "PANIC", "whole WAL pages"
TABLE, WAL, SCRATCH = "the table", "pg_wal/0", "xlogtemp"
COMMON = QUIET | {"checkpoint_completion_target": 0, "recovery_init_sync_method": "syncfs"}
CHUNKS = [{"wal_write_chunk_size": size} for size in (1, 2048, 8192)]
DIRECT_CHUNKS = [{"wal_write_chunk_size": size, "debug_io_direct": "wal"} for size in (-1, 4096)]
PAUSES = [
    {"checkpointer_fsync_delay_threshold": 0, "checkpointer_fsync_delay_ratio": ratio} for ratio in (0.01, 0.5, 1)
]
# With so small a pool, the backend writes the pages itself and hands their writeback over.
SWEEP = [{"checkpoint_write_method": "steady", "shared_buffers": "1MB"}]


def limits(method: str, combine=(1, 32, 1024), batch=(1, 64, 16384)) -> list[dict]:
    return [
        {"checkpoint_write_method": method, "checkpoint_write_combine_limit": run, "checkpoint_write_batch_limit": most}
        for run, most in zip(combine, batch, strict=True)
    ]


class Site(NamedTuple):
    name: str
    call: str
    file: str
    sizes: list[dict]
    on_error: str
    on_interruption: str = UNNOTICED
    at_start: bool = False


SITES = [
    Site("WAL", "write", WAL, CHUNKS, PANIC),
    Site("erasing", "open", WAL, CHUNKS, WHOLE_PAGES, at_start=True),
    Site("erasing", "write", WAL, CHUNKS, WHOLE_PAGES, at_start=True),
    Site("erasing", "fsync", WAL, CHUNKS, PANIC, at_start=True),
    Site("alignment", "open briefly", SCRATCH, DIRECT_CHUNKS, WHOLE_PAGES, WHOLE_PAGES, at_start=True),
    Site("alignment", "statx", SCRATCH, DIRECT_CHUNKS, WHOLE_PAGES, at_start=True),
    Site("combined", "write", TABLE, limits("buffered", combine=(2, 32, 1024)), FAILED),
    Site("sync", "write", TABLE, limits("sync"), FAILED),
    Site("sync", "start writeback", TABLE, limits("sync", combine=(1, 32, 1024), batch=(2, 64, 16384)), PANIC),
    Site("sync", "fdatasync", TABLE, limits("sync"), PANIC),
    Site("paused", "fsync", TABLE, PAUSES, PANIC),
    Site("steady", "write", TABLE, limits("steady"), FAILED),
    *(
        Site(name, call, TABLE, sizes, outcome)
        for name, sizes in (("steady", limits("steady")), ("sweep", SWEEP))
        for call, outcome in (
            ("open briefly", UNNOTICED),
            ("start writeback", PANIC),
            ("await writeback", PANIC),
            ("close", PANIC),
        )
    ),
]
CASES = [
    pytest.param(site, settings, fault, times, id=f"{site.name}-{site.call}-size{size}-{fault}-x{times}")
    for site in SITES
    for size, settings in enumerate(site.sizes)
    for fault in FAULTS
    if fault != "short" or site.call == "write"
    for times in (1, 2)
]


class Template(NamedTuple):
    data: Path
    table: str
    shim: Path


@pytest.fixture(scope="module")
def template(patched_build):
    """A stopped cluster with a table t of adjacent pages that have room for updates."""
    folder = hand_over(Path(tempfile.mkdtemp(prefix="pgdyno-engine-", dir="/var/tmp")))
    cluster = Cluster(patched_build, make_folder(folder / "node"))
    try:
        cluster.initialise("--wal-segsize=1")
        cluster.start()
        cluster.sql(f"""
            CREATE TABLE t (i int, n int DEFAULT 0, pad char(900) DEFAULT '') WITH (fillfactor = 10);
            INSERT INTO t SELECT generate_series(1, {PAGES});
            VACUUM FREEZE""")
        table = cluster.sql("SELECT pg_relation_filepath('t')")
        cluster.stop()
        yield Template(cluster.data, table, compile_shim(folder))
    finally:
        cluster.close()
        shutil.rmtree(folder)


@pytest.fixture
def cluster(template, new_cluster):
    cluster = new_cluster()
    run(["cp", "--archive", template.data, cluster.data])
    return cluster


@pytest.fixture
def injector(template, cluster):
    return Injector(template.shim, cluster.home)


class Victim:
    """A server that is given the same work again and again, and restarted if it has died."""

    def __init__(self, cluster, injector, site, settings):
        self.cluster, self.injector, self.site, self.settings = cluster, injector, site, COMMON | settings
        self.acknowledged = self.attempted = 0

    def succeeds(self, statement: str) -> bool:
        return attempt(self.cluster.psql_command(), feed=statement, env=self.cluster.env, timeout=60).returncode == 0

    def work(self) -> str:
        cluster, armed = self.cluster, self.injector.left
        logged = len(cluster.log())
        if self.site.at_start or not cluster.is_running():
            cluster.kill()
            # A start makes the same calls on WAL as a running server does.
            self.injector.left = armed if self.site.at_start else 0
            cluster.launch(self.settings, self.injector.wrapper)
            wait_for(lambda: cluster.is_ready() or not cluster.is_running(), "the server to start or give up")
            if not self.site.at_start:
                self.injector.left = armed
            logged = 0
        self.attempted += 1
        self.acknowledged += self.succeeds("UPDATE t SET n = n + 1")
        if self.site.name == "sweep" and armed:
            wait_for(lambda: self.injector.left < armed, "the sweep")
        checkpointed = self.succeeds(PACED_CHECKPOINT)

        log = cluster.log()[logged:]
        assert "TRAP" not in log, log
        if re.search("PANIC: .*(Input/output error|No space left)", log):
            wait_for(lambda: not cluster.is_running(), "the server to end")
            return PANIC
        assert cluster.is_running(), log
        return FAILED if not checkpointed else WHOLE_PAGES if "in whole pages" in log else UNNOTICED


@pytest.mark.parametrize(("site", "settings", "fault", "times"), CASES)
def test_the_server_does_as_stock_does_or_better(site, settings, fault, times, cluster, injector, template):
    victim = Victim(cluster, injector, site, settings)
    cluster.start(victim.settings, injector.wrapper)
    injector.arm(site.call, template.table if site.file == TABLE else site.file, FAULTS[fault], times)
    outcomes = [victim.work() for _ in range(times) if injector.left]

    expected = {"EIO": site.on_error, "ENOSPC": site.on_error, "EINTR": site.on_interruption}.get(fault, UNNOTICED)
    if site.name == "erasing" and expected == WHOLE_PAGES and times == 2:
        expected = PANIC  # The next such call is stock's own, for the first WAL write.
    assert (set(outcomes), injector.left) == ({expected}, 0)
    assert victim.work() == UNNOTICED

    # With nothing left to replay, the rows are those that the checkpoints wrote.
    cluster.stop()
    cluster.tool("pg_checksums", "--check")
    cluster.start()
    least, most, rows = map(int, cluster.sql("SELECT min(n), max(n), count(*) FROM t").split("|"))
    assert (least, rows) == (most, PAGES)
    assert victim.acknowledged <= least <= victim.attempted


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (call, fault)
        for call in ("open", "write", "start writeback", "fsync")
        for fault in FAULTS
        if fault != "short" or call == "write"
    ],
)
def test_a_segment_that_cannot_be_made_ahead_is_made_on_demand(call, fault, cluster, injector):
    cluster.start(COMMON | {"wal_preallocate": "on", "wal_recycle": "off"}, injector.wrapper)
    injector.arm(call, "xlogtemp.ahead", FAULTS[fault], 1)
    updates = 0
    while injector.left or updates < 3:
        cluster.sql("UPDATE t SET n = n + 1; SELECT pg_switch_wal(), pg_sleep(0.1)")
        updates += 1
        assert updates < 300, "the call was never made"
    assert fault not in ("EIO", "ENOSPC") or "could not preallocate" in cluster.log()
    assert {file.stat().st_size for file in (cluster.data / "pg_wal").glob("0*")} == {1 << 20}
    cluster.kill()
    cluster.start()
    assert cluster.sql("SELECT min(n), max(n) FROM t") == f"{updates}|{updates}"


@pytest.mark.parametrize(("method", "call"), [("buffered", "write"), ("sync", "fdatasync"), ("steady", "write")])
def test_a_late_checkpoint_still_archives_reloads_and_reports(method, call, cluster, injector, template):
    settings = {"checkpoint_write_method": method, "archive_mode": "on", "archive_command": "true"}
    cluster.start(COMMON | settings | {"checkpoint_write_batch_limit": 2}, injector.wrapper)
    cluster.sql("UPDATE t SET n = 1 WHERE i % 2 = 0; SELECT pg_stat_reset_shared()")
    injector.arm(call, template.table, Fault(delay_ms=500), PAGES)
    session = cluster.sql_in_background(PACED_CHECKPOINT, cluster.home / "out")
    wait_for(lambda: injector.left < PAGES, "the checkpoint")

    # Only a checkpointer that has taken up the reload can switch segments.
    last = cluster.sql("SELECT pg_walfile_name(pg_logical_emit_message(true, '', 'to be archived'))")
    cluster.sql("ALTER SYSTEM SET archive_timeout = '1s'; SELECT pg_reload_conf()")
    done = f"SELECT last_archived_wal >= '{last}' AND buffers_written > 0 FROM pg_stat_archiver, pg_stat_checkpointer"
    wait_for(lambda: cluster.sql(done) == "t", "the archive and the statistics")
    assert session.poll() is None

    injector.left = 0
    assert session.wait(60) == 0


@pytest.mark.parametrize(("method", "call"), [("sync", "fdatasync"), ("steady", "await writeback")])
def test_a_shutdown_waits_for_no_write_of_its_own(method, call, cluster, injector, template):
    cluster.start(COMMON | {"checkpoint_write_method": method}, injector.wrapper)
    injector.arm(call, template.table, Fault(), PAGES)
    cluster.sql(f"UPDATE t SET n = 1 WHERE i % 2 = 0; {PACED_CHECKPOINT}")
    left = injector.left
    assert left < PAGES

    cluster.sql("UPDATE t SET n = 2 WHERE i % 2 = 0")
    cluster.stop()
    assert injector.left == left
