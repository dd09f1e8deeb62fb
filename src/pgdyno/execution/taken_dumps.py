"""The dumps that `database.from` takes. Each lies in the controller's cache for as long as its experiment is stored."""

import shutil
from collections.abc import Collection
from pathlib import Path

from pgdyno import paths
from pgdyno_agent.formats import dumps
from pgdyno_agent.formats.files import read_optional

# In the experiment's folder. The first holds `database.from` until the dump has been taken.
ADDRESS_FILE, CACHE_FILE = ".address", ".cache"


def announce(folder: Path, address: str) -> None:
    """PGDYNO_CACHE may be another when the experiment is resumed or deleted."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / CACHE_FILE).write_text(str(paths.cache()))
    (folder / ADDRESS_FILE).touch(0o600)
    (folder / ADDRESS_FILE).write_text(address)


def cache_of(folder: Path) -> Path:
    return Path(read_optional(folder / CACHE_FILE) or paths.cache())


def remove(uid: str, cache: Path) -> None:
    own, scratch = dumps.taken_for(uid, cache)
    stored = own.resolve()
    if own.is_symlink():  # In an earlier release, experiments on equal data shared one dump.
        own.unlink()
    if not any(other != own and other.resolve() == stored for other in own.parent.glob("of-*")):
        shutil.rmtree(stored, ignore_errors=True)
    shutil.rmtree(scratch, ignore_errors=True)


def remove_all_but(uids: Collection[str]) -> None:
    """Such as those of a home that was removed by hand."""
    folder = dumps.taken_for("", paths.cache())[0].parent
    for uid in {each.name.partition("of-")[2] for each in folder.glob("*of-*")} - set(uids):
        remove(uid, paths.cache())
