"""Checks settings against an engine before the first trial, and reads them back in each."""

from __future__ import annotations

import difflib
import re
import tempfile
from pathlib import Path

from ..engines.engine import Engine
from ..formats import conf
from ..formats.bundle import SettingRow
from ..formats.errors import LabError
from ..formats.files import read_optional
from ..formats.spec import EngineSpec
from ..host.lab import Lab
from ..system import commands
from .database import Session

AUTOMATIC = (-1, 0)  # The server replaces these with a value that it works out.
READ_BACK = """
SELECT jsonb_object_agg(name, jsonb_build_object(
    'value', current_setting(name), 'setting', setting, 'unit', unit, 'type', vartype,
    'source', source, 'context', context, 'category', category,
    'default', boot_val, 'min', min_val, 'max', max_val, 'options', enumvals))
FROM pg_settings"""


def objections(lab: Lab, engine: Engine, wanted: dict[str, list[str]]) -> list[str]:
    """What the engine says against each value, taken alone."""
    postgres = engine.program("postgres")
    listing = commands.run([postgres, "--describe-config"], **lab.credentials())
    known = [row.split("\t")[0].lower() for row in listing.splitlines()]
    preloads = any(name.endswith("_preload_libraries") for name in wanted)
    found = []
    with tempfile.TemporaryDirectory() as folder:
        file = lab.hand_over(Path(folder)) / "postgresql.conf"
        for name, values in wanted.items():
            for value in values:
                file.write_text(conf.render({name: value}), encoding="utf-8")
                lab.hand_over(file)
                result = commands.attempt([postgres, "-D", folder, "-C", "port"], **lab.credentials())
                # The server takes any dotted name, in case an extension claims it later.
                if "unrecognized configuration parameter" in result.stderr or ("." in name and not preloads):
                    found.append(_unknown(engine, name, known))
                    break
                if result.returncode != 0:
                    found.append(f"settings.{name}: {_title(engine)} rejects {value!r}: {reasons_in(result.stderr)}")
    return found


def without_effect(lab: Lab, engine: Engine, spec: EngineSpec) -> list[str]:
    """The varied settings for which this engine or host lacks what it takes."""
    config, causes = engine.program("pg_config"), {}
    if config.is_file():
        libraries = Path(commands.run([config, "--pkglibdir"], **lab.credentials()).strip())
    else:
        libraries = engine.program("../lib")
    if (libraries / "plpgsql.so").exists() and not (libraries / "llvmjit.so").exists():
        causes["jit(_.*)?"] = f"{_title(engine)} has no llvmjit.so. Install its JIT package, or build it with LLVM"
    if read_optional(Path("/proc/sys/vm/nr_hugepages")) == "0":
        causes["huge_pages"] = "the host has no huge pages. Set kernel.vm.nr_hugepages"
    return [
        f"settings.{name}: varying this can have no effect, since {cause}."
        for name in spec.get("varied", [])
        for names, cause in causes.items()
        if re.fullmatch(names, name)
    ]


def reasons_in(complaint: str) -> str:
    return " ".join(re.findall(r"(?:LOG|HINT|DETAIL): +(.*)", complaint) or [complaint])


def _title(engine: Engine) -> str:
    return f"engine {engine.facts['name']} ({engine.facts['version']})"


def _unknown(engine: Engine, name: str, known: list[str]) -> str:
    message = f"settings.{name}: {_title(engine)} has no such setting."
    if "." in name:
        return f"{message} An extension's settings need it in shared_preload_libraries."
    return f"{message} The nearest is {difflib.get_close_matches(name, known, 1, 0)[0]}."


def read_back(session: Session) -> dict[str, SettingRow]:
    return {name.lower(): row for name, row in session.ask(READ_BACK).items()}


def verify(requested: dict[str, str], actual: dict[str, SettingRow], section: str = "settings") -> None:
    """A trial is labelled with its settings, so each must be what the server really uses."""
    for name, value in requested.items():
        row = actual.get(name)
        if row is None:
            raise LabError(f"{section}.{name} did not take: the running server has no such setting")
        number = conf.in_unit(value, row["unit"]) if row["type"] == "integer" else None
        if number in AUTOMATIC:
            continue
        rounded_only = number is None or abs(number - _integer(row["setting"])) < 1
        if row["source"] != "configuration file" or not rounded_only:
            raise LabError(f"{section}.{name} did not take: asked for {value}, the server uses {row['value']}")


def _integer(setting: str) -> int:
    """The server shows file modes in octal."""
    return int(setting, 8 if setting.startswith("0") else 10)
