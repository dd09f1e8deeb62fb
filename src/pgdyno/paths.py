"""Where the results and the shipped content are."""

import os
from pathlib import Path

from platformdirs.unix import Unix


def home() -> Path:
    return Path(os.environ.get("PGDYNO_HOME") or Unix("pgdyno").user_data_dir).expanduser().resolve()


def cache() -> Path:
    """The controller's own."""
    return Path(os.environ.get("PGDYNO_CACHE") or Unix("pgdyno").user_cache_dir).expanduser().resolve()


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
