"""Where the results and the shipped content are."""

import os
from pathlib import Path


def home() -> Path:
    default = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "pgdyno"
    return Path(os.environ.get("PGDYNO_HOME") or default).expanduser().resolve()


def cache() -> Path:
    """The controller's own."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "pgdyno"
    return Path(os.environ.get("PGDYNO_CACHE") or default).expanduser().resolve()


def content() -> Path:
    """The playbooks, roles, patches and benchmarks: inside an installed package, or the checkout."""
    package = Path(__file__).resolve().parent
    return package / "content" if (package / "content").is_dir() else package.parents[1]


def benchmarks() -> Path:
    return content() / "benchmarks"


def shipped_matrices() -> dict[str, Path]:
    return {file.stem: file for file in sorted(benchmarks().glob("*.yml"))}


def patch_series() -> Path:
    return content() / "patches" / "18"


def default_inventory() -> Path:
    return content() / "inventories" / "local.yml"
