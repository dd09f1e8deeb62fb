"""Everything that was not the same for two trials, whether or not anybody meant it to differ."""

import re

from pgdyno.model.records import Json

HOST_FACTS = ("os", "kernel", "cpu_model", "cpus", "cpu_governor", "libc")
ENGINE_FACTS = ("name", "version", "id", "configure", "compiler")
VOLUME_FACTS = ("kind", "model", "filesystem", "mount_options", "scheduler", "sector_bytes")
# Set anew for each trial, or worked out from other settings.
INCIDENTAL = re.compile(
    r".*_(file|directory|directories)|port|server_version.*|shared_memory_size.*|num_os_semaphores|application_name"
)


def circumstances(setup: Json, details: Json) -> Json:
    """A part that an import lacks is absent."""
    host, engine = details.get("host", {}), {**setup.get("engine", {}), **details.get("engine", {})}
    found = {f"host.{key}": host.get(key) for key in HOST_FACTS}
    found["host.memory"] = host.get("memory_bytes") and f"{host['memory_bytes'] / 2**30:.1f} GB"
    found |= {f"engine.{key}": engine.get(key) for key in ENGINE_FACTS}
    if "patches" in setup.get("engine", {}):
        found["engine.patches"] = len(setup["engine"]["patches"])
    found |= {f"kernel.{name}": value for name, value in host.get("sysctls", {}).items()}
    found |= {f"workload.{key}": value for key, value in setup.get("workload", {}).items()}
    for role, volume in setup.get("storage", {}).items():
        found |= {f"storage.{role}.{key}": volume.get(key) for key in VOLUME_FACTS}
        found[f"storage.{role}.write_cache"] = volume.get("write_cache", {}).get("device")
    found |= {f"settings.{name}": row["asked"] for name, row in setup.get("settings", {}).items()}
    read_back = details.get("settings", {})
    found |= {f"settings.{name}": row["value"] for name, row in read_back.items() if not INCIDENTAL.fullmatch(name)}
    return {key: ",".join(v) if isinstance(v, list) else v for key, v in found.items() if v is not None}


def differences(first: tuple[Json, Json], second: tuple[Json, Json]) -> list[Json]:
    """Each trial is its setup and its details. What only one of them states counts if it was asked for."""
    before, after = circumstances(*first), circumstances(*second)
    asked = {f"settings.{name}" for setup, _ in (first, second) for name in setup.get("settings", {})}
    if all("workload" in setup for setup, _ in (first, second)):
        asked |= {key for key in (*before, *after) if key.startswith("workload.")}
    return [
        {"key": key, "first": before.get(key), "second": after.get(key)}
        for key in {**before, **after}
        if before.get(key) != after.get(key) and (key in asked or (key in before and key in after))
    ]
