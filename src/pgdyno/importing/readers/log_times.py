"""Finds the time in a log line's prefix, whatever log_line_prefix and the log's carrier put there."""

import calendar
import contextlib
import datetime
import re

DATED = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)[ T_](\d\d):(\d\d):(\d\d(?:\.\d{1,9})?)"
    r"(?: ?(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?(?!\d)| ?(?P<zone>Z|[A-Z]{2,4}[TKC])\b)?"
)
EPOCH = re.compile(r"(?<![\d.])\d{10}\.\d{3}")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
SYSLOG = re.compile(rf"\b({'|'.join(MONTHS)}) +(\d\d?) (\d\d):(\d\d):(\d\d(?:\.\d{{1,9}})?)")
# Hours east of UTC. Summer times matter most: without them an interval would be an hour out twice a year.
ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
AMBIGUOUS_ZONES = ("CST", "CDT", "PST", "BST")
HALF_A_YEAR_S = 183 * 86400
FIRST_REAL_TIME = 631_152_000  # 1990. A time without a year is put before it.


class Clock:
    """Reads one log's times. `exact` stays true while each had a year and a zone that means one thing."""

    def __init__(self) -> None:
        self.exact = True
        self._year, self._last = 1977, 0.0

    def time_in(self, prefix: str) -> float | None:
        """Of several times, the latest: %s, the start of the session, may be among them."""
        times = [time for match in DATED.finditer(prefix) if (time := self._dated(match)) is not None]
        if times:
            return max(times)
        if epoch := EPOCH.search(prefix):
            return float(epoch[0])
        return self._yearless(syslog) if (syslog := SYSLOG.search(prefix)) else None

    def _dated(self, match: re.Match[str]) -> float | None:
        if match["sign"]:
            east_s = int(match["sign"] + "1") * (int(match["hours"]) * 3600 + int(match["minutes"] or 0) * 60)
        else:
            east_s = ZONES.get(match["zone"], 0) * 3600
            self.exact &= match["zone"] in ZONES and match["zone"] not in AMBIGUOUS_ZONES
        year, month, day, hour, minute = map(int, match.groups()[:5])
        with contextlib.suppress(ValueError):
            moment = datetime.datetime(year, month, day, hour, minute, tzinfo=datetime.UTC)
            return moment.timestamp() + float(match[6]) - east_s
        return None

    def _yearless(self, match: re.Match[str]) -> float:
        """The year that brings it nearest to the line before."""
        self.exact = False
        parts = MONTHS.index(match[1]) + 1, int(match[2]), int(match[3]), int(match[4]), 0
        time = calendar.timegm((self._year, *parts))
        if self._last and abs(time - self._last) > HALF_A_YEAR_S:
            self._year = min(1989, max(1971, self._year + (1 if time < self._last else -1)))
        self._last = calendar.timegm((self._year, *parts)) + float(match[5])
        return self._last
