from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_engine
short_description: Builds or finds an engine, and checks settings against it
description:
  - A build is cached by its source, patches, flags and platform, so a second run changes nothing.
author: pgdyno maintainers
extends_documentation_fragment: [pgdyno.lab.lab, pgdyno.lab.lab.experiment]
options:
  engine:
    description: One of a plan's engines.
    type: dict
    required: true
  tarball:
    description: The C(path) and C(sha256) of its source, unless it is installed.
    type: dict
  step:
    description: V(locate) only looks in the cache. V(pack) builds, and packs the result for like hosts.
    type: str
    default: provide
    choices:
      - locate
      - pack
      - provide
  patience:
    description: Return after this many seconds of a build, which goes on. Without it, wait for the end.
    type: int
"""

EXAMPLES = """
- name: Use the host's own PostgreSQL 17, if it takes this setting
  pgdyno.lab.pgdyno_engine:
    experiment: nightly
    engine:
      name: seventeen
      source: {kind: installed, bindir: /usr/lib/postgresql/17/bin}
      settings: {shared_buffers: [8GB]}
"""

RETURN = """
report:
  description: Has the engine's C(bindir), C(version) and the facts of its build as C(engine).
  type: dict
  returned: for O(step=provide), once the engine is there
progress:
  description: The C(share) of the build that is done, and the C(seconds_left). Run the task again until it is absent.
  type: dict
  returned: when O(patience) ran out
id:
  description: The name of the build in the cache.
  type: str
  returned: for O(step=locate)
cached:
  description: Whether it is there.
  type: bool
  returned: for O(step=locate)
archive:
  description: Where a packed build is sent from and to.
  type: str
  returned: for O(step=locate)
"""

import base64
import math
from pathlib import Path

from ..module_utils.pgdyno_agent.cluster import settings
from ..module_utils.pgdyno_agent.engines import build, engine
from ..module_utils.pgdyno_agent.formats.errors import Refused
from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "experiment": {"type": "str", "required": True},
    "engine": {"type": "dict", "required": True},
    "tarball": {"type": "dict"},
    "step": {"type": "str", "default": "provide", "choices": ["locate", "pack", "provide"]},
    "patience": {"type": "int"},
}


def run(lab: Lab, params: Json) -> Json:
    spec, experiment, check_only = params["engine"], params["experiment"], params["check_mode"]
    is_installed, built = spec["source"]["kind"] == "installed", False
    if check_only and not (lab.exists() and (is_installed or params["tarball"]["sha256"])):
        return {"changed": True}
    if is_installed:
        bindir = Path(spec["source"]["bindir"] or engine.system_bindir())
    else:
        patches = [{**patch, "content": base64.b64decode(patch["base64"])} for patch in spec["patches"]]
        # In the cache, another experiment, or a host that shares it, would remove an archive that is on its way.
        wanted = build.Build(lab, params["tarball"], patches, spec["configure"], lab.experiment(experiment))
        if params["step"] == "locate":
            if not check_only:
                wanted.make_room_for_archive()
            return {
                "changed": False,
                "id": wanted.home.name,
                "cached": wanted.home.exists(),
                "archive": str(wanted.archive),
            }
        if check_only and (params["step"] == "pack" or not wanted.home.exists()):
            return {"changed": True}
        outcome = not check_only and build.advance(
            lab, experiment, wanted, spec["name"], params["patience"] or math.inf
        )
        if isinstance(outcome, dict):
            return {"changed": True, "progress": outcome}
        built = outcome
        if params["step"] == "pack":
            wanted.pack()
            return {"changed": True}
        bindir = wanted.home / "bin"
    provided, registered = engine.register(lab, experiment, spec, bindir, check_only)
    if objections := settings.objections(lab, provided, spec["settings"]) + settings.without_effect(
        lab, provided, spec
    ):
        raise Refused("\n".join(objections))
    return {"changed": built or registered, "report": {"engine": provided.facts}}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
