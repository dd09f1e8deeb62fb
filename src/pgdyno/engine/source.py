"""PostgreSQL's released source on this machine, for work on the patch series."""

import os
from pathlib import Path

from pgdyno_agent.engines import source
from pgdyno_agent.host.lab import Lab


def release_tarball() -> Path:
    """The same tarball that the engines `stock` and `patched` are built from here."""
    given = os.environ.get("PGDYNO_SOURCE")
    wanted = {"kind": "tarball", "path": os.path.abspath(given)} if given else {"kind": "release"}
    return Path(source.obtain(wanted, local_cache())["path"])


def local_cache() -> Path:
    """Where this machine keeps sources and built engines, as a lab host."""
    return Lab.from_options({"cache_dir": os.environ.get("PGDYNO_CACHE")}).cache
