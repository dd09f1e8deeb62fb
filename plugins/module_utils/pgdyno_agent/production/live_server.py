"""Somebody's own running server, reached through psql as its owner."""

from __future__ import annotations

import json
import os
import pwd
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

from ..formats import passwords
from ..formats.errors import LabError, Refused
from ..formats.files import Json
from ..system import commands, processes

PLACES = """
SELECT json_build_object(
    'data', current_setting('data_directory'), 'config', current_setting('config_file'),
    'log_directory', current_setting('log_directory'), 'version', current_setting('server_version_num')::int / 10000,
    'standby', pg_is_in_recovery(), 'started', extract(epoch FROM pg_postmaster_start_time()),
    'loaded', extract(epoch FROM pg_conf_load_time()))"""
ROWS = """
SELECT json_object_agg(lower(name), json_build_object(
    'value', current_setting(name), 'setting', reset_val, 'default', boot_val, 'type', vartype, 'context', context,
    'source', source, 'file', sourcefile, 'unit', unit))
FROM pg_settings"""
LINES = """
SELECT coalesce(json_agg(json_build_object(
    'name', lower(name), 'value', setting, 'file', sourcefile, 'line', sourceline, 'error', error
) ORDER BY seqno), '[]')
FROM pg_file_settings WHERE sourcefile IS NOT NULL"""
LOADED = "SELECT extract(epoch FROM pg_conf_load_time())"
RELOAD_PATIENCE_S = 30
ALTER_SYSTEM = "/postgresql.auto.conf"
# With these sources, pg_settings has this session's value and not the server's.
OF_THE_SESSION = ("global", "database", "user", "database user", "client")
# No query takes long, and a server that hangs must not hang the rollback.
PATIENCE = {"PGCONNECT_TIMEOUT": "20", "PGCLIENTENCODING": "UTF8"}


class Places(TypedDict):
    data: str
    config: str
    log_directory: str
    version: int
    standby: bool
    started: float
    loaded: float


class Row(TypedDict):
    """A row of pg_settings. `value` has a unit, and `setting` is in the setting's own."""

    value: str
    setting: str | None
    default: str | None
    type: str
    context: str
    source: str
    file: str | None
    unit: str | None


class Line(TypedDict):
    """A line of the server's files as they are now. One that cannot be read has no name."""

    name: str | None
    value: str | None
    file: str
    line: int
    error: str | None


class LiveServer:
    """Nothing is asked until it is needed, since the server may be down."""

    def __init__(self, params: Json) -> None:
        self.params = params
        self.as_owner: Json = {}
        if os.geteuid() == 0:
            try:
                owner = pwd.getpwnam(params["user"])
            except KeyError:
                raise Refused(f"pgdyno_apply_user: there is no user {params['user']} on this host") from None
            groups = os.getgrouplist(owner.pw_name, owner.pw_gid)
            self.as_owner = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": groups}

    def ask(self, query: str) -> Any:
        options = ["--no-psqlrc", "--no-password", "--no-align", "--tuples-only", "--command", query]
        address, password = passwords.split_off(self.params["connection"])
        command = [self.params["psql"], "--dbname", address, *options]
        environment = {**commands.environment(), **PATIENCE, **password}
        return json.loads(commands.run(command, env=environment, start_new_session=True, **self.as_owner))

    @cached_property
    def places(self) -> Places:
        found: Places = self.ask(PLACES)
        return found

    @property
    def config_file(self) -> Path:
        return Path(self.places["config"])

    def rows(self) -> dict[str, Row]:
        return dict(self.ask(ROWS))

    def lines(self) -> list[Line]:
        return list(self.ask(LINES))

    def started_at(self) -> float | None:
        """None if it does not answer."""
        try:
            return float(self.ask("SELECT extract(epoch FROM pg_postmaster_start_time())"))
        except LabError:
            return None

    def reload(self) -> None:
        before = self.ask(LOADED)
        self.ask("SELECT to_json(pg_reload_conf())")
        if not processes.wait_until(lambda: self.ask(LOADED) != before, RELOAD_PATIENCE_S, 0.1):
            raise LabError("the server did not reload its configuration")
