import pytest

from pgdyno.results.durability import judge

DISK = {"filesystem": "ext4", "mount_options": [], "rpm": 7200, "write_cache": {"device": "on", "kernel": "write back"}}
CACHE_OFF = {"write_cache": {"device": "off", "kernel": "write through"}}


def tables(**one):
    return {
        "one_write_ops_per_s": one,
        "two_writes_ops_per_s": {m: r / (2 if "open" in m else 1) for m, r in one.items()},
    }


@pytest.mark.parametrize(
    ("facts", "rate", "flushes", "verdict", "reason"),
    [
        ({}, 110, 900, "honoured", "no faster than the disk rotates"),
        ({}, 1222, 900, "suspect", "faster than the disk rotates"),
        ({"battery": True}, 9000, 0, "honoured", "battery"),
        ({"mount_options": ["nobarrier"]}, 110, 0, "suspect", "barriers are off"),
        ({"mount_options": ["nobarrier"], **CACHE_OFF}, 110, 0, "honoured", "no faster"),
        (
            {"write_cache": {"device": "on", "kernel": "write through"}},
            110,
            0,
            "suspect",
            "the kernel does not flush it",
        ),
        ({"rpm": None}, 110, 0, "suspect", "sent it no flush"),
        ({"filesystem": "zfs", "zfs_sync": "disabled", "rpm": None}, 9000, None, "suspect", "ignores fsync"),
        ({"virtual": True}, 110, 900, "unknown", "virtual"),
        ({"rpm": 0}, 9000, 900, "unknown", "power cut would settle it"),
        ({"filesystem": "tmpfs", "rpm": None}, 10**6, None, "suspect", "memory"),
    ],
)
def test_verdicts(facts, rate, flushes, verdict, reason):
    judged = judge(DISK | facts, tables(fdatasync=rate), flushes)
    assert (judged.verdict, judged.wal_sync_method) == (verdict, None if verdict == "suspect" else "fdatasync")
    assert reason in judged.reason


def test_a_method_that_outruns_the_disk_or_pays_for_each_write_is_not_named():
    assert judge(DISK, tables(fdatasync=100, open_datasync=118, open_sync=5000), 9).wal_sync_method == "fdatasync"
    assert judge(DISK | {"rpm": 0}, tables(fdatasync=1000, open_datasync=4000), 9).wal_sync_method == "open_datasync"
