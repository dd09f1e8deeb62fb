"""Reads a log's local times by the zone database. A log has only a zone's abbreviation, which several zones share."""

from __future__ import annotations

import functools
import re
import statistics
import zoneinfo
from datetime import datetime, timezone

from .errors import Refused


@functools.lru_cache(64)
def _as_written(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp).replace(tzinfo=timezone.utc)


def _offsets(stamp: str, name: str) -> dict[str, float]:
    """Of each zone in which that time had that name."""
    zones = map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones()))
    times = [_as_written(stamp).replace(tzinfo=zone, fold=fold) for zone in zones for fold in (0, 1)]
    return {
        str(t.tzinfo): east.total_seconds() for t in times if t.tzname() == name and (east := t.utcoffset()) is not None
    }


class Clock:
    """Only its differences are true, so it asks the database only where the name changes, as summer time begins."""

    def __init__(self) -> None:
        self._east_s: dict[str, float] = {}
        self._first = ("", "")

    def seconds(self, stamp: str, name: str | None) -> float:
        name = name or "UTC"
        if name not in self._east_s:
            self._east_s[name] = self._east_s[self._first[1]] + _step(self._first, (stamp, name)) if self._east_s else 0
            self._first = self._first if self._first[0] else (stamp, name)
        return _as_written(stamp).timestamp() - self._east_s[name]


def _step(*moments: tuple[str, str]) -> float:
    """A zone that had both names decides: IST follows GMT in Ireland, and precedes IDT in Israel."""
    before, after = (_stated(name) or _offsets(stamp, name) for stamp, name in moments)
    if not (before and after):
        raise Refused(f"its time zone goes from {moments[0][1]} to {moments[1][1]}, which tzdata here does not know")
    steps = [after[zone] - before[zone] for zone in before if zone and zone in after]
    return statistics.mode(steps) if steps else statistics.mode(after.values()) - statistics.mode(before.values())


def _stated(name: str) -> dict[str, float]:
    if not (found := re.fullmatch(r"([-+])(\d\d):?(\d\d)?", name)):
        return {}
    return {"": int(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)}
