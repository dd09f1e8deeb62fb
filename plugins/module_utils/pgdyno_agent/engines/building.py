"""A build in the background, and how far it has come."""

from __future__ import annotations

import os
import time

from ..formats.bundle import Progress
from ..host.background import Background
from ..host.lab import Lab
from .build import Build

# Some of the sources are for other platforms or for tests, and linking and installing come after the last.
SHARE_OF_SOURCES_COMPILED = 0.9


def advance(lab: Lab, experiment: str, build: Build, name: str, patience_s: float) -> Progress | bool:
    """Starts the build if need be, and waits a while. Gives its progress, or once it is there whether it is new."""
    background = Background(lab, experiment, f"building-{build.home.name}")
    if not background.has_begun and build.home.exists():
        return build.ensure(experiment)
    is_at_work = background.advance(lambda _: build.ensure(experiment), patience_s)
    return _progress(build, f"Building the engine {name}") if is_at_work else True


def _progress(build: Build, activity: str) -> Progress:
    """By the sources that have an object file. The first of those tells when compiling began."""
    objects, sources = [], 0
    for tree in build.home.parent.glob(f".{build.home.name}.*/unpacked"):
        for folder, _, names in os.walk(tree):
            objects += [os.path.join(folder, name) for name in names if name.endswith(".o") and name != "conftest.o"]
            sources += sum(name.endswith(".c") for name in names)
    share = min(0.99, len(objects) / max(1, sources) / SHARE_OF_SOURCES_COMPILED)
    if share < 0.05:
        return {"activity": activity, "share": share, "seconds_left": None}
    began = min((os.path.getmtime(file) for file in objects if os.path.exists(file)), default=time.time())
    return {"activity": activity, "share": share, "seconds_left": (time.time() - began) * (1 - share) / share}
