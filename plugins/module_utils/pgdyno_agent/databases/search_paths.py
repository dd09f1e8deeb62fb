"""Lets functions find their tables during a restore, which pg_dump runs with an empty search_path."""

from __future__ import annotations

import re

from ..cluster.database import literal

MARK = "pgdyno restore"
OWN = re.compile(r"SET search_path TO (.*);")
FUNCTIONS = """
DO $pgdyno$DECLARE own regprocedure; BEGIN FOR own IN
    SELECT p.oid FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
    WHERE p.oid >= 16384 AND prokind = 'f' AND lanname IN ('sql', 'plpgsql') AND coalesce(proconfig::text, '') {}
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE objid = p.oid AND deptype = 'e')
LOOP EXECUTE 'ALTER FUNCTION ' || own || {}; END LOOP; END$pgdyno$;"""
UNPIN = FUNCTIONS.format(f"LIKE '%{MARK}%'", "' RESET search_path'")


def pin(properties: list[str]) -> str:
    """On one line. Those that have no path of their own get the database's, until UNPIN."""
    paths = [found[1] for each in properties if (found := OWN.search(each)) and found[1] != "''"]
    setting = literal(f""" SET search_path TO {paths[0] if paths else "public"}, '{MARK}'""")
    return " ".join(FUNCTIONS.format("NOT LIKE '%search_path=%'", setting).split())
