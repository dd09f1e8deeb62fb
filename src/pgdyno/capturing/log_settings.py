"""Turns the logging of statements on, and puts the server's settings back.

What they were is noted on the server itself, so that any later capture can put them back after a kill.
"""

import json
import re
import time

from psycopg.sql import SQL, Identifier, Literal

from pgdyno.capturing.server import NAME, Server
from pgdyno.errors import Busy, PgdynoError
from pgdyno.observing.connection import Lost

NOTE = "pgdyno.capture"
PREFIX = "%m [%p] %q%u@%d "
SETTINGS = "SELECT name, reset_val FROM pg_settings WHERE name LIKE 'log%' OR name = 'lc_messages'"
STORED = "SELECT name, setting FROM pg_file_settings WHERE sourcefile LIKE '%/postgresql.auto.conf' ORDER BY seqno"
# A reload would make live whatever somebody else has left in the files.
PENDING = """
SELECT string_agg(f.name, ', ') FROM pg_file_settings f JOIN pg_settings s ON s.name = lower(f.name)
WHERE f.applied AND s.context <> 'postmaster' AND s.source = 'default' AND lower(f.setting) <> lower(s.boot_val)"""
OVERRIDES = """
SELECT string_agg(DISTINCT coalesce(nullif(setrole, 0)::regrole::text, 'the database'), ', ') FROM pg_db_role_setting
WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
    AND setconfig::text ~ 'log_min_duration_statement=[^0]'"""
HOLDER = f"{NAME} (logging)"
RETRYING_S, PAUSE_S = 120, 1


def needed(server: Server) -> dict[str, tuple[str, str]]:
    """Each setting that has to change, as it is and as it must be."""
    now = dict(server.rows(SETTINGS))
    wanted = {"log_min_duration_statement": "0", "log_parameter_max_length": "-1"}
    if now["log_error_verbosity"] == "terse":
        wanted["log_error_verbosity"] = "default"
    for name in ("log_min_error_statement", "log_min_messages"):
        wanted |= {name: "error"} if now[name] in ("log", "fatal", "panic") else {}
    if not re.fullmatch(r"|C|POSIX|C\..*|en.*", now["lc_messages"]):
        wanted["lc_messages"] = "C"
    prefix = now["log_line_prefix"]
    is_telling = re.search("%[mnt]", prefix) and re.search(r"\[%p\]|%c", prefix) and re.search("%u@%d|db=%d", prefix)
    if "stderr" in now["log_destination"] and not is_telling:
        wanted["log_line_prefix"] = PREFIX
    return {name: (now[name], value) for name, value in wanted.items() if now.get(name, value) != value}


def may_change(server: Server) -> bool:
    query = (
        "SELECT current_setting('is_superuser') = 'on' AND coalesce(current_setting('allow_alter_system', "
        "true), 'on') = 'on'"
    )
    return bool(server.value(query))


def is_left_on(server: Server) -> bool:
    return NOTE in dict(server.rows(STORED))


def hold(dsn: str) -> Server:
    """Its session shows other captures that this one is alive."""
    holder = Server(dsn, HOLDER)
    for _ in range(3):  # One that was just killed takes a moment to leave.
        if not holder.value("SELECT count(*) > 1 FROM pg_stat_activity WHERE application_name = %s", HOLDER):
            return holder
        time.sleep(PAUSE_S)
    holder.close()
    raise Busy("another capture of this server is running; wait for it to end")


def _set(server: Server, name: str, value: str | None) -> None:
    named = Identifier(*name.split("."))
    if "." in name:  # ALTER SYSTEM takes only a name that this session knows.
        server.rows("SELECT set_config(%s, '', false)", name)
    server.rows(
        SQL("ALTER SYSTEM RESET {}").format(named)
        if value is None
        else SQL("ALTER SYSTEM SET {} = {}").format(named, Literal(value))
    )


def turn_on(server: Server, changes: dict[str, tuple[str, str]]) -> None:
    if not changes:
        return
    if pending := server.value(PENDING):
        raise PgdynoError(
            f"the server's files have a change to {pending} that a reload would make live; reload it first"
        )
    stored = dict(server.rows(STORED))
    _set(server, NOTE, json.dumps({name: [stored.get(name), value] for name, (_, value) in changes.items()}))
    for name, (_, value) in changes.items():
        _set(server, name, value)
    server.rows("SELECT pg_reload_conf()")
    for _ in range(50):
        if not needed(server):
            return
        time.sleep(0.1)
    raise PgdynoError(f"the server did not take {', '.join(needed(server))}. Its command line may set that")


def put_back(server: Server) -> bool:
    """Says whether there was anything to. A value that somebody has changed since is theirs, and stays."""
    deadline = time.monotonic() + RETRYING_S
    while True:
        try:
            if NOTE not in (stored := dict(server.rows(STORED))):
                return False
            for name, (before, ours) in json.loads(stored[NOTE]).items():
                if stored.get(name) == ours:
                    _set(server, name, before)
            server.rows("SELECT pg_reload_conf()")
            _set(server, NOTE, None)
            return bool(server.value("SELECT pg_reload_conf()"))
        except Lost as error:
            if time.monotonic() > deadline:
                raise PgdynoError(
                    f"the server is still logging every statement, and cannot be reached ({error}). "
                    "Any later `pgdyno capture` of it puts its settings back"
                ) from None
            time.sleep(PAUSE_S)
