"""Lets playbooks share the modules that Ansible has packed.

Ansible parses every file that a module imports, which takes a second or two, and keeps the result only for one run.
"""

import contextlib
import importlib.metadata
import shutil
import sys
import time
from pathlib import Path

from pgdyno import paths
from pgdyno_agent.formats.files import fingerprint, read_optional

UNUSED_FOR_S = 7 * 86400


def statement() -> str:
    """Python to run before Ansible's `main`. If Ansible came to keep them elsewhere, it would only be slower."""
    try:
        folder = str(_folder())
    except OSError:
        return "pass"
    return f"import os, ansible.constants as c; os.symlink({folder!r}, c.DEFAULT_LOCAL_TMP + '/ansiballz_cache')"


def _folder() -> Path:
    """Each boot has its own, since Ansible does not flush what it writes there."""
    files = {str(file): file.stat() for file in sorted((paths.content() / "plugins").rglob("*.py"))}
    key = [
        sys.executable,
        importlib.metadata.version("ansible-core"),
        read_optional(Path("/proc/sys/kernel/random/boot_id")),
    ]
    folder = (
        paths.cache() / "modules" / fingerprint([key, [(name, s.st_size, s.st_ctime_ns) for name, s in files.items()]])
    )
    if not folder.exists():
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in folder.parent.iterdir():
            with contextlib.suppress(FileNotFoundError):
                if time.time() - old.stat().st_mtime > UNUSED_FOR_S:
                    shutil.rmtree(old)
        folder.mkdir(exist_ok=True)
    folder.touch()
    return folder
