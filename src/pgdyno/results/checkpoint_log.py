"""Finds checkpoints among a server's messages, from 9.x to 19.

Translations keep the figures in order and the causes in English, so a message is read by its shape.
"""

import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict, cast

from pgdyno.model.records import Checkpoint, Json
from pgdyno_agent.formats import server_log

RESTARTPOINT = "restart-?p|riavvio|перезапуск|リスタート|გადატვირთვის|重启点|重啟點"
# Letters as they come out of a log whose encoding is not known.
GARBLED = "[\xa1-\xff\ufffd]"
POINT = f"(?i:checkpoint|{RESTARTPOINT}|контрольн|チェックポイント|체크포인트|检查点|檢查點|საკონტროლო|{GARBLED}{{3}})"
OPEN, CLOSE = "[(\uff08]", "[)\uff09]"  # Chinese has wide ones.
OPENING = rf"[^\d:=\"']{{0,24}}?{POINT}[^\d:=\"']{{0,30}}[:\uff1a]"
FLAGS = "shutdown|end-of-recovery|immediate|fast|force|wait|wal|xlog|time|flush-all|flush-unlogged"
CAUSE = rf"(?P<cause>(?: ++(?:{FLAGS})\b)++)"
STARTING = re.compile(rf"{OPENING}{CAUSE}(?! ?:)")
SECONDS = r"= ?(\d{1,9}[.,]\d{3})(?!\d)"
FIGURES = (
    rf"[^=]{{0,250}}{SECONDS}[^=]{{1,60}}{SECONDS}[^=]{{1,60}}{SECONDS}"
    rf"(?:[^=]{{1,60}}= ?\d+\D[^=]{{1,60}}{SECONDS}[^=]{{1,60}}{SECONDS}"
    rf"(?:[^=]{{1,60}}= ?(\d{{1,12}}) ?(?:[kK\u043a\u041a]|{GARBLED}))?)?"
)
WROTE = rf"{OPENING}\D{{0,160}}(\d{{1,12}})\D{{0,30}}{OPEN}\d+[.,]\d%{CLOSE}"
# Korean puts a colon before each figure.
COMPLETE, COMPLETE_WITH_COLONS = (re.compile(WROTE + FIGURES.replace("=", sign)) for sign in "=:")
# From 19 on, the end repeats the start's flags.
REPEATED_CAUSE = re.compile(rf"{OPENING}{CAUSE} ?:")
ENGLISH = re.compile(r"(?:checkpoint|restartpoint) (?:starting|complete)\b")
TRANSLATED = re.compile(rf"(?!execute )(?=[^:]*[^\xa1-\xff\ufffd: ]){OPENING}")
TOO_OFTEN = (
    *("too frequently", "zu oft", "demasiada frecuencia", "trop fréquemment", "terlalu sering", "frequentemente"),
    *(
        "短すぎます",
        "ხშირად",
        "너무 자주",
        "zbyt często",
        "слишком часто",
        "för ofta",
        "çok s\u0131k",
        "занадто часто",
        "过于频繁",
        "頻率太高",
    ),
)
# Swedish forms the plural with a colon.
HURRIED = re.compile(
    rf"(?:checkpoint:s)?[^\d:=\"]{{0,70}}(?:{'|'.join(TOO_OFTEN)})"
    rf"[^\d:=(]{{0,20}}{OPEN}\D{{0,20}}(\d{{1,6}})\D{{1,30}}{CLOSE}"
)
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


def event_of(time: float | None, message: str) -> Logged | None:
    """A checkpoint's start, which has only a `cause`, or its end, which has figures."""
    event: Logged = {"time": time, "restartpoint": bool(re.search(RESTARTPOINT, message[:50], re.IGNORECASE))}
    if starting := STARTING.match(message):
        return event | {"cause": " ".join(starting["cause"].split())}
    if not (complete := COMPLETE.match(message) or COMPLETE_WITH_COLONS.match(message)):
        return event | {"cause": "unknown"} if re.match(r"(checkpoint|restartpoint) starting:", message) else None
    if repeated := REPEATED_CAUSE.match(message):
        event["cause"] = " ".join(repeated["cause"].split())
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


def looks_like_a_checkpoint(message: str) -> bool:
    return bool(ENGLISH.match(message) or TRANSLATED.match(message))


def paired(events: Iterable[Logged]) -> list[Logged]:
    """Checkpoints with `start` and `cause`. One that never ended has no figures."""
    checkpoints: list[Logged] = []
    for event in events:
        figures = event.copy()
        time = figures.pop("time")
        if "total_s" not in event:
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


def read_checkpoints(log: Path) -> tuple[list[Checkpoint], int]:
    """From a trial's log, with the number of lines on checkpoints that could not be read."""
    messages = (each for each in server_log.of_file(log) if each.severity == "LOG")
    events = [event_of(each.time, each.message) for each in messages if looks_like_a_checkpoint(each.message)]
    return list(map(as_checkpoint, paired(filter(None, events)))), events.count(None)
