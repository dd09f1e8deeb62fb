"""A trial's folder on the host: how the detached process and Ansible's tasks talk to each other."""

from __future__ import annotations

import base64
import os
import time
import uuid
import zlib
from collections.abc import Sequence
from typing import Literal, TypedDict

from ..formats import redaction
from ..formats.bundle import BUNDLE_FORMAT, Failure
from ..formats.errors import Interrupted
from ..formats.files import Json, flush, read_json, write_json
from ..formats.spec import TrialSpec
from ..host.lab import Lab, safe_name
from ..system import processes
from ..system.processes import Process

GATE_PATIENCE_S = 20
PARTNER_PATIENCE_S = 24 * 3600
PART_BYTES = 16 << 20

Phase = Literal["preparing", "ready", "listening", "streaming", "power_cut", "finished"]


class _Progress(TypedDict):
    phase: Phase
    process: Process


class Status(_Progress, total=False):
    """A finished trial has `state` and `error`. One that waits for its driver or a power cut adds what they need."""

    state: str
    error: str | None
    pipe: str
    id: str
    changed: bool


class TrialFolder:
    def __init__(self, lab: Lab, spec: TrialSpec, driving: str | None = None) -> None:
        """On a driver host, `driving` is the id of the database host's bundle."""
        self.lab = lab
        self.spec = spec
        self.path = lab.experiment(spec["experiment"]["uid"]) / "trials" / safe_name(driving or spec["key"])
        self.bundle = self.path / "bundle"
        self.work = self.path / "work"
        self.volumes = self.path / "volumes"
        self.log = self.bundle / "agent.log"
        self.secret = self.path / "password"
        self.driver_finished = self.path / "driver-finished"
        self._gate = self.path / "gate.json"
        self._partners = self.path / "partners.json"
        self._status = self.path / "status.json"

    def create(self, host: str, partners: Sequence[str] = ()) -> None:
        self.lab.passable_folder(self.path)
        self.bundle.mkdir(mode=0o700)
        manifest = {"format": BUNDLE_FORMAT, "id": uuid.uuid4().hex, "host": host, "started": time.time()}
        write_json(self.bundle / "bundle.json", {**manifest, "state": "running", "error": None})
        write_json(self.bundle / "spec.json", self.spec)
        if partners:
            write_json(self._partners, list(partners))

    def partners(self) -> list[TrialFolder]:
        """The trials that this one's process runs too."""
        keys = read_json(self._partners) if self._partners.exists() else []
        return [TrialFolder(self.lab, read_json(self.path.with_name(key) / "bundle" / "spec.json")) for key in keys]

    def keep(self, part: str, content: object) -> None:
        write_json(self.bundle / f"{part}.json", content, durable=False)

    def flush(self) -> None:
        """Makes all that has been measured safe from a power cut."""
        for path in (*self.bundle.iterdir(), *self.work.glob("*"), self.bundle):
            flush(path)

    def status(self) -> Status | None:
        try:
            status: Status = read_json(self._status)
        except (FileNotFoundError, ValueError):
            return None
        return status

    def set_phase(self, phase: Phase, **details: object) -> None:
        write_json(self._status, {"phase": phase, "process": processes.identify(os.getpid()), **details})

    def announce_ready(self) -> None:
        if (status := self.status()) and status["phase"] == "preparing":
            self.set_phase("ready")

    def wait_for_quiet(self) -> None:
        """Ansible's next task takes CPU while it starts, so the load begins once that task is asleep."""
        processes.wait_until(self._gate.exists, GATE_PATIENCE_S)

    def open_gate(self, message: Json | None = None) -> None:
        write_json(self._gate, message or {}, durable=False)

    def wait_for_partner(self) -> Json:
        """Waits until the other of a database host and its driver is ready, and returns what it says."""
        if not processes.wait_until(self._gate.exists, PARTNER_PATIENCE_S, 0.05):
            raise Interrupted("the database host and its driver did not meet")
        return dict(read_json(self._gate))

    def manifest(self) -> Json:
        return dict(read_json(self.bundle / "bundle.json"))

    def finish(
        self, state: str, error: str | None = None, transient: bool = False, failure: Failure | None = None
    ) -> None:
        if self.spec.get("is_private"):
            error = error and redaction.discreet_text(error)
            for log in list(self.bundle.glob("*.log")):
                redaction.clear_file(log)
        self.flush()
        self.secret.unlink(missing_ok=True)
        outcome = {"state": state, "error": error, "transient": transient, "failure": failure, "finished": time.time()}
        write_json(self.bundle / "bundle.json", {**self.manifest(), **outcome})
        self.set_phase("finished", state=state, error=error)

    def read_bundle(self, offset: int, length: int = PART_BYTES) -> Json:
        """A part of the bundle's files, taken as one stream, so that a large one need not fit in memory."""
        pieces, position, end = [], 0, offset + length
        for file in sorted(self.bundle.iterdir()):
            size = file.stat().st_size
            if position < end and position + size >= offset:
                with file.open("rb") as stream:
                    stream.seek(max(0, offset - position))
                    content = stream.read(end - max(offset, position))
                pieces.append({"name": file.name, "content": base64.b64encode(zlib.compress(content, 1)).decode()})
            position += size
        return {"pieces": pieces, "next_offset": end if end <= position else None}
