"""The findings that come with a value, each by arithmetic on what was observed."""

import math
from collections.abc import Iterator

from pgdyno.history import checkpoint_advice
from pgdyno.history.checkpoint_settings import BOUNDS, MB, SIZE, TARGET, TIMEOUT, InForce, size_text
from pgdyno.model.words import duration, plural, size
from pgdyno.observing.figures import Observed
from pgdyno.observing.records import Finding
from pgdyno.settings.spellings import as_setting

# A row takes two to three times as much room in memory as in a temporary file.
ROOM_IN_MEMORY, MOST_WORK_MEM = 3, 256 * MB
LEAST_MEMORY_SUPPOSED = 512 * MB
MOST_WAL_BUFFERS = 64 * MB


def findings(seen: Observed) -> Iterator[Finding]:
    for finder in (_checkpoints, _temporary_files, _shared_buffers, _backend_writes, _wal_buffers):
        yield from finder(seen)


def in_force(seen: Observed) -> InForce:
    values = {name: seen.number(name, BOUNDS[name][0]) for name in (TIMEOUT, TARGET, SIZE)}
    return InForce(
        SIZE, 1, values, {name: f"the server ({seen.observation['settings'][name]['source']})" for name in values}
    )


def wal_size_needed(seen: Observed) -> tuple[float, list[str]] | None:
    """In MB, with its working."""
    now, steps = in_force(seen), list[str]()
    disk_bytes = seen.observation["hardware"].get("disk_bytes")
    return (
        (checkpoint_advice.size_for(seen.wal, now.values, now, disk_bytes, steps), steps)
        if seen.wal.stretches
        else None
    )


def _checkpoints(seen: Observed) -> Iterator[Finding]:
    now, (needed, steps) = in_force(seen).values, wal_size_needed(seen) or (0, [])
    rate = seen.rate("wal_bytes") or 0
    is_busy = rate * now[TIMEOUT] >= checkpoint_advice.IDLE_BYTES
    # A standby can make a restartpoint only where its primary made a checkpoint, whatever its own size.
    if is_busy and needed > now[SIZE] and not seen.is_standby:
        every_s, counted = now[SIZE] * MB / (1 + now[TARGET]) / rate, seen.total("checkpoints_requested")
        effect = (
            f"forces a checkpoint about every {duration(every_s)}"
            if every_s < now[TIMEOUT]
            else "has too little headroom"
        )
        summary = (
            f"At {size(rate)} of WAL a second, {SIZE} = {seen.value(SIZE)} {effect}, and the timeout is "
            f"{duration(now[TIMEOUT])}. "
            f"The server counted {plural(counted, 'forced or requested checkpoint')}. "
            f"Raise it to {size_text(needed)}, if the disk has room."
        )
        weight = 75 if counted and every_s < now[TIMEOUT] else 55 if every_s < now[TIMEOUT] else 30
        yield {
            "code": "forced_checkpoints",
            "weight": weight,
            "summary": summary,
            "settings": {SIZE: size_text(needed)},
            "arithmetic": steps,
        }
    if is_busy and now[TARGET] < checkpoint_advice.BEST_TARGET:
        summary = f"{TARGET} is {now[TARGET]:g}, so a checkpoint's writes come in a burst. 0.9 spreads them."
        yield {"code": "checkpoint_bursts", "weight": 28, "summary": summary, "settings": {TARGET: "0.9"}}


