"""Makes the system locales that a database needs, inside its own cluster."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from ..cluster.server import LOCALES
from ..formats.errors import Refused
from ..host.lab import Lab
from ..system import commands

ALWAYS_THERE = re.compile(r"|C|POSIX|C\.UTF-?8", re.IGNORECASE)
NAME = re.compile(r"([a-z]{2,3}_[A-Z]{2})(?:\.([\w-]+))?(@\w+)?")
CHARMAPS = Path("/usr/share/i18n/charmaps")
SUPPORTED = Path("/usr/share/i18n/SUPPORTED")


def _plain(charmap: str) -> str:
    return re.sub(r"[\W_]", "", charmap).lower()


def make(lab: Lab, data: Path, names: Iterable[str]) -> None:
    for name in names:
        if ALWAYS_THERE.fullmatch(name) or (data / LOCALES / name).exists():
            continue
        parts, failure = NAME.fullmatch(name), "it is not a locale of Linux"
        if parts:
            known = {_plain(file.stem): file.stem for file in CHARMAPS.glob("*")}
            usual = re.search(rf"^{re.escape(name)} (\S+)", SUPPORTED.read_text() if SUPPORTED.exists() else "", re.M)
            charmap = known.get(_plain(parts[2])) if parts[2] else usual[1] if usual else "UTF-8"
            folder = lab.private_folder(data / LOCALES)
            command = ["localedef", f"--inputfile={parts[1]}{parts[3] or ''}", f"--charmap={charmap}", folder / name]
            failure = commands.attempt(command, **lab.credentials()).stderr.strip()
        if not (parts and (data / LOCALES / name / "LC_CTYPE").exists()):
            raise Refused(f"database: the locale {name} cannot be made here ({failure}); database.locale names another")
