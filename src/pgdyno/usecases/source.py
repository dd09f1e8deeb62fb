"""PostgreSQL's released source on this machine, for work on the patch series."""

import os
from pathlib import Path

from pgdyno import paths
from pgdyno_agent import source


def release_tarball() -> Path:
    """The same tarball that the engines `stock` and `patched` are built from here."""
    given = os.environ.get("PGDYNO_SOURCE")
    wanted = {"kind": "tarball", "path": os.path.abspath(given)} if given else {"kind": "release"}
    return Path(source.obtain(wanted, paths.local_cache())["path"])
