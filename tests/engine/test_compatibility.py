"""The patched engine beside stock: the same writes by default, and the same files always."""

import pytest

from engine_account import run
from engine_cluster import ALL_ON
from engine_ledger import Ledger
from engine_trace import trace

pytestmark = pytest.mark.slow

# Commits of many sizes, evictions, checkpoints over two tablespaces, and new and recycled segments.
SCRIPT = "\n".join(
    [
        "CREATE TABLESPACE other LOCATION ''",
        "CREATE TABLE a (i int PRIMARY KEY, t text)",
        *(f"INSERT INTO a VALUES (-{size}, repeat('x', {size}))" for size in range(1, 1900, 19)),
        "INSERT INTO a SELECT g, md5(g::text) FROM generate_series(1, 60000) g",
        "CREATE TABLE b TABLESPACE other AS SELECT i, t || t || t AS t FROM a",
        "CHECKPOINT",
        "UPDATE a SET t = 'y' WHERE i % 300 = 0",
        "DELETE FROM b WHERE i % 500 = 0",
        "SELECT pg_switch_wal()",
        "VACUUM a",
        "CHECKPOINT",
        "DROP TABLE b",
        "",
    ]
)
# Assertion builds repeat catalog lookups at random, which would sway the choice of buffers to evict.
# So the pool holds everything, and only the bulk write's own ring of buffers evicts.
COMMON = {"shared_buffers": "32MB", "allow_in_place_tablespaces": "on"}


def test_defaults_issue_the_same_writes_as_stock(new_cluster, stock_build, patched_build):
    original = new_cluster(stock_build)
    original.initialise("--wal-segsize=1")

    def calls(build, settings):
        cluster = new_cluster(build)
        run(["cp", "--archive", original.data, cluster.data])
        return trace(cluster, SCRIPT, COMMON | settings).calls

    stock = calls(stock_build, {})
    assert {"pwrite64", "fsync", "fdatasync", "sync_file_range"} <= {call.split("(")[0] for call in stock}
    assert len(stock) > 1000
    assert calls(patched_build, {}) == stock

    # The comparison is sharp enough to see each setting that changes the writes.
    for name in (
        "wal_write_chunk_size",
        "checkpoint_sort_writes",
        "checkpoint_write_method",
        "checkpoint_write_combine_limit",
    ):
        assert calls(patched_build, {name: ALL_ON[name]}) != stock, name


def test_stock_opens_the_data_directory_after_a_crash_and_a_shutdown(new_cluster, stock_build):
    patched = new_cluster()
    stock = new_cluster(stock_build, data=patched.data)
    settings = ALL_ON | {"wal_write_chunk_size": 1, "max_wal_size": "4MB", "min_wal_size": "4MB"}
    patched.initialise("--wal-segsize=1")
    patched.start(settings)
    ledger = Ledger(patched)

    for end in (patched.kill, patched.stop):
        ledger.start_load(patched, checkpoint_every_s=0.1)
        end()
        ledger.collect()
        stock.start()
        ledger.verify(stock)
        stock.stop()
        patched.start(settings)
