"""Writes the matrix that would test the advice from a server's log."""

import math

from pgdyno.errors import BadInput
from pgdyno.history import checkpoint_advice
from pgdyno.history.checkpoint_advice import UnmeasuredAdvice
from pgdyno.history.checkpoint_history import SEGMENT_BYTES, History, percentile
from pgdyno.history.checkpoint_settings import MB, SEGMENTS, SIZE, TARGET, TIMEOUT, InForce, size_text, text_of
from pgdyno.matrix import drafts
from pgdyno.matrix import settings as matrix_settings
from pgdyno.workloads.pgbench import BYTES_PER_SCALE
from pgdyno_agent.formats import conf

# The settings that shape checkpoints and WAL, and that every version of the lab's has.
CARRIED = (
    *("shared_buffers", "wal_buffers", "min_wal_size", "wal_compression", "wal_log_hints", "checkpoint_flush_after"),
    *("fsync", "full_page_writes", "synchronous_commit", "commit_delay", "commit_siblings"),
    *("bgwriter_delay", "bgwriter_lru_maxpages", "bgwriter_lru_multiplier", "wal_writer_delay"),
)
# A transaction on a large table logs about one whole page.
WAL_PER_TRANSACTION = 8 << 10


def matrix_to_test(
    name: str, history: History, now: InForce, advice: UnmeasuredAdvice, settings: dict[str, str]
) -> str | None:
    current = {setting: text_of(setting, value) for setting, value in now.values.items()}
    variants = {"current": current}
    changes = {"advised": advice["settings"], "longer": advice["longer"]}
    variants |= {title: current | changed for title, changed in changes.items() if changed}
    if len(variants) == 1:
        return None
    timeout_s = max(conf.in_unit(each[TIMEOUT], "s") or 0 for each in variants.values())
    wal_bytes = percentile(history.wal_within(timeout_s), checkpoint_advice.BUSY_PERCENTILE)
    workload = {
        "script": "tpcb-like",
        "scale": min(10_000, max(16, math.ceil(wal_bytes / BYTES_PER_SCALE))),
        "clients": 16,
    }
    workload["rate"] = max(10, round(wal_bytes / timeout_s / WAL_PER_TRANSACTION))
    preface = [
        f"Tests checkpoint advice that has not been measured. The load imitates the server's "
        f"{wal_bytes / timeout_s / MB:,.3f} MB of WAL a second, at a guess of 8 kB a transaction:",
        "check it against a trial's wal_bytes, or put in your own script. crash_test: true would add recovery_s.",
    ]
    keys = {
        "workload": workload | drafts.timing(current, timeout_s) | {"warmup": "1min"},
        "settings": _carried(settings),
    }
    return drafts.testing(f"{name[:90]}-test", preface, keys, {t: _for_the_lab(own) for t, own in variants.items()})


def _carried(settings: dict[str, str]) -> dict[str, str]:
    carried: dict[str, str] = {}
    for name in (name for name in CARRIED if name in settings):
        try:
            carried |= matrix_settings.resolve({name: settings[name]})
        except BadInput:
            continue  # The server would have refused it too.
    return carried


def _for_the_lab(settings: dict[str, str]) -> dict[str, str]:
    """The max_wal_size that forces checkpoints as often as checkpoint_segments did."""
    if SEGMENTS not in settings:
        return settings
    megabytes = float(settings[SEGMENTS]) * SEGMENT_BYTES / MB * (1 + float(settings[TARGET]))
    return {name: value for name, value in settings.items() if name != SEGMENTS} | {
        SIZE: size_text(math.ceil(megabytes))
    }
