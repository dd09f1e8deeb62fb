"""Everything that was not the same for two trials, whether or not anybody meant it to differ."""

import re
from typing import TypedDict

from pgdyno.model.factors import given_in, keyed, section_of
from pgdyno.model.records import Trial
from pgdyno.model.setups import Details, Setup, asked_settings
from pgdyno.model.surroundings import surroundings_of
from pgdyno.settings.spellings import meaning

HOST_FACTS = ("os", "kernel", "cpu_model", "cpus", "cpu_governor", "libc")
ENGINE_FACTS = ("name", "version", "id", "configure", "compiler")
VOLUME_FACTS = ("kind", "model", "filesystem", "mount_options", "scheduler", "sector_bytes")
# Set anew for each trial, or worked out from other settings.
INCIDENTAL = re.compile(
    r".*_(file|directory|directories)|port|server_version.*|shared_memory_size.*|num_os_semaphores|application_name"
)


class Difference(TypedDict):
    key: str
    first: object
    second: object


def circumstances(setup: Setup, details: Details) -> dict[str, object]:
    """A part that an import lacks is absent."""
    found: dict[str, object] = {}
    if host := details.get("host"):
        found |= {f"host.{key}": host.get(key) for key in HOST_FACTS}
        found["host.memory"] = f"{host['memory_bytes'] / 2**30:.1f} GB"
    engine = {**setup.get("engine", {}), **details.get("engine", {})}
    found |= {f"engine.{key}": engine.get(key) for key in ENGINE_FACTS}
    if source := details.get("engine", {}).get("source"):
        found["engine.commit"] = source.get("commit")
    if "patches" in setup.get("engine", {}):
        found["engine.patches"] = len(setup["engine"]["patches"])
    found |= keyed("kernel", host["sysctls"] if host else {})
    found |= surroundings_of(setup)
    found |= keyed("workload", setup.get("workload", {}))
    found |= {f"lab_settings.{name}": value for name, value in setup.get("lab_settings", {}).items()}
    if host:
        found["collect"] = setup.get("collect") or "nothing"
        found["logged_as"] = setup.get("logged_as", "lines")
        found["paired"] = str(setup.get("timing") == "turns").lower()
    for role, volume in setup.get("storage", {}).items():
        found |= {f"storage.{role}.{key}": volume.get(key) for key in VOLUME_FACTS}
        found[f"storage.{role}.write_cache"] = volume.get("write_cache", {}).get("device")
    read_back = {
        name: row["value"] for name, row in details.get("settings", {}).items() if not INCIDENTAL.fullmatch(name)
    }
    found |= keyed("settings", asked_settings(setup) | read_back)
    return {key: ",".join(v) if isinstance(v, list) else v for key, v in found.items() if v is not None}


def are_alike(key: str, *values: object) -> bool:
    """8192 and 8kB may be one value."""
    return len({meaning(key, each) if section_of(key) and each is not None else each for each in values}) <= 1


def differences(first: tuple[Setup, Details], second: tuple[Setup, Details]) -> list[Difference]:
    """Each trial is its setup and its details. What only one of them states counts if it was asked for."""
    before, after = circumstances(*first), circumstances(*second)
    asked = {key for setup, _ in (first, second) for key in keyed("settings", asked_settings(setup))}
    asked |= {key for setup, _ in (first, second) for key in surroundings_of(setup)}
    if all("workload" in setup for setup, _ in (first, second)):
        asked |= given_in(before | after).keys()
    return [
        {"key": key, "first": before.get(key), "second": after.get(key)}
        for key in {**before, **after}
        if not are_alike(key, before.get(key), after.get(key)) and (key in asked or (key in before and key in after))
    ]


def disk_of(trial: Trial) -> str:
    return trial.stand_in or ("real" if "storage" in trial.setup else "not stated")
