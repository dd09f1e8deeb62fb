"""Checkpoint settings worked out from a log. It is arithmetic, and none of it has been measured."""

import math
from collections.abc import Iterator
from typing import Literal, TypedDict

from pgdyno.history.checkpoint_history import SEGMENT_BYTES, STALL_S, History, WalGrowth, percentile
from pgdyno.history.checkpoint_settings import (
    BOUNDS,
    CONF,
    DEFAULT_SIZES,
    MB,
    SEGMENTS,
    SIZE,
    TARGET,
    TIMEOUT,
    InForce,
    size_text,
    text_of,
)

BUSY_PERCENTILE = 95
HEADROOM = 1.25
BEST_TARGET, LEAST_TIMEOUT_S, LONGER_TIMEOUT_S = 0.9, 300, 900
# Below this in a timeout, checkpoints cost too little for their timing to matter.
IDLE_BYTES = 2 * SEGMENT_BYTES
SHARE_OF_DISK = 0.5
FEW_CHECKPOINTS = 10
FEW_REQUESTED = 0.1
UNMEASURED = "Unmeasured: this is arithmetic on the log, and no benchmark has tested it."


class UnmeasuredAdvice(TypedDict):
    """`settings` has the values to change. `longer` has those of a longer timeout, which is worth a test."""

    measured: bool
    verdict: Literal["change", "keep", "unknown"]
    summary: str
    settings: dict[str, str]
    longer: dict[str, str]
    arithmetic: list[str]
    notes: list[str]


def advise(history: History, now: InForce, disk_bytes: float | None = None) -> UnmeasuredAdvice:
    notes = [*now.notes, *_notes(history, now)]
    advice = UnmeasuredAdvice(
        measured=False, verdict="unknown", summary="", settings={}, longer={}, arithmetic=[], notes=notes
    )
    if history.counted and not history.growth.stretches:
        return _from_counts(advice, history.counted, now)
    if obstacle := _obstacle(history):
        return advice | {"summary": f"No advice: {obstacle}."}
    steps, values = advice["arithmetic"], dict(now.values)
    is_busy = max(history.wal_within(max(values[TIMEOUT], LEAST_TIMEOUT_S))) >= IDLE_BYTES
    steps += _timing(values, is_busy)
    size = size_for(history.growth, values, now, disk_bytes, steps)
    name, counts = now.size_setting, history.counts
    has = f"{name} is {text_of(name, now.values[name])}, from {now.origins[name]}"
    if size <= now.values[name] or (values == now.values and not counts["forced"] + counts["unknown"]):
        steps.append(f"{has}, which is enough{'' if size <= now.values[name] else ', since it forced no checkpoint'}.")
    else:
        # A size that was only inferred may really be the default, which must not be lowered.
        values[name] = size = size if now.origins[name] == CONF or disk_bytes else max(size, DEFAULT_SIZES[name])
        steps.append(f"{has}: raise it to {text_of(name, size)}.")
        room = size * (SEGMENT_BYTES * (2 + values[TARGET]) / MB if name == SEGMENTS else 1)
        advice["notes"].append(
            f"The WAL's disk needs room for {size_text(room)} and more, and recovery may take longer."
        )
    if is_busy and values[TIMEOUT] < LONGER_TIMEOUT_S:
        longer = values | {TIMEOUT: LONGER_TIMEOUT_S}
        longer[name] = max(values[name], size_for(history.growth, longer, now, disk_bytes, []))
        advice["longer"] = _changes(longer, now)
        advice["notes"].append(
            f"A timeout of {text_of(TIMEOUT, LONGER_TIMEOUT_S)} would log fewer full-page images, and need {name} = "
            f"{text_of(name, longer[name])}. It also makes recovery longer, so the matrix tests it."
        )
    changes = _changes(values, now)
    listed = ", ".join(f"{setting} = {value}" for setting, value in changes.items())
    summary = f"Set {listed}." if changes else "Keep the checkpoint settings."
    return advice | {
        "verdict": "change" if changes else "keep",
        "settings": changes,
        "summary": f"{summary} {UNMEASURED}",
    }


def _from_counts(advice: UnmeasuredAdvice, counted: dict[str, int], now: InForce) -> UnmeasuredAdvice:
    """They have no WAL rate, so they cannot give a size."""
    if (total := sum(counted.values())) < FEW_CHECKPOINTS:
        return advice | {"summary": f"No advice: only {total} checkpoints have been counted."}
    share = counted["requested"] / total
    found = f"{counted['requested']:,} of {total:,} checkpoints ({share:.1%}) were requested, and not timed"
    if share <= FEW_REQUESTED:
        summary = f"Keep {now.size_setting}: only {found}. Timed ones that an idle server skipped count too."
        return advice | {"verdict": "keep", "summary": f"{summary} {UNMEASURED}"}
    return advice | {
        "summary": f"{now.size_setting} is probably too small: {found}. Backups and CHECKPOINT request some too, and "
        "the counts do not tell them from those that WAL forced. For a size, import the server's log, or observe it."
    }


