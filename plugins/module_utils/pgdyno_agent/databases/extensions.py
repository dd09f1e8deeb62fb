"""The extensions that a user's database needs of an engine, and the packages that have them."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

from ..engines.engine import Engine
from ..formats import dumps
from ..formats.errors import Refused
from ..system import commands
from .outline import outline_of

# A dump names only extensions, so it cannot have any other package installed.
DEBIANS = {
    r"postgis.*|address_standardizer.*": "postgresql-{major}-postgis-3",
    r"vector": "postgresql-{major}-pgvector",
    r"pg_(cron|partman|repack|similarity|squeeze)": "postgresql-{major}-{bare}",
    r"pg_(hint_plan|qualstats|stat_kcache|wait_sampling|ivm)": "postgresql-{major}-pg-{bare}",
    r"pg(audit|logical|routing|tap)|plpgsql_check": "postgresql-{major}-{bare}",
    r"hypopg|hll|ip4r|orafce|prefix|rum|semver|unit": "postgresql-{major}-{bare}",
    r"(hstore_|jsonb_|ltree_)?plpython3u": "postgresql-plpython3-{major}",
    r"(hstore_|jsonb_|bool_)?plperlu?": "postgresql-plperl-{major}",
    r"pltclu?": "postgresql-pltcl-{major}",
}


def _control_file(engine: Engine, name: str) -> Path:
    return Path(commands.run([engine.program("pg_config"), "--sharedir"]).strip(), "extension", f"{name}.control")


def lacking(engine: Engine, names: list[str]) -> list[str]:
    if not engine.program("pg_config").exists():
        return []
    return [name for name in names if not _control_file(engine, name).exists()]


def _package(name: str, major: object) -> str | None:
    form = next((form for pattern, form in DEBIANS.items() if re.fullmatch(pattern, name)), None)
    return form and form.format(major=major, bare=name.removeprefix("pg_").replace("_", "-"))


def _is_debians(engine: Engine) -> bool:
    return engine.facts["bindir"].startswith("/usr/lib/postgresql/")


def to_install(engine: Engine, dump: Path) -> dict[str, str]:
    """Each package, by the file that it brings. pg_dump writes extensions before any table's rows."""
    if not _is_debians(engine):
        return {}
    if dumps.format_of(dump) == "plain":
        with dumps.opened(dump) as lines:
            names = outline_of(itertools.takewhile(lambda line: not line.startswith(b"COPY "), lines)).extensions
    else:
        listing = commands.attempt([engine.program("pg_restore"), "--list", dump]).stdout
        names = set(re.findall(r"^\d+; \d+ \d+ EXTENSION - (\S+)", listing, re.MULTILINE))
    packages = {name: _package(name, engine.major) for name in lacking(engine, sorted(names))}
    return {str(_control_file(engine, name)): package for name, package in packages.items() if package}


def require(engine: Engine, names: list[str]) -> None:
    if not (missing := lacking(engine, names)):
        return
    major = engine.major if _is_debians(engine) else "VERSION"
    packages = ", ".join(sorted({_package(name, major) or f"a package for {name}" for name in missing}))
    remedy = f"Install {packages}" if _is_debians(engine) else f"Use `engine: system`, which takes {packages}"
    raise Refused(
        f"database: it needs the extension {', '.join(missing)}, which engine {engine.facts['name']} "
        f"({engine.facts['version']}) lacks. {remedy}"
    )
