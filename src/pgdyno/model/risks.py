"""The risks that keep a configuration from being advised, unless the user accepts them by name."""

from collections.abc import Mapping

from pgdyno.settings.notes import DEVELOPER_OPTIONS, RISKY_WHEN_OFF
from pgdyno.settings.spellings import is_minimal, is_off, is_unset

RISKS = {
    "fsync": "fsync is off, so a crash can corrupt the whole cluster",
    "full_page_writes": "full_page_writes is off, so a crash can leave torn pages",
    "synchronous_commit": "synchronous_commit is off, so a crash loses acknowledged commits",
    "failover": "its commits wait for less of a standby than the baseline's, so a failover can lose acknowledged ones",
    "stale_reads": "its commits do not wait for the standby's replay, so a read there can miss an acknowledged one",
    "wal_level": "wal_level is minimal, which rules out standbys and point-in-time recovery",
    "autovacuum": "autovacuum is off, so tables bloat",
    "developer_options": "it uses a developer option, which is not meant for production",
    "barriers": "barriers are off over a cache that may be volatile, so a power cut loses commits",
    "zfs_sync": "ZFS has sync=disabled, so it ignores fsync and a crash loses acknowledged commits",
    "write_cache": "it turns a volatile write cache on, and no power cut has shown that to be safe",
    "suspect_probe": "a probe of its storage found that flushes may not be honoured",
    "lost_commits": "a crash test lost commits or left the data damaged",
}


def risk_of_setting(name: str, value: object, read_back: Mapping[str, object] | None = None) -> str | None:
    if name in RISKY_WHEN_OFF and is_off(value):
        return RISKY_WHEN_OFF[name]
    if name == "wal_level" and is_minimal(value):
        return "wal_level"
    if read_back and read_back.get("category") == "Developer Options":
        return "developer_options" if read_back["setting"] != read_back["default"] else None
    return "developer_options" if DEVELOPER_OPTIONS.fullmatch(name) and not is_unset(value) else None
