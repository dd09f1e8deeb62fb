"""Samples the counters during the load, and drives the collectors that the matrix asks for."""

from __future__ import annotations

from ...cluster.sampler import Sampler
from ...collecting.collectors import Collectors
from ..trial import Load, Part


class Instruments(Part):
    def set_up(self) -> None:
        self._volumes = {volume.role: volume.describe() for volume in self.trial.volumes}
        self.folder.keep("storage", self._volumes)

    def start(self) -> None:
        trial = self.trial
        # The counters of a device that partners share cannot be told apart.
        shares = any(isinstance(part, Load) and part.has_partners for part in trial.parts)
        own = {role: each for role, each in self._volumes.items() if not (shares and each["kind"] == "directory")}
        devices = {role: volume["device"] for role, volume in own.items() if volume["device"]}
        trial.collectors = Collectors(trial.server, trial.session, self.spec, trial.dataset.login)
        trial.sampler = Sampler(
            trial.session, trial.engine.major, devices, trial.collectors.on_sample, "standby" in self.spec
        )

    def finish(self) -> None:
        self.folder.keep("samples", self.trial.sampler.samples)
        if self.spec.get("collect"):
            self.folder.keep("collected", self.trial.collectors.close())

    def stop(self) -> None:
        if self.trial.error and hasattr(self.trial, "sampler"):
            self.folder.keep("samples", self.trial.sampler.samples)
