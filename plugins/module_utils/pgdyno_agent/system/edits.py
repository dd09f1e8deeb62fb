"""A change to one of the host's files, which can be shown, made in one step, and taken back."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ..formats.files import Json, flush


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

    def write(self, content: bytes | None) -> None:
        if content is None:
            self.path.unlink(missing_ok=True)
            flush(self.path.parent)
            return
        draft = self.path.with_name(f".{self.path.name}.pgdyno")
        draft.write_bytes(content)
        if self.like:
            os.chown(draft, self.like.st_uid, self.like.st_gid)
            draft.chmod(self.like.st_mode)
        flush(draft)
        draft.replace(self.path)
        flush(self.path.parent)

    def diff(self) -> Json:
        sides = {"before": self.before or b"", "after": self.after or b""}
        headers = {f"{side}_header": str(self.path) for side in sides}
        return {**headers, **{side: content.decode(errors="replace") for side, content in sides.items()}}
