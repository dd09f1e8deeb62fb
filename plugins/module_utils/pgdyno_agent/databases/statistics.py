"""Gives one copy of a database another's statistics, so that the luck of ANALYZE's sample is no difference."""

from __future__ import annotations

from pathlib import Path

from ..cluster.database import Database, Session
from .schema import SETTLE_CATALOGS

FILE = "statistics.sql"
SLOTS = range(1, 6)
SLOT = """format('stakind{0} = %s, staop{0} = %L::regoperator, stacoll{0} = %s, stanumbers{0} = %L, '
    'stavalues{0} = array_in(%L, atttypid, -1)', stakind{0}, staop{0}::regoperator,
    CASE stacoll{0} WHEN 0 THEN '0' ELSE 'attcollation' END, stanumbers{0}, stavalues{0}::text)"""
# Common values, histograms and correlations are of the column's own type. Arrays and ranges have other kinds too.
UPDATES = f"""
SET search_path = '';
SELECT to_json(coalesce(string_agg(format(
    'UPDATE pg_statistic SET stanullfrac = %s, stawidth = %s, stadistinct = %s, %s FROM pg_attribute '
    'WHERE (attrelid, attnum) = (starelid, staattnum) AND attrelid = to_regclass(%L) AND attname = %L '
    'AND stainherit = %L AND atttypid = to_regtype(%L);',
    stanullfrac, stawidth, stadistinct, concat_ws(', ', {", ".join(map(SLOT.format, SLOTS))}),
    starelid::regclass, attname, stainherit, atttypid::regtype), E'\\n'), ''))
FROM pg_statistic JOIN pg_attribute ON (attrelid, attnum) = (starelid, staattnum)
WHERE starelid >= 16384 AND greatest({", ".join(f"stakind{each}" for each in SLOTS)}) <= 3
    AND atttypid::regtype::text !~ '^reg'"""


def keep(database: Database, folder: Path) -> None:
    """They hold values, so they lie beside the data."""
    with Session(database) as session:
        (folder / FILE).write_text(session.ask(f"SET client_encoding = 'UTF8'; {UPDATES}"), encoding="utf-8")


def take_over(database: Database, folder: Path, log: Path) -> None:
    if (folder / FILE).exists():
        updates = (folder / FILE).read_text(encoding="utf-8")
        database.execute(f"SET client_encoding = 'UTF8'; BEGIN; {updates} COMMIT; {SETTLE_CATALOGS}", log)
