"""PostgreSQL's released source on this machine, for work on the patch series."""

import os
from pathlib import Path

from pgdyno_agent.engines import source
from pgdyno_agent.host.lab import Lab


def release_tarball() -> Path:
    """The same tarball that the engines `stock` and `patched` are built from here."""
    given = os.environ.get("PGDYNO_SOURCE")
    wanted = {"kind": "tarball", "path": os.path.abspath(given)} if given else {"kind": "release"}
    return Path(source.obtain(wanted, local_lab().cache)["path"])


def local_lab() -> Lab:
    """This machine as a lab host, with its cache of sources and built engines."""
    return Lab.from_options({f"{name}_dir": os.environ.get(f"PGDYNO_{name.upper()}") for name in ("cache", "state")})