def _changes(values: dict[str, float], now: InForce) -> dict[str, str]:
    order = (now.size_setting, TIMEOUT, TARGET)
    return {name: text_of(name, values[name]) for name in order if values[name] != now.values[name]}


def _obstacle(history: History) -> str | None:
    if not history.rows:
        return None if history.hurried_s else "import the server's log under the same name, with log_checkpoints on"
    if history.overlaps:
        return "checkpoints overlap in time, so the log is of several servers; import each one's lines alone"
    if all(row["start"] is None for row in history.rows):
        return "the log has no times; put %m or %t in log_line_prefix"
    return None if history.rated else "a WAL rate takes two checkpoints in a row, with no restart between them"


def _timing(values: dict[str, float], is_busy: bool) -> Iterator[str]:
    """Raises the timing in `values` to the defaults of today's versions, and says why."""
    reasons = {
        TIMEOUT: (LEAST_TIMEOUT_S, "each checkpoint makes the server log full-page images again"),
        TARGET: (BEST_TARGET, "the writes then spread over most of the interval"),
    }
    for name, (least, reason) in reasons.items():
        was = text_of(name, values[name])
        if is_busy and values[name] < least:
            values[name] = least
            yield f"{name} is {was}: raise it to {text_of(name, least)}, since {reason}."
        else:
            yield f"{name} is {was}: keep it{'' if is_busy else ', since the server writes little'}."


def size_for(
    growth: WalGrowth, values: dict[str, float], now: InForce, disk_bytes: float | None, steps: list[str]
) -> float:
    """The size at which the clock, and not the WAL, starts checkpoints. Adds its working to `steps`."""
    timeout_s, target, name = values[TIMEOUT], values[TARGET], now.size_setting
    wal_mb = percentile(growth.within(timeout_s), BUSY_PERCENTILE) / MB
    basis = (
        f"the mean of {growth.source} shorter than that"
        if growth.covered_s <= timeout_s
        else f"the {BUSY_PERCENTILE}th percentile"
    )
    steps.append(
        f"WAL in one timeout ({basis}): {wal_mb / timeout_s:,.3f} MB/s x {timeout_s:,.0f} s = {wal_mb:,.0f} MB."
    )
    if name == SEGMENTS:
        size, megabytes_each = math.ceil(wal_mb * HEADROOM * MB / SEGMENT_BYTES), (2 + target) * SEGMENT_BYTES / MB
        steps.append(f"Segments between checkpoints: {wal_mb:,.0f} MB x {HEADROOM} for headroom / 16 MB = {size:,}.")
    else:
        needed, megabytes_each = wal_mb * (now.cycles + target), 1
        steps.append(
            f"The server forces a checkpoint at {SIZE} / ({now.cycles} + {TARGET}), so it needs "
            f"{wal_mb:,.0f} MB x ({now.cycles} + {target:g}) = {needed:,.0f} MB."
        )
        step = 1024 if needed * HEADROOM > 4096 else 256 if needed * HEADROOM > 512 else 64
        size = max(1, math.ceil(needed * HEADROOM / step)) * step
        steps.append(
            f"With headroom: {needed:,.0f} MB x {HEADROOM} = {needed * HEADROOM:,.0f} MB, "
            f"rounded up to {size_text(size)}."
        )
    if disk_bytes and size > (fits := max(2, math.floor(SHARE_OF_DISK * disk_bytes / MB / megabytes_each))):
        size = fits
        steps.append(f"Half of the WAL's disk allows only {text_of(name, size)}, so some checkpoints will be forced.")
    return min(size, BOUNDS[name][2])


def _notes(history: History, now: InForce) -> Iterator[str]:
    rows, counts = history.rows, history.counts
    if history.hurried_s and not rows:
        yield (
            f"The log tells only that {len(history.hurried_s):,} checkpoints came too frequently, at least "
            f"{min(history.hurried_s):g} s apart. The WAL rate is that of those bursts, worked out from the size in "
            "force. With log_checkpoints = on it would be measured."
        )
    if 0 < len(rows) < FEW_CHECKPOINTS:
        yield f"The log has few checkpoints ({len(rows)}). One that covers the busiest day would be a better guide."
    if any(row["wal_estimated"] for row in rows):
        yield "Where the log gives no distance, WAL is estimated from the 16 MB segments that were removed or recycled."
    if any(row["restartpoint"] for row in rows):
        yield "These are a standby's restartpoints, which follow its primary's checkpoints: change the primary too."
    if counts["forced"]:
        yield "Frequent checkpoints themselves add WAL, so the rate should fall once they are rarer."
    if rows and counts["requested"] > len(rows) / 2:
        yield "Most checkpoints were requested, by CHECKPOINT, backups or CREATE DATABASE. No setting prevents those."
    if stalls := [row["sync_s"] for row in rows if row["stall"]]:
        yield (
            f"Syncing took {STALL_S} s or more in {len(stalls):,} of {len(rows):,} checkpoints, "
            f"and up to {max(stalls):g} s. "
            f"Commits may stall then; try a lower {'checkpoint_flush_after or ' * (now.oldest_version >= 9.6)}"
            "vm.dirty_background_bytes."
        )