def _temporary_files(seen: Observed) -> Iterator[Finding]:
    files, written = seen.total("temp_files"), seen.total("temp_bytes")
    if not (files and written):
        return
    now, hardware = seen.number("work_mem", "B"), seen.observation["hardware"]
    wanted = 2 ** math.ceil(math.log2(max(2 * now, ROOM_IN_MEMORY * written / files)))
    room = (
        hardware["memory_bytes"] / 4
        if "memory_bytes" in hardware
        else max(seen.number("shared_buffers", "B"), LEAST_MEMORY_SUPPOSED)
    )
    sessions = max(2, seen.observation["activity"]["most_active"])
    hashes = seen.number_or("hash_mem_multiplier", 1)
    most = min(MOST_WORK_MEM, 2 ** math.floor(math.log2(room / sessions / 2 / hashes)))
    summary = (
        f"Queries wrote {plural(files, 'temporary file')}, of {size(written / files)} on average, with work_mem = "
        f"{seen.value('work_mem')}."
    )
    steps = [
        f"A file's rows in memory: {size(written / files)} x {ROOM_IN_MEMORY}, rounded up to {as_setting(wanted)}.",
        "The most that is safe: "
        f"{size(room)} / {sessions} sessions at work / 2 sorts each / {hashes:g} for hash_mem_multiplier, "
        f"rounded down to {as_setting(most)}.",
    ]
    weight = min(65, 25 + round(10 * math.log10(1 + (seen.rate("temp_bytes") or 0) / 2**14)))
    if wanted <= most:
        summary += f" {as_setting(wanted)} would hold such a file in memory."
        yield {
            "code": "temp_files",
            "weight": weight,
            "summary": summary,
            "settings": {"work_mem": as_setting(wanted)},
            "arithmetic": steps,
        }
    else:
        summary += (
            f" They would need {as_setting(wanted)}, which is too much for every session: "
            "set it for the queries that spill."
        )
        yield {"code": "temp_files", "weight": weight, "summary": summary, "settings": {}, "arithmetic": steps}


def _shared_buffers(seen: Observed) -> Iterator[Finding]:
    figures, now = seen.figures(), seen.number("shared_buffers", "B")
    if figures.get("buffer_hit_pct", 100) > 97 or figures["buffer_reads_per_s"] < 100 or seen.data_bytes <= now:
        return
    memory = seen.observation["hardware"].get("memory_bytes")
    wanted = min(memory / 4 if memory else 2 * now * (now < LEAST_MEMORY_SUPPOSED), 1.25 * seen.data_bytes) // MB * MB
    summary = (
        f"{figures['buffer_hit_pct']:.0f}% of pages were found in shared_buffers = "
        f"{seen.value('shared_buffers')}, beside "
        f"{size(seen.data_bytes)} of data. The kernel may have had the others."
    )
    if wanted >= 1.25 * now:
        yield {
            "code": "buffer_misses",
            "weight": 38,
            "summary": f"{summary} Try {as_setting(wanted)}.",
            "settings": {"shared_buffers": as_setting(wanted)},
        }
    elif not memory:
        yield {
            "code": "buffer_misses",
            "weight": 20,
            "summary": f"{summary} Give the machine's memory to get a size.",
            "settings": {},
        }


def _backend_writes(seen: Observed) -> Iterator[Finding]:
    share, pages = seen.figures().get("written_by_backends_pct", 0), int(seen.number("bgwriter_lru_maxpages"))
    if share >= 30 and (seen.rate("written_by_backends") or 0) >= 100:
        summary = f"Backends wrote {share:.0f}% of the buffers themselves, and their queries waited for that."
        settings = {}
        if pages < 1000 and (seen.total("bgwriter_halts") or not pages):
            settings = {"bgwriter_lru_maxpages": str(min(1000, 4 * (pages or 100)))}
            summary += (
                f" The background writer stops at {pages} pages a round, so try {settings['bgwriter_lru_maxpages']}."
            )
        # Before 16, the growth of tables counts among those writes, so they alone show no fault.
        if settings or seen.observation["server"]["version"] >= 16:
            yield {"code": "backend_writes", "weight": 36, "summary": summary, "settings": settings}


def _wal_buffers(seen: Observed) -> Iterator[Finding]:
    rate, now = seen.rate("wal_buffers_full") or 0, seen.number("wal_buffers", "B")
    if rate >= 10 and now < MOST_WAL_BUFFERS:
        wanted = as_setting(min(MOST_WAL_BUFFERS, max(16 * MB, 4 * now)))
        summary = f"wal_buffers = {seen.value('wal_buffers')} ran full {rate:,.0f} times a second. Try {wanted}."
        yield {"code": "wal_buffers_full", "weight": 32, "summary": summary, "settings": {"wal_buffers": wanted}}
