from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_bundle
short_description: Brings a trial's bundle to the controller
description:
  - The directory appears whole or not at all, and one that is there already is left alone.
  - The action also takes C(dest), a directory of the controller, and from the role C(first_part) and C(driver_bundle).
author: pgdyno maintainers
extends_documentation_fragment: pgdyno.lab.lab
options:
  spec:
    description: One of a plan's trials.
    type: dict
    required: true
  driving:
    description: On a driver host, the id of the database host's bundle.
    type: str
  offset:
    description: Where to read from. The action sets this, so that a large bundle comes in parts.
    type: int
    default: 0
"""

EXAMPLES = """
- name: Collect the bundle
  pgdyno.lab.pgdyno_bundle:
    spec: "{{ plan.trials[0] }}"
    dest: bundles/00001
"""

RETURN = """
"""

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_agent.trial.trial_folder import TrialFolder
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "spec": {"type": "dict", "required": True},
    "driving": {"type": "str"},
    "offset": {"type": "int", "default": 0},
}


def run(lab: Lab, params: Json) -> Json:
    return {"changed": False, **TrialFolder(lab, params["spec"], params["driving"]).read_bundle(params["offset"])}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
