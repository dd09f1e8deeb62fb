"""A change to one of the host's files, which can be shown, made in one step, and taken back."""

from __future__ import annotations

import difflib
import glob
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..formats import passwords
from ..formats.files import Json, flush

ASSIGNMENT = re.compile(r"([-+][\s#]*([\w.]+)\s*=?\s*)(.*)")


@dataclass
class Edit:
    """A file that is not there has no content. A new one gets the owner and mode of `like`."""

    path: Path
    before: bytes | None
    after: bytes | None
    like: os.stat_result | None = None

    @classmethod
    def of(cls, path: Path, after: bytes | None, like: os.stat_result | None = None) -> Edit:
        return cls(path.resolve(), path.read_bytes() if path.exists() else None, after, like)

    def now(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def stage(self, content: bytes) -> Path:
        """Writes it beside the file, so that putting it in place later takes no room on the disk."""
        draft = self.path.with_name(f".{self.path.name}.{hashlib.sha256(content).hexdigest()[:12]}.pgdyno")
        if not (draft.exists() and draft.read_bytes() == content):
            draft.unlink(missing_ok=True)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                if self.like:
                    os.fchown(file.fileno(), self.like.st_uid, self.like.st_gid)
                os.fchmod(file.fileno(), self.like.st_mode if self.like else 0o644)
                file.write(content)
        flush(draft)
        return draft

    def drop_drafts(self) -> None:
        for draft in self.path.parent.glob(f".{glob.escape(self.path.name)}.*.pgdyno"):
            draft.unlink(missing_ok=True)

    def write(self, content: bytes | None) -> None:
        if content is None:
            self.path.unlink(missing_ok=True)
        else:
            self.stage(content).replace(self.path)
        flush(self.path.parent)

    def diff(self) -> Json:
        """Only the lines that change, since any other may hold a password."""
        old, new = ((side or b"").decode(errors="replace").splitlines() for side in (self.before, self.after))
        lines = difflib.unified_diff(old, new, str(self.path), str(self.path), n=0, lineterm="")
        return {"prepared": "\n".join(map(_discreet, lines))}


def _discreet(line: str) -> str:
    if found := ASSIGNMENT.fullmatch(line):
        line = found[1] + passwords.shown(found[2], found[3])
    return line[0] + passwords.WITHHELD if passwords.is_in(line) else line
