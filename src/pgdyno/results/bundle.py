"""Reads a trial's folder. docs/architecture.md describes the format."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from pgdyno.errors import BadInput
from pgdyno.model.factors import Factors
from pgdyno.model.records import Bundle, Goal, Json
from pgdyno.results.checkpoint_log import lab_messages, read_checkpoints
from pgdyno.results.pg_test_fsync import read_test_fsync
from pgdyno_agent.formats.bundle import BUNDLE_FORMAT

MANIFEST = "bundle.json"
MAX_PART_BYTES = 1 << 30
PARTS = ("host", "engine", "storage", "settings", "samples", "window", "transactions", "crash", "probe")
Token = Annotated[str, Field(pattern=r"^\w{1,64}$")]
Count = Annotated[int, Field(ge=0, lt=2**31)]


class _Manifest(BaseModel):
    id: Token
    host: str
    state: Literal["done", "failed"]
    error: str | None
    started: float
    finished: float


class _Experiment(BaseModel):
    uid: Token
    name: str
    goal: Goal


class _Spec(BaseModel):
    experiment: _Experiment
    key: Token
    repeat: Count
    block: Count
    combination: Count
    factors: Factors
    expected_s: float


class _Host(BaseModel):
    disk: Json = {}
    sysctls: Json = {}


class _Engine(BaseModel):
    name: str = ""


class _Volume(BaseModel):
    mount_options: list[str]
    write_cache: Json = {}


class _Crash(BaseModel):
    lost_commits: float | None
    recovery_s: float | None = None


class _Parts(BaseModel):
    """What is stored as it is, and first relied on when advice or a page is asked for."""

    host: _Host | None = None
    engine: _Engine | None = None
    storage: dict[str, _Volume] = {}
    crash: _Crash | None = None


def find_bundles(path: Path) -> list[Path]:
    """The bundles in or under a folder. Hidden folders are ones still being written."""
    manifests = [path] if path.name == MANIFEST and path.is_file() else sorted(path.rglob(MANIFEST))
    return [manifest.parent for manifest in manifests if not manifest.parent.name.startswith(".")]


def read_bundle(folder: Path) -> Bundle:
    manifest = _read(folder / MANIFEST)
    if not isinstance(manifest, dict) or manifest.get("format") != BUNDLE_FORMAT:
        raise BadInput(f"{folder} is not a bundle of format {BUNDLE_FORMAT}; a newer pgdyno may have written it")
    spec = _read(folder / "spec.json")
    parts = {name: _read(file) for name in PARTS if (file := folder / f"{name}.json").exists()}
    try:
        _Parts.model_validate(parts)
        _Manifest.model_validate(manifest, strict=True)
        _Spec.model_validate_json(json.dumps(spec), strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(f"{folder} is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    if (folder / f"driver-{MANIFEST}").exists():
        manifest, parts = _with_driver(folder, manifest, parts)
    if (output := folder / "pg_test_fsync.log").exists():
        parts["pg_test_fsync"] = read_test_fsync(output.read_text(errors="replace"))
    checkpoints = []
    if (log := folder / "server.log").exists():
        with log.open(encoding="utf-8", errors="replace") as lines:
            checkpoints = read_checkpoints(lab_messages(lines))
    elif "window" in parts:
        raise BadInput(f"{folder} is damaged: server.log is missing")
    return Bundle(manifest, spec, parts, checkpoints)


def _with_driver(folder: Path, manifest: Json, parts: Json) -> tuple[Json, Json]:
    """The load's parts come from the driver host, and its failure is the trial's."""
    own = {name: _read(file) for name in ("bundle", *PARTS) if (file := folder / f"driver-{name}.json").exists()}
    driver = own.pop("bundle")
    if not isinstance(driver, dict):
        raise BadInput(f"{folder} is damaged: driver-{MANIFEST} is not a manifest")
    if manifest["state"] == "done" and driver.get("state") != "done":
        error = f"on the driver {driver.get('host')}: {driver.get('error') or driver.get('state')}"
        manifest = {**manifest, "state": "failed", "error": error, "transient": driver.get("transient")}
    host = own.pop("host", {})
    return manifest, {**parts, **own, "driver": {"name": driver.get("host"), "facts": host}}


def _read(file: Path) -> Any:
    try:
        if file.stat().st_size > MAX_PART_BYTES:
            raise BadInput(f"{file} is larger than the limit of {MAX_PART_BYTES >> 30} GB")
        return from_json(file.read_bytes())
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from None
    except ValueError as error:
        raise BadInput(f"{file} is damaged: {error}") from None
