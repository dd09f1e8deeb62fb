"""The matrix of a capture."""

import os
import re
from pathlib import Path

from pgdyno.capturing.request import Request
from pgdyno.capturing.server import Server
from pgdyno.matrix import drafts
from pgdyno.matrix.surroundings import machine_like
from pgdyno.model.records import Json
from pgdyno.model.risks import risk_of_setting
from pgdyno.settings.catalogue import NEWEST_VERSION, OF_VERSION
from pgdyno.settings.notes import PERFORMANCE_SETTINGS
from pgdyno.settings.spellings import bytes_of
from pgdyno_agent.engines.engine import system_bindir
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.system import commands

SETTINGS = """
SELECT name, current_setting(name) FROM pg_settings WHERE source IN ('configuration file', 'command line') AND name
    NOT IN (
    SELECT lower(split_part(unnest(setconfig), '=', 1)) FROM pg_db_role_setting) ORDER BY 1"""
MOST_FOR_BUFFERS = 0.4


def matrix_for(server: Server, request: Request, output: Path) -> str:
    major, name = server.rows("SELECT current_setting('server_version_num')::int / 10000, current_database()")[0]
    is_installed = _installed_version() == major
    known = OF_VERSION.get(major if is_installed else NEWEST_VERSION, {})
    settings = {
        key: value
        for key, value in server.rows(SETTINGS)
        if key in known and PERFORMANCE_SETTINGS.fullmatch(key) and not risk_of_setting(key, value)
    }
    preface = [
        "The traffic of a live server, on its data and with its settings. Add variants to compare changes, or run "
        "`pgdyno tune` on it."
    ]
    if bytes_of("shared_buffers", settings.get("shared_buffers", "0")) > MOST_FOR_BUFFERS * os.sysconf(
        "SC_PHYS_PAGES"
    ) * os.sysconf("SC_PAGE_SIZE"):
        preface.append(
            f"The server has {settings.pop('shared_buffers')} of shared_buffers, which this machine cannot spare."
        )
    keys: Json = {
        "name": f"{'sample' if request.sample else 'capture'}-{name}".replace("/", "-"),
        "engine": "system" if is_installed else "stock",
        "database": {"dump": "database"} | ({"globals": "globals"} if (output / "globals").exists() else {}),
        "workload": {"tool": "replay", "log": "log"} | ({} if request.sample else {"log_database": name}),
        "machine": machine_like(request.hardware()),
        "settings": settings,
        "repeats": 3,
    }
    return drafts.as_text([*preface, *([] if is_installed else drafts.other_version(major))], keys)


def _installed_version() -> int | None:
    try:
        return int(re.findall(r"\) (\d+)", commands.run([system_bindir() / "postgres", "--version"]))[0])
    except Refused:
        return None
