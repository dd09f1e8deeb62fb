"""Somebody's own running server, reached through psql as its owner."""

from __future__ import annotations

import json
import os
import pwd
import re
import tempfile
from pathlib import Path
from typing import Any

from ..cluster import settings
from ..formats import conf
from ..formats.errors import LabError, Refused
from ..formats.files import Json, last_lines, read_optional
from ..system import commands, processes

PLACES = """
SELECT json_build_object('data', current_setting('data_directory'), 'config', current_setting('config_file'),
                         'started', extract(epoch FROM pg_postmaster_start_time()))"""
ROWS = """
SELECT json_object_agg(lower(name), json_build_object(
    'setting', setting, 'unit', unit, 'type', vartype, 'context', context, 'source', source,
    'pending', pending_restart))
FROM pg_settings"""
BY_ALTER_SYSTEM = """
SELECT coalesce(json_agg(lower(name)), '[]') FROM pg_file_settings WHERE sourcefile LIKE '%/postgresql.auto.conf'"""
UNPROVEN = """
SELECT coalesce(json_agg(format('%s:%s (%s)', sourcefile, sourceline, coalesce(name, error))), '[]')
FROM pg_file_settings WHERE error IS NOT NULL AND sourcefile NOT LIKE '%/{own_file}'"""
LOADED = "SELECT extract(epoch FROM pg_conf_load_time())"
RELOAD_PATIENCE_S = 30


class LiveServer:
    def __init__(self, params: Json) -> None:
        self._params = params
        self._as_owner: Json = {}
        if os.geteuid() == 0:
            try:
                owner = pwd.getpwnam(params["user"])
            except KeyError:
                raise Refused(f"pgdyno_apply_user: there is no user {params['user']} on this host") from None
            groups = os.getgrouplist(owner.pw_name, owner.pw_gid)
            self._as_owner = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": groups}
        places = self.ask(PLACES)
        self._data, self.config_file, self._started = Path(places["data"]), Path(places["config"]), places["started"]
        if (self._data / "patroni.dynamic.json").exists():
            raise Refused("Patroni manages this server, and would overwrite its files: use the patroni export")
        process = Path("/proc", (self._data / "postmaster.pid").read_text().split()[0])
        self._bindir = Path(os.readlink(process / "exe")).parent
        stderr = Path(os.readlink(process / "fd/2"))
        self._log = stderr if stderr.is_file() else self._data / "pgdyno-restart.log"
        self._unit = re.search(r"/(postgres[^/\n]*\.service)$", read_optional(process / "cgroup") or "", re.MULTILINE)

    def ask(self, query: str) -> Any:
        options = ["--no-psqlrc", "--no-password", "--no-align", "--tuples-only", "--command", query]
        command = [self._params["psql"], "--dbname", self._params["connection"], *options]
        return json.loads(commands.run(command, **self._as_owner))

    def check(self, wanted: dict[str, str], own_file: str) -> None:
        """Has the server's own program read the settings, before any of its files is touched."""
        if unproven := self.ask(UNPROVEN.format(own_file=own_file)):
            raise Refused(
                "the server's files hold errors, or changes that wait for a restart, so a rollback might not start "
                f"either. Deal with these first: {', '.join(unproven)}"
            )
        if overridden := sorted(set(self.ask(BY_ALTER_SYSTEM)) & set(wanted)):
            resets = " ".join(f"ALTER SYSTEM RESET {name};" for name in overridden)
            raise Refused(f"ALTER SYSTEM would override this export. First run: {resets}")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "postgresql.conf").write_text(conf.render(wanted), encoding="utf-8")
            for path in (folder, f"{folder}/postgresql.conf"):
                os.chmod(path, 0o755)
            result = commands.attempt([self._bindir / "postgres", "-D", folder, "-C", "port"], **self._as_owner)
        if result.returncode != 0:
            raise Refused(f"this server rejects the export: {settings.reasons_in(result.stderr)}")

    def would_need_restart(self, wanted: dict[str, str]) -> list[str]:
        rows = self.ask(ROWS)

        def differs(row: Json, value: str) -> bool:
            if row["type"] == "integer" and (number := conf.in_unit(value, row["unit"])) is not None:
                return number != -1 and abs(number - int(row["setting"])) >= 1
            word = {True: "on", False: "off", None: None}[conf.boolean(value)]
            return bool(row["setting"].lower() not in (value.lower(), word))

        known = {name: rows[name] for name in wanted if name in rows}
        return [name for name, row in known.items() if row["context"] == "postmaster" and differs(row, wanted[name])]

    def reload(self) -> list[str]:
        """Returns the settings that wait for a restart."""
        before = self.ask(LOADED)
        self.ask("SELECT to_json(pg_reload_conf())")
        if not processes.wait_until(lambda: self.ask(LOADED) != before, RELOAD_PATIENCE_S, 0.1):
            raise LabError("the server did not reload its configuration")
        return [name for name, row in self.ask(ROWS).items() if row["pending"]]

    def restart(self) -> None:
        patience_s = self._params["timeout"]
        if own := self._params["restart_command"] or (self._unit and ["systemctl", "restart", self._unit[1]]):
            result = commands.attempt(own)
        else:
            command = [self._bindir / "pg_ctl", "restart", "-D", self._data, "-m", "fast", "-l", self._log]
            result = commands.attempt([*command, "-t", patience_s], start_new_session=True, **self._as_owner)
        if result.returncode != 0 or not processes.wait_until(self._started_at, patience_s, 0.5):
            log = (read_optional(self._log) or "")[-4000:]
            cause = re.findall(r"FATAL: +(.*)", log)[-1:] or [last_lines(result.stderr or result.stdout, 3)]
            raise LabError(f"the server did not start: {cause[0]}")

    def _started_at(self) -> float | None:
        try:
            return float(self.ask(PLACES)["started"])
        except LabError:
            return None

    def verify(self, wanted: dict[str, str], file: str, except_for: list[str]) -> None:
        for name, row in self.ask(ROWS).items():
            if name in wanted and name not in except_for and row["source"] in ("command line", "database", "user"):
                raise LabError(f"{name} in {file} does not take effect: it is overridden by the {row['source']}")

    def come_back(self) -> None:
        """After the files were put back."""
        if self._started_at() == self._started:
            self.reload()
        else:
            self.restart()
