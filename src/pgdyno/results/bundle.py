"""Reads a trial's folder, and refuses one that a trial cannot have written. docs/architecture.md has the format."""

import dataclasses
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from pgdyno.errors import BadInput, DamagedBundle
from pgdyno.model.records import Bundle, Checkpoint, Parts
from pgdyno.model.setups import DriverFacts
from pgdyno.results.checkpoint_log import read_checkpoints
from pgdyno.results.contradictions import contradictions
from pgdyno.results.pg_test_fsync import read_test_fsync
from pgdyno_agent.formats.bundle import BUNDLE_FORMAT, Manifest, VolumeFacts
from pgdyno_agent.formats.collected import Collected
from pgdyno_agent.formats.own_clock import OwnClock
from pgdyno_agent.formats.spec import TrialSpec

MANIFEST = "bundle.json"
MAX_PART_BYTES = 1 << 30
PARTS = (
    *("host", "engine", "storage", "settings", "samples", "window", "turns", "neighbours"),
    *("transactions", "database", "rates", "collected", "crash", "probe", "schema", "plans", "found", "live_change"),
    *("machine", "standby", "pooler"),
)
T = TypeVar("T")


def find_bundles(path: Path) -> list[Path]:
    """The bundles in or under a folder. Hidden folders are ones still being written."""
    manifests = [path] if path.name == MANIFEST and path.is_file() else sorted(path.rglob(MANIFEST))
    return [manifest.parent for manifest in manifests if not manifest.parent.name.startswith(".")]


def read_bundle(folder: Path) -> Bundle:
    stated = _read(folder / MANIFEST)
    if not isinstance(stated, dict) or stated.get("format") != BUNDLE_FORMAT:
        raise BadInput(f"{folder} is not a bundle of format {BUNDLE_FORMAT}; a newer pgdyno may have written it")
    manifest = _checked(stated, Manifest, folder, "bundle")
    spec = _checked(_read(folder / "spec.json"), TrialSpec, folder, "spec")
    parts = _parts(folder)
    if (folder / f"driver-{MANIFEST}").exists():
        manifest, parts = _with_driver(folder, manifest, parts)
    if "failure" not in manifest and "dropped early" in (manifest["error"] or ""):  # Release 1 said it only in words.
        manifest["failure"] = "dropped"
    if (output := folder / "pg_test_fsync.log").exists():
        parts["pg_test_fsync"] = read_test_fsync(output.read_text(errors="replace"))
    checkpoints, unread = list[Checkpoint](), 0
    if (log := folder / "server.log").exists():
        checkpoints, unread = read_checkpoints(log)
    elif "window" in parts:
        raise DamagedBundle(folder, "server.log is missing")
    bundle = Bundle(manifest, spec, parts, checkpoints, unread)
    for problem in contradictions(bundle):
        raise DamagedBundle(folder, problem)
    return _on_its_own_clock(bundle) if "turns" in parts else bundle


def read_collected(folder: Path) -> Collected:
    return _checked(_read(folder / "collected.json"), Collected, folder, "collected")


def _on_its_own_clock(bundle: Bundle) -> Bundle:
    """The server's log is the one part of a paired trial that goes by the host's clock."""
    clock = OwnClock(bundle.parts["turns"]["spans"])

    def moved(checkpoint: Checkpoint) -> Checkpoint:
        start = clock.at(checkpoint.start)
        if checkpoint.total_s is None:
            return dataclasses.replace(checkpoint, start=start)
        written, ended = (clock.at(checkpoint.start + (s or 0)) for s in (checkpoint.write_s, checkpoint.total_s))
        return Checkpoint(start, checkpoint.cause, checkpoint.buffers, written - start, ended - written, ended - start)

    return dataclasses.replace(bundle, checkpoints=list(map(moved, bundle.checkpoints)))


def _parts(folder: Path, prefix: str = "") -> Parts:
    found = {name: _read(file) for name in PARTS if (file := folder / f"{prefix}{name}.json").exists()}
    volumes = found.get("storage")
    # One by one, since a message about the whole would not name the volume.
    for role, volume in volumes.items() if isinstance(volumes, dict) else ():
        _checked(volume, VolumeFacts, folder, f"storage.{role}")
    return _checked(found, Parts, folder, prefix)


def _with_driver(folder: Path, manifest: Manifest, parts: Parts) -> tuple[Manifest, Parts]:
    """The load's parts come from the driver host, and its failure is the trial's."""
    driver, own = _read(folder / f"driver-{MANIFEST}"), _parts(folder, "driver-")
    if not isinstance(driver, dict):
        raise DamagedBundle(folder, f"driver-{MANIFEST} is not a manifest")
    if manifest["state"] == "done" and driver.get("state") != "done":
        error = f"on the driver {driver.get('host')}: {driver.get('error') or driver.get('state')}"
        kind = {key: driver[key] for key in ("transient", "failure") if key in driver}
        unmarked = {key: value for key, value in manifest.items() if key != "failure"}
        manifest = _checked({**unmarked, "state": "failed", "error": error, **kind}, Manifest, folder, "driver-bundle")
    facts = DriverFacts(name=str(driver.get("host")), facts=own.pop("host", None))
    return manifest, parts | own | {"driver": facts}


def _checked(content: object, shape: type[T], folder: Path, name: str) -> T:
    """The content itself is kept, since converting it would drop the keys that a later release adds."""
    try:
        msgspec.convert(content, shape)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        raise DamagedBundle(folder, f"{(name + path).strip('.`') or 'its parts'}: {problem}") from None
    return cast(T, content)


def _read(file: Path) -> object:
    try:
        if file.stat().st_size > MAX_PART_BYTES:
            raise BadInput(f"{file} is larger than the limit of {MAX_PART_BYTES >> 30} GB")
        return msgspec.json.decode(file.read_bytes())
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedBundle(file.parent, f"{file.name}: {error}") from None
