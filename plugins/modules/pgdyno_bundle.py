"""Reads a part of a trial's bundle, for the action of the same name."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_agent.trial.trial_folder import TrialFolder
from ansible.module_utils.pgdyno_module import Json, run_module


def read(lab: Lab, params: Json) -> Json:
    return {"changed": False, **TrialFolder(lab, params["spec"], params["driving"]).read_bundle(params["offset"])}


if __name__ == "__main__":
    run_module(
        read, spec={"type": "dict", "required": True}, driving={"type": "str"}, offset={"type": "int", "default": 0}
    )
