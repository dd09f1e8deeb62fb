"""Finds or unpacks the DBT-2 kit. The lab never builds it."""

from __future__ import annotations

import glob
import shutil
from pathlib import Path
from typing import TypedDict, cast

from ..formats.errors import LabError, Refused
from ..formats.files import Json, read_json, write_json
from ..host.job import exclusive
from ..host.lab import Lab
from ..system import commands

# The kit installs its stored functions where the pg_config that it was built with pointed.
SQL_PLACES = (
    "{prefix}/share",
    "{prefix}/share/*",
    "{prefix}/share/postgresql/*",
    "/usr/share/postgresql/*",
    "/usr/share/pgsql",
    "/usr/pgsql-*/share",
    "/usr/local/pgsql/share",
)
LOCALE = "en_US.utf8"


class Kit(TypedDict):
    program: str
    environment: dict[str, str]
    sql_dir: str
    version: str


def _record(lab: Lab, experiment: str) -> Path:
    return lab.experiment(experiment) / "dbt2.json"


def is_provided(lab: Lab, experiment: str) -> bool:
    return _record(lab, experiment).exists()


def load(lab: Lab, experiment: str) -> Kit:
    if not is_provided(lab, experiment):
        raise LabError("DBT-2 is not provisioned on this host: run provision.yml with this plan first")
    return cast(Kit, read_json(_record(lab, experiment)))


def provide(lab: Lab, experiment: str, appimage: Json | None, sql_dir: str | None) -> tuple[Json, bool]:
    """`appimage` has a path and a checksum. Returns the kit's facts, and whether anything changed."""
    kit = _unpack(lab, experiment, appimage) if appimage else _on_path()
    prefix = glob.escape(kit.pop("prefix"))
    places = [glob.escape(sql_dir)] if sql_dir else [place.format(prefix=prefix) for place in SQL_PLACES]
    found = [file for place in places for file in glob.glob(f"{place}/new_order.sql")]
    if not found:
        raise Refused("DBT-2's stored functions (new_order.sql and others) were not found: set pgdyno_dbt2_sql_dir")
    kit["environment"]["LOCPATH"] = str(_make_locale(lab))
    try:
        environment = {**commands.environment(), **kit["environment"]}
        banner = commands.run([kit["program"], "--version"], env=environment, **lab.credentials())
    except LabError as error:
        raise Refused(f"user {lab.user} must be able to reach and run DBT-2: {error}") from error
    kit |= {"sql_dir": str(Path(found[0]).parent), "version": banner.strip().rpartition(" v")[2]}
    record = _record(lab, experiment)
    changed = not record.exists() or read_json(record) != kit
    lab.passable_folder(record.parent)
    write_json(record, kit)
    return kit, changed


def _on_path() -> Json:
    if not (program := commands.find("dbt2")):
        raise Refused(
            "DBT-2 is not installed: put `dbt2` on the host's PATH, or set pgdyno_dbt2_appimage in the inventory"
        )
    return {"program": program, "prefix": str(Path(program).resolve().parents[1]), "environment": {}}


def _unpack(lab: Lab, experiment: str, appimage: Json) -> Json:
    """Unpacked, the AppImage needs no FUSE."""
    home = lab.cache / "dbt2" / appimage["sha256"][:16]
    if not home.exists():
        with exclusive(lab, experiment) as job:
            scratch = job.scratch_folder(home.with_name(f".{home.name}"))
            program = shutil.copyfile(appimage["path"], scratch / "dbt2.AppImage")
            program.chmod(0o755)
            job.run([program, "--appimage-extract"], scratch / "log", cwd=scratch)
            if not home.exists():
                (scratch / "squashfs-root").replace(home)
    return {"program": str(home / "AppRun"), "prefix": str(home / "usr"), "environment": {"APPDIR": str(home)}}


def _make_locale(lab: Lab) -> Path:
    """Without this locale the kit loads empty tables and reports success. The host's own locales are left alone."""
    folder = lab.passable_folder(lab.cache / "locales")
    if not (folder / LOCALE / "LC_CTYPE").exists():
        commands.run(["localedef", "--inputfile=en_US", "--charmap=UTF-8", folder / LOCALE], umask=0o022)
    return folder
