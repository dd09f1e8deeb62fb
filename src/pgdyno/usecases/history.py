"""A server's checkpoint history, the advice from it, and the matrix that would test that advice."""

import math
import textwrap

import yaml

from pgdyno.analysis import checkpoint_advice
from pgdyno.analysis.checkpoint_history import SEGMENT_BYTES, History, history_from, percentile
from pgdyno.analysis.checkpoint_settings import (
    MB,
    SEGMENTS,
    SIZE,
    TARGET,
    TIMEOUT,
    InForce,
    in_force,
    size_text,
    text_of,
    time_text,
)
from pgdyno.errors import BadInput
from pgdyno.matrix import settings as matrix_settings
from pgdyno.model.records import Experiment, Json
from pgdyno.readers.kinds import CONF, SERVER_LOG
from pgdyno.readers.log_times import FIRST_REAL_TIME
from pgdyno.store.store import Store
from pgdyno.usecases.importing.options import disk_bytes
from pgdyno_agent import conf

# The settings that shape checkpoints and WAL, and that every version of the lab's has.
CARRIED = (
    *("shared_buffers", "wal_buffers", "min_wal_size", "wal_compression", "wal_log_hints", "checkpoint_flush_after"),
    *("fsync", "full_page_writes", "synchronous_commit", "commit_delay", "commit_siblings"),
    *("bgwriter_delay", "bgwriter_lru_maxpages", "bgwriter_lru_multiplier", "wal_writer_delay"),
)
# A transaction on a large table logs about one whole page, and a unit of scale is about 16 MB.
WAL_PER_TRANSACTION, BYTES_PER_SCALE = 8 << 10, 16 << 20
CHECKPOINTS_SPANNED = 3


def history_of(store: Store, experiment: Experiment) -> Json | None:
    """None unless a server's log was imported into the experiment, or a configuration and nothing else."""
    logs = [entry.document for entry in store.imports.of(experiment.id, SERVER_LOG)]
    confs = [entry.document["settings"] for entry in store.imports.of(experiment.id, CONF)]
    if not logs and (not confs or store.trials.counts(experiment.id)):
        return None
    labels = {key: value for log in logs for key, value in log["labels"].items()}
    settings = confs[-1] if confs else {}
    settings |= {key.removeprefix("settings."): value for key, value in labels.items() if key.startswith("settings.")}
    history = history_from(_merged(logs))
    changes = {change["name"]: change["value"] for log in logs for change in log["changes"]}
    now = in_force(history, settings, changes, max((log["versions"] for log in logs), default=[9.0, 99]))
    advice = checkpoint_advice.advise(history, now, disk_bytes(labels))
    origin = min((row["start"] for row in history.rows if row["start"] is not None), default=0)
    return {
        "id": experiment.id,
        "name": experiment.name,
        "summary": history.summary(),
        "checkpoints": [_dated(row, origin) for row in history.rows],
        "in_force": {name: {"value": text_of(name, v), "from": now.origins[name]} for name, v in now.values.items()},
        "settings": settings,
        "advice": advice,
        "matrix": _matrix(experiment.name, history, now, advice, settings),
    }


def _merged(logs: list[Json]) -> list[Json]:
    """A log that has grown since it was first imported repeats its earlier checkpoints."""
    checkpoints = [each for log in logs for each in log["checkpoints"]]
    if len(logs) < 2 or any(each["start"] is None for each in checkpoints):
        return checkpoints
    merged: list[Json] = []
    for each in sorted(checkpoints, key=lambda each: each["start"]):
        last = merged[-1] if merged else None
        if (
            last
            and each["start"] - last["start"] < 1
            and len({c["total_s"] for c in (last, each) if "total_s" in c}) < 2
        ):
            merged[-1] = last | each | {"cause": last["cause"] if each["cause"] == "unknown" else each["cause"]}
        else:
            merged.append(each)
    return merged


def _dated(row: Json, origin: float) -> Json:
    """Syslog's times have no year: they order checkpoints, and date none."""
    start = row["start"]
    at_s = None if start is None else round(start - origin, 3)
    return row | {"start": start if start and start >= FIRST_REAL_TIME else None, "at_s": at_s}


def _matrix(name: str, history: History, now: InForce, advice: Json, settings: dict[str, str]) -> str | None:
    current = {setting: text_of(setting, value) for setting, value in now.values.items()}
    variants = {"current": current}
    variants |= {
        title: current | advice[key] for title, key in (("advised", "settings"), ("longer", "longer")) if advice[key]
    }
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
    workload |= {"warmup": "1min", "duration": time_text(CHECKPOINTS_SPANNED * timeout_s)}
    matrix = {
        "name": f"{name[:90]}-test",
        "engine": "stock",
        "workload": workload,
        "settings": _carried(settings),
        "variants": {title: {"settings": _for_the_lab(each)} for title, each in variants.items()},
        "repeats": 5,
        "objective": "p99_ms",
    }
    preface = (
        f"Tests checkpoint advice that has not been measured. The load stands in for the server's "
        f"{wal_bytes / timeout_s / MB:,.3f} MB of WAL a second, at a guess of 8 kB a transaction: "
        "check it against a trial's wal_bytes, or put in your own script. Run it on hardware like the server's. "
        "crash_test: true would add recovery_s."
    )
    comment = "".join(f"# {line}\n" for line in textwrap.wrap(preface, 110))
    return comment + yaml.safe_dump({key: v for key, v in matrix.items() if v}, sort_keys=False, allow_unicode=True)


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
