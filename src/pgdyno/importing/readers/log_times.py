"""Finds the time in a log line's prefix, whatever log_line_prefix and the log's carrier put there."""

import calendar
import contextlib
import datetime
import re
from collections.abc import Collection, Iterator

DATED = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)[ T_](\d\d):(\d\d):(\d\d(?:\.\d{1,9})?)"
    r"(?: ?(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?(?!\d)| ?(?P<zone>Z|WIB|WITA|ChST|[A-Z]{2,4}[TKC])\b)?"
)
EPOCH = re.compile(r"(?<![\d.])\d{10}\.\d{3}")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
SYSLOG = re.compile(rf"\b({'|'.join(MONTHS)}) +(\d\d?) (\d\d):(\d\d):(\d\d(?:\.\d{{1,9}})?)")
# Hours east of UTC. Summer times matter most: without them an interval would be an hour out twice a year.
ZONES: dict[str, float] = {"Z": 0}
ZONES |= {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "AKST": -9, "AKDT": -8, "HST": -10}
ZONES |= {"MET": 1, "MEST": 2, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "PKT": 5, "WIB": 7, "WITA": 8, "WIT": 9}
ZONES |= {"HKT": 8, "SGT": 8, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "NST": -3.5, "NDT": -2.5, "ADT": -3, "AST": -4}
# Only their steps are right: from GMT to Ireland's IST, and from Israel's IST to IDT.
ZONES |= {"IST": 1, "IDT": 2}
AMBIGUOUS_ZONES = ("CST", "CDT", "PST", "BST", "IST", "IDT", "AST")
# These are as likely to be one zone as another, unless the log also has the name that they alternate with.
TOLD_BY = {"CST": "CDT", "IST": "GMT", "IDT": "", "AST": "ADT"}
NO_ZONE = "none"
HALF_A_YEAR_S = 183 * 86400
FIRST_REAL_TIME = 631_152_000  # 1990. A time without a year is put before it.


class Clock:
    """Reads one log's times. `exact` stays true while each had a year and a zone that means one thing."""

    def __init__(self) -> None:
        self.exact = True
        self.zones: set[str] = set()  # Those that a time rested on.
        self._year, self._last = 1977, 0.0

    def time_in(self, prefix: str) -> float | None:
        """Of several times, the latest: %s, the start of the session, may be among them."""
        stamps = [(time, match) for match in DATED.finditer(prefix) if (time := _dated(match)) is not None]
        self.zones |= {match["zone"] for _, match in stamps if _is_certain(match["zone"])}
        if certain := [time for time, match in stamps if match["sign"] or _is_certain(match["zone"])]:
            return max(certain)
        if stamps:
            time, match = max(stamps, key=lambda stamp: (bool(stamp[1]["zone"]), stamp[0]))
            self.exact = False
            self.zones.add(match["zone"] or NO_ZONE)
            return time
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


def _is_certain(zone: str | None) -> bool:
    return zone in ZONES and zone not in AMBIGUOUS_ZONES


def _dated(match: re.Match[str]) -> float | None:
    east_s = ZONES.get(match["zone"], 0) * 3600
    if match["sign"]:
        east_s = int(match["sign"] + "1") * (int(match["hours"]) * 3600 + int(match["minutes"] or 0) * 60)
    year, month, day, hour, minute = map(int, match.groups()[:5])
    with contextlib.suppress(ValueError):
        moment = datetime.datetime(year, month, day, hour, minute, tzinfo=datetime.UTC)
        return moment.timestamp() + float(match[6]) - east_s
    return None


def undatable(zones: Collection[str]) -> list[str]:
    """The zones whose times give intervals, and no date."""
    unknown = {zone for zone in zones if zone not in ZONES and zone != NO_ZONE}
    return sorted(unknown | {zone for zone in zones if zone in TOLD_BY and TOLD_BY[zone] not in zones})


def doubts_about(zones: Collection[str]) -> Iterator[str]:
    if names := " and ".join(undatable(zones)):
        yield (
            f"The log's time zone, {names}, can stand for several offsets, so its checkpoints have intervals and no "
            "dates. With log_timezone = 'UTC' they would have both."
        )
        return
    for zone in sorted(set(zones) & set(AMBIGUOUS_ZONES)):
        yield f"The time zone {zone} is taken as UTC{ZONES[zone]:+g}. If it is another, only the dates are wrong."
    if NO_ZONE in zones:
        yield "The log's times have no zone, and are taken as UTC."
