"""Finds checkpoints among a server's messages, from 9.x to 18.

Translations keep the figures in order and the causes in English, so a message is read by its shape.
"""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from typing import TypedDict, cast

from pgdyno.model.records import Checkpoint, Json

LAB_LINE = re.compile(r"(\d+\.\d+) \[\d+\] LOG:  (.*)")
RESTARTPOINT = "restart-?p|riavvio|перезапуск|リスタート|გადატვირთვის"
# The last stands for any of them in a log that is not UTF-8.
POINT = f"(?i:checkpoint|{RESTARTPOINT}|контрольн|チェックポイント|체크포인트|检查点|საკონტროლო|\ufffd)"
OPENING = rf"[^\d:=\"']{{0,24}}?{POINT}[^\d:=\"']{{0,30}}[:\uff1a]"
FLAGS = "shutdown|end-of-recovery|immediate|fast|force|wait|wal|xlog|time|flush-all|flush-unlogged"
STARTING = re.compile(rf"{OPENING}((?: ++(?:{FLAGS})\b)++)")
SECONDS = r"= ?(\d{1,9}[.,]\d{3})(?!\d)"
COMPLETE = re.compile(
    rf"{OPENING}\D{{0,80}}(\d{{1,12}})\D{{0,30}}\(\d+[.,]\d%\)[^=]{{0,250}}"
    rf"{SECONDS}[^=]{{1,60}}{SECONDS}[^=]{{1,60}}{SECONDS}"
    rf"(?:[^=]{{1,60}}= ?\d+\D[^=]{{1,60}}{SECONDS}[^=]{{1,60}}{SECONDS}"
    rf"(?:[^=]{{1,60}}= ?(\d{{1,12}}) ?[kK\u043a\u041a\ufffd])?)?"
)
ENGLISH = re.compile(r"(?:checkpoint|restartpoint) (?:starting|complete)\b")
SEGMENTS = re.compile(r"(\d{1,9}) removed, (\d{1,9}) recycled")
# A start is logged a moment after the clock starts, and some prefixes have only minutes.
START_TOLERANCE_S = 120


class Logged(TypedDict, total=False):
    """What a log says of a checkpoint. A message has its `time`, and a checkpoint put together from two its `start`."""

    time: float | None
    start: float | None
    restartpoint: bool
    cause: str
    buffers: int
    write_s: float
    sync_s: float
    total_s: float
    longest_sync_s: float | None
    distance_bytes: int | None
    retired_segments: int | None


def lab_messages(lines: Iterable[str]) -> Iterator[tuple[float, str]]:
    """The time and text of each message in a log with the lab's own line prefix."""
    for line in lines:
        if match := LAB_LINE.match(line):
            yield float(match[1]), match[2]


def event_of(time: float | None, message: str) -> Logged | None:
    """A checkpoint's start, which has a `cause`, or its end, which has figures."""
    event: Logged = {"time": time, "restartpoint": bool(re.search(RESTARTPOINT, message[:50], re.IGNORECASE))}
    if starting := STARTING.match(message):
        return event | {"cause": " ".join(starting[1].split())}
    if not (complete := COMPLETE.match(message)):
        return event | {"cause": "unknown"} if re.match(r"(checkpoint|restartpoint) starting:", message) else None
    write_s, sync_s, total_s, *longest_s = (float(text.replace(",", ".")) for text in complete.groups()[1:5] if text)
    segments = SEGMENTS.search(message)
    return event | {
        "buffers": int(complete[1]),
        "write_s": write_s,
        "sync_s": sync_s,
        "total_s": total_s,
        "longest_sync_s": next(iter(longest_s), None),
        "distance_bytes": int(complete[7]) * 1024 if complete[7] else None,
        "retired_segments": int(segments[1]) + int(segments[2]) if segments else None,
    }


def paired(events: Iterable[Logged]) -> list[Logged]:
    """Checkpoints with `start` and `cause`. One that never ended has no figures."""
    checkpoints: list[Logged] = []
    for event in events:
        figures = event.copy()
        time = figures.pop("time")
        if "cause" in event:
            checkpoints.append({"start": time, **figures})
            continue
        start = None if time is None else time - event["total_s"]
        last = checkpoints[-1] if checkpoints else Logged(total_s=0)
        is_open = "total_s" not in last and last["restartpoint"] == event["restartpoint"]
        if is_open and (start is None or last["start"] is None or start - last["start"] < START_TOLERANCE_S):
            last |= figures
        else:
            checkpoints.append({"start": start, "cause": "unknown", **figures})
    return checkpoints


def as_checkpoint(found: Logged) -> Checkpoint:
    names = {field.name for field in dataclasses.fields(Checkpoint)}
    return Checkpoint(**cast(Json, {name: value for name, value in found.items() if name in names}))


def read_checkpoints(messages: Iterable[tuple[float, str]]) -> list[Checkpoint]:
    return [as_checkpoint(found) for found in paired(filter(None, (event_of(*message) for message in messages)))]
