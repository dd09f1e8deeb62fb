"""Finds the time in a log line's prefix, whatever log_line_prefix and the log's carrier put there."""

from __future__ import annotations

import calendar
import functools
import re
import statistics
import zoneinfo
from collections.abc import Collection, Iterator
from datetime import datetime, timezone

DATED = re.compile(
    r"(\d{4}[-/]\d\d[-/]\d\d[ T_]\d\d:\d\d:\d\d)(\.\d{1,9})?"
    r"(?: ?(?P<zone>[-+]\d\d(?::?\d\d)?(?!\d)|(?:Z|WIB|WITA|ChST|[A-Z]{2,4}[TKC])\b))?"
)
EPOCH = re.compile(r"(?<![\d.])\d{10}\.\d{3}")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
SYSLOG = re.compile(rf"\b({'|'.join(MONTHS)}) +(\d\d?) (\d\d):(\d\d):(\d\d(?:\.\d{{1,9}})?)")
# Hours east of UTC, where the zone database is not needed or has dropped the name. Of the last two only the steps
# are right: from GMT to Ireland's IST, and from Israel's IST to IDT.
STATED_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "MET": 1, "MEST": 2, "SGT": 8, "IST": 1, "IDT": 2}
AMBIGUOUS_ZONES = ("CST", "CDT", "PST", "BST", "IST", "IDT", "AST")
# These are as likely to be one zone as another, unless the log also has the name that they alternate with.
TOLD_BY = {"CST": "CDT", "IST": "GMT", "IDT": "", "AST": "ADT"}
NO_ZONE = "none"
HALF_A_YEAR_S = 183 * 86400
FIRST_REAL_TIME = 631_152_000  # 1990. A time without a year is put before it.


@functools.cache
def _named_offsets() -> dict[str, float]:
    """A log has only a zone's abbreviation, which several zones may share. This takes the commonest offset."""
    found: dict[str, list[float]] = {}
    for zone in map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones())):
        for moment in (datetime(2024, month, 15, tzinfo=zone) for month in (1, 7)):
            found.setdefault(str(moment.tzname()), []).append(calendar.timegm(moment.timetuple()) - moment.timestamp())
    return {name: statistics.mode(offsets) for name, offsets in found.items()}


def east_s(zone: str) -> float | None:
    if found := re.fullmatch(r"([-+])(\d\d):?(\d\d)?", zone):
        return int(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    return STATED_ZONES[zone] * 3600 if zone in STATED_ZONES else _named_offsets().get(zone)


@functools.lru_cache(64)
def _whole_seconds(stamp: str, zone: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(stamp.replace("/", "-")).replace(tzinfo=timezone.utc)
    except ValueError:
        return None
    return moment.timestamp() - (east_s(zone or "UTC") or 0)


class Clock:
    """Reads one log's times. `exact` stays true while each had a year and a zone that means one thing."""

    def __init__(self) -> None:
        self.exact = True
        self.zones: set[str] = set()  # Those that a time rested on.
        self._year, self._last = 1977, 0.0

    def time_in(self, prefix: str) -> float | None:
        """Of several times, the latest: %s, the start of the session, may be among them."""
        stamps = [
            (_is_certain(zone), bool(zone), whole + float(fraction or 0), zone)
            for stamp, fraction, zone in DATED.findall(prefix)
            if (whole := _whole_seconds(stamp, zone)) is not None
        ]
        if stamps:
            is_certain, _, time, zone = max(stamps)
            self.exact &= is_certain
            self.zones.add(zone or NO_ZONE)
            return float(time)
        if epoch := EPOCH.search(prefix):
            return float(epoch[0])
        return self._yearless(syslog) if (syslog := SYSLOG.search(prefix)) else None

    def _yearless(self, match: re.Match[str]) -> float:
        """The year that brings it nearest to the line before."""
        self.exact = False
        parts = MONTHS.index(match[1]) + 1, int(match[2]), int(match[3]), int(match[4]), 0
        time = calendar.timegm((self._year, *parts))
        if self._last and abs(time - self._last) > HALF_A_YEAR_S:
            self._year = min(1989, max(1971, self._year + (1 if time < self._last else -1)))
        self._last = calendar.timegm((self._year, *parts)) + float(match[5])
        return self._last


@functools.lru_cache(64)
def _is_certain(zone: str) -> bool:
    return bool(zone) and east_s(zone) is not None and zone not in AMBIGUOUS_ZONES


def undatable(zones: Collection[str]) -> list[str]:
    """The zones whose times give intervals, and no date."""
    unknown = {zone for zone in zones if zone != NO_ZONE and east_s(zone) is None}
    return sorted(unknown | {zone for zone in zones if zone in TOLD_BY and TOLD_BY[zone] not in zones})


def doubts_about(zones: Collection[str]) -> Iterator[str]:
    if names := " and ".join(undatable(zones)):
        yield (
            f"The log's time zone, {names}, can stand for several offsets, so its checkpoints have intervals and no "
            "dates. With log_timezone = 'UTC' they would have both."
        )
        return
    for zone in sorted(set(zones) & set(AMBIGUOUS_ZONES)):
        hours = (east_s(zone) or 0) / 3600
        yield f"The time zone {zone} is taken as UTC{hours:+g}. If it is another, only the dates are wrong."
    if NO_ZONE in zones:
        yield "The log's times have no zone, and are taken as UTC."
