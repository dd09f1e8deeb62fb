"""The changes that pgdyno has made to a server. They lie beside its settings, so a base backup takes both along."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from ..formats import conf
from ..formats.applied import RECORD_FORMAT, Change, Values
from ..formats.errors import Refused
from ..formats.files import Json, fingerprint, read_json
from ..system.edits import Edit
from .live_server import Line

FILE, RECORD = "pgdyno.conf", "pgdyno-applied.json"
# pg_upgradecluster copies postgresql.conf without the files that it includes.
INCLUDE = f"include_if_exists '{FILE}'"
INCLUDES = (INCLUDE.encode(), f"include '{FILE}'".encode())
HELD = "# held"
HEAD = (
    "# `pgdyno apply` writes this file. "
    "`pgdyno applied` lists its changes, and `pgdyno undo` takes the last one back.\n"
)
FOUND = f"Found in {FILE}: it was put there by hand, or by a release of pgdyno that kept no record."


def with_include(content: bytes, is_wanted: bool) -> bytes:
    """It goes last, since the last value of a setting wins."""
    kept = b"".join(line for line in content.splitlines(keepends=True) if line.strip() not in INCLUDES)
    return kept + b"\n" * (kept[-1:] not in b"\n") + f"{INCLUDE}\n".encode() if is_wanted else kept


def new_change(settings: Values, sysctls: dict[str, int], evidence: list[str]) -> Change:
    return {
        "id": fingerprint([settings, sysctls])[:8],
        "at": time.time(),
        "undone": None,
        "evidence": evidence,
        "settings": settings,
        "before": {},
        "sysctls": sysctls,
        "sysctls_before": {},
        "sysctl_file_before": {},
    }


def held_lines(values: dict[str, str], reason: str) -> str:
    """They override the lines above them for a while, and are no part of the record."""
    return "".join(f"{conf.line(name, value)}  {HELD} {reason}\n" for name, value in values.items())


@dataclass(frozen=True)
class Record:
    """Oldest first. One that was undone stays, with the time of that."""

    config_file: Path
    changes: list[Change]

    @classmethod
    def read(cls, config_file: Path, lines: list[Line]) -> Record:
        """What pgdyno's file holds beyond the record becomes a change of its own, so that it is not lost."""
        file = config_file.with_name(RECORD)
        try:
            stored: Json = read_json(file) if file.exists() else {"format": RECORD_FORMAT, "changes": []}
            if stored["format"] > RECORD_FORMAT:
                raise Refused(f"a newer pgdyno wrote {file}")
            changes = [each | {key: each[key] for key in Change.__required_keys__} for each in stored["changes"]]
            record = cls(config_file, cast("list[Change]", changes))
        except (ValueError, TypeError, KeyError):
            raise Refused(f"{file} is damaged. Remove it, and pgdyno starts a new record from {FILE}") from None
        if not (own := [line for line in lines if line["file"] == str(record.file) and line["name"]]):
            return record
        text = record.file.read_text(encoding="utf-8", errors="replace").split("\n")
        found = {str(line["name"]): line["value"] for line in own if f"'  {HELD} " not in text[line["line"] - 1]}
        recorded = record.settings
        if not (
            edited := {name: found.get(name) for name in {**recorded, **found} if found.get(name) != recorded.get(name)}
        ):
            return record
        comments = [line[2:] for line in text if line.startswith("# ") and not record.changes]
        return record.plus(new_change(edited, {}, [FOUND, *comments]) | {"at": record.file.stat().st_mtime})

    @property
    def file(self) -> Path:
        return self.config_file.with_name(FILE)

    @property
    def standing(self) -> list[Change]:
        return [change for change in self.changes if not change["undone"]]

    @property
    def settings(self) -> dict[str, str]:
        """What pgdyno's file is to hold."""
        layered = {name: value for change in self.standing for name, value in change["settings"].items()}
        return {name: value for name, value in layered.items() if value is not None}

    @property
    def names(self) -> list[str]:
        """Every setting that it has ever held."""
        return list({name: None for change in self.changes for name in change["settings"]})

    @property
    def last_undone(self) -> list[Change]:
        """Those that were taken back since the last change was made, in that order."""
        newest = max((change["at"] for change in self.changes), default=0)
        return sorted(
            (each for each in self.changes if (each["undone"] or 0) >= newest), key=lambda c: c["undone"] or 0
        )

    def plus(self, change: Change) -> Record:
        return Record(self.config_file, [*self.changes, change])

    def without(self, change: Change, request: str, author: str) -> Record:
        undone = change | {"undone": change["undone"] or time.time(), "undone_by": request, "undo_author": author}
        return Record(self.config_file, [undone if each is change else each for each in self.changes])

    def edits(self, held: dict[str, str]) -> list[Edit]:
        """With nothing to hold, the file goes. In this order, the server could start after any of them."""
        main, like = self.config_file, self.config_file.stat()
        text = self._text() + held_lines(held, "until the primary runs with less")
        stored = json.dumps({"format": RECORD_FORMAT, "changes": self.changes}, indent=1) + "\n"
        own = Edit.of(self.file, (HEAD + text).encode() if text else None, like)
        including = Edit.of(main, None, like)
        including.after = with_include(including.before or b"", bool(text))
        files = [own, including] if text else [including, own]
        return [*files, Edit.of(main.with_name(RECORD), stored.encode(), like)]

    def _text(self) -> str:
        """Each setting stands once, under the change that last set it."""
        last = {name: change for change in self.standing for name in change["settings"]}
        parts = []
        for change in self.standing:
            if own := {name: value for name, value in self.settings.items() if last[name] is change}:
                title = f"Change {change['id']} of {time.strftime('%Y-%m-%d %H:%M', time.gmtime(change['at']))} UTC."
                comments = "".join(f"# {' '.join(paragraph.split())}\n" for paragraph in [title, *change["evidence"]])
                parts.append(f"\n{comments}{conf.render(own)}")
        return "".join(parts)
