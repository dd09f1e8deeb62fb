"""Records that one recovery has discarded must not come back in the next."""

import pytest

from engine_cluster import QUIET

pytestmark = pytest.mark.slow

SEGMENT, PAGE = 1 << 20, 8192
# No record may come between ours.
SETTINGS = QUIET | {"wal_level": "minimal", "max_wal_senders": 0}


def offset(cluster) -> int:
    return int(cluster.sql(f"SELECT (pg_current_wal_insert_lsn() - '0/0') % {SEGMENT}"))


def pad_to_the_end_of_the_page(cluster) -> None:
    """Two flushed records, so that the last always starts at the same place. Each has 54 bytes of headers."""
    for end in (PAGE - 1024, PAGE):
        cluster.sql(f"SELECT pg_logical_emit_message(false, '', repeat('x', {end - offset(cluster) - 54}), true)")
    assert offset(cluster) == PAGE + 24


def rows_after_two_crashes(cluster, settings: dict) -> str:
    cluster.initialise("--wal-segsize=1", "--no-data-checksums")
    cluster.start(SETTINGS | settings)
    cluster.sql("VACUUM FREEZE; CREATE TABLE t AS SELECT 'first' AS v; CHECKPOINT; SELECT pg_switch_wal()")
    cluster.sql("SELECT pg_logical_emit_message(false, '', '', true)")
    segment = cluster.data / "pg_wal" / cluster.sql("SELECT pg_walfile_name(pg_current_wal_insert_lsn())")
    pad_to_the_end_of_the_page(cluster)
    cluster.sql("INSERT INTO t VALUES ('discarded')")
    cluster.kill()

    # As if the power went during one flush of all this, and one sector of the first page was lost.
    with segment.open("r+b") as file:
        file.seek(1024)
        file.write(bytes(512))
    cluster.start(SETTINGS | settings)
    cluster.sql("INSERT INTO t VALUES ('acknowledged')")
    pad_to_the_end_of_the_page(cluster)
    cluster.kill()

    cluster.start(SETTINGS | settings)
    return cluster.sql("SELECT string_agg(v, ' ' ORDER BY ctid) FROM t")


@pytest.mark.parametrize("chunk", [1, 512, 4096, 8192, -1])
def test_discarded_records_stay_discarded(chunk, new_cluster):
    assert rows_after_two_crashes(new_cluster(), {"wal_write_chunk_size": chunk}) == "first acknowledged"


def test_the_same_crashes_cost_stock_its_commit(new_cluster, stock_build):
    assert rows_after_two_crashes(new_cluster(stock_build), {}) == "first discarded"
