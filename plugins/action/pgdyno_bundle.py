"""Brings a trial's bundle to the controller. The folder `dest` appears whole or not at all.

The files of `driver_bundle`, a folder that was brought from the trial's driver host, go into it too.
`first_part` is what the task that waited for the trial brought back already.
"""

from __future__ import annotations

import base64
import errno
import os
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = dict(self._task.args)
        destination = Path(arguments.pop("dest"))
        driver_bundle = arguments.pop("driver_bundle", None)
        first_part = arguments.pop("first_part", None)
        if destination.exists():
            return {"changed": False}
        if self._task.check_mode:
            return {"changed": True}
        destination.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".", dir=destination.parent))
        try:
            offset = 0
            while offset is not None:
                at_hand = first_part if offset == 0 else None
                part: dict[str, Any] = at_hand or self._execute_module(
                    module_args={**arguments, "offset": offset}, task_vars=task_vars
                )
                if part.get("failed"):
                    return part
                for piece in part["pieces"]:
                    _append(draft / Path(piece["name"]).name, zlib.decompress(base64.b64decode(piece["content"])))
                offset = part["next_offset"]
            if driver_bundle:
                for file in Path(driver_bundle).iterdir():
                    file.rename(draft / f"driver-{file.name}")
                Path(driver_bundle).rmdir()
            shutil.copymode(destination.parent, draft)
            if not destination.exists():
                draft.rename(destination)
        except OSError as error:
            return {
                "failed": True,
                "msg": f"cannot write {destination}: {error.strerror}",
                "home_full": error.errno == errno.ENOSPC,
            }
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return {"changed": True}


def _append(file: Path, content: bytes) -> None:
    with file.open("ab") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
