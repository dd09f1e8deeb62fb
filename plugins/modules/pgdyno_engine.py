"""Builds or finds an engine, and checks the matrix's settings against it."""

from __future__ import annotations

import base64
from pathlib import Path

from ansible.module_utils.pgdyno_agent.cluster import settings
from ansible.module_utils.pgdyno_agent.engines import build, engine
from ansible.module_utils.pgdyno_agent.formats.errors import Refused
from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_module import Json, run_module


def provide(lab: Lab, params: Json) -> Json:
    spec, experiment = params["engine"], params["experiment"]
    built = False
    if spec["source"]["kind"] == "installed":
        bindir = Path(spec["source"]["bindir"] or engine.system_bindir())
    else:
        patches = [{**patch, "content": base64.b64decode(patch["base64"])} for patch in spec["patches"]]
        wanted = build.Build(lab, params["tarball"], patches, spec["configure"])
        if params["step"] == "locate":
            return {
                "changed": False,
                "id": wanted.home.name,
                "cached": wanted.home.exists(),
                "archive": str(wanted.archive),
            }
        built = wanted.ensure(experiment)
        if params["step"] == "pack":
            wanted.pack()
            return {"changed": True}
        bindir = wanted.home / "bin"
    provided, registered = engine.register(lab, experiment, spec, bindir)
    if objections := settings.objections(lab, provided, spec["settings"]):
        raise Refused("\n".join(objections))
    return {"changed": built or registered, "report": {"engine": provided.facts}}


if __name__ == "__main__":
    run_module(
        provide,
        experiment={"type": "str", "required": True},
        engine={"type": "dict", "required": True},
        tarball={"type": "dict"},
        step={"type": "str", "default": "provide", "choices": ["locate", "pack", "provide"]},
    )
