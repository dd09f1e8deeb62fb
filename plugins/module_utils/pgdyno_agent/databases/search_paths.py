"""Lets functions find what they name without a schema, since a dump and vacuumdb run with an empty search_path."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from ..cluster.database import Database, literal
from .links import UNTRIGGERED

MARK = '"pgdyno restore"'
ALTERING = f"'ALTER FUNCTION %s SET search_path TO %s, {MARK}'"
OWN = re.compile(r"SET search_path TO (.*);")
LACKING_A_PATH = """(
    SELECT p.oid::regprocedure AS own, pronamespace::regnamespace AS home, lanname, provolatile
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE p.oid >= 16384 AND prokind = 'f' AND lanname IN ('sql', 'plpgsql') AND prosqlbody IS NULL
        AND coalesce(proconfig::text, '') NOT LIKE '%search_path=%') AS lacking"""
# A function with a path is not inlined, and without that no index takes one that lacks IMMUTABLE. So those get a path
# only if their body cannot do without. What is missing under its full name is still to come.
TRIGGER = r"""
CREATE FUNCTION pg_catalog.pgdyno_pin() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = '' SET check_function_bodies = on AS $pgdyno$
DECLARE made oid[]; one record;
BEGIN
    made := ARRAY(
        SELECT unnest(c.objid || ARRAY(
            SELECT objid FROM pg_depend WHERE (refclassid, refobjid, deptype) = (c.classid, c.objid, 'e')))
        FROM pg_event_trigger_ddl_commands() c WHERE NOT in_extension);
    FOR one IN SELECT * FROM {functions} WHERE own::oid = ANY (made) LOOP
        IF one.lanname = 'sql' AND one.provolatile <> 'i' THEN
            BEGIN
                PERFORM fmgr_sql_validator(one.own);
                CONTINUE;
            EXCEPTION WHEN OTHERS THEN
                CONTINUE WHEN SQLERRM ~ '^function [^(]+\.';
            END;
        END IF;
        EXECUTE format({altering}, one.own, concat_ws(', ', {path}, one.home));
    END LOOP;
END$pgdyno$;
CREATE EVENT TRIGGER pgdyno_pin ON ddl_command_end WHEN TAG IN ('CREATE FUNCTION', 'CREATE EXTENSION')
EXECUTE FUNCTION pgdyno_pin();
ALTER EVENT TRIGGER pgdyno_pin ENABLE ALWAYS;"""
PIN_IMMUTABLE = rf"""
SELECT format({ALTERING}, own, concat_ws(', ', path, home))
FROM {LACKING_A_PATH}, (SELECT string_agg(quote_ident(name), ', ') AS path FROM unnest(current_schemas(false)) name) s
WHERE provolatile = 'i' \gexec"""
UNPIN = rf"""{UNTRIGGERED}
SELECT format('ALTER FUNCTION %s RESET search_path', oid::regprocedure) FROM pg_proc
WHERE array_to_string(proconfig, ' ') LIKE '%{MARK}%' \gexec
"""
UNPIN_AS_MADE = UNPIN + "DROP FUNCTION pg_catalog.pgdyno_pin CASCADE"


def pin_as_made(properties: list[str]) -> str:
    """Those that have no path of their own get the database's and their own schema, until UNPIN_AS_MADE.

    A trigger does it, since pg_restore skips the WAL for a table's rows only if the same run made the table.
    """
    paths = [found[1] for each in properties if (found := OWN.search(each)) and found[1] != "''"]
    return TRIGGER.format(functions=LACKING_A_PATH, altering=ALTERING, path=literal(paths[0] if paths else "public"))


@contextlib.contextmanager
def pinned_for_analysis(database: Database, log: Path) -> Iterator[None]:
    """ANALYZE works out the expressions of indexes."""
    database.execute(UNTRIGGERED + PIN_IMMUTABLE, log)
    yield
    database.execute(UNPIN, log)
