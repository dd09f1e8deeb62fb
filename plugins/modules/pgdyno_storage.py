from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_storage
short_description: Refuses storage, sysctls and crash tests that this host cannot or must not provide
description:
  - It changes nothing. A scratch device is refused if it is in use, or holds data and is not marked C(wipe).
author: pgdyno maintainers
extends_documentation_fragment: [pgdyno.lab.lab, pgdyno.lab.lab.experiment]
options:
  demands:
    description: The demands of a plan.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = """
- name: Check the storage for a plan
  pgdyno.lab.pgdyno_storage:
    lab: "{{ pgdyno_lab }}"
    experiment: "{{ plan.experiment.uid }}"
    demands: "{{ plan.demands }}"
"""

RETURN = """
"""

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_agent.storage import demands
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "experiment": {"type": "str", "required": True},
    "demands": {"type": "list", "elements": "dict", "required": True},
}


def run(lab: Lab, params: Json) -> Json:
    demands.check(lab, params["experiment"], params["demands"])
    if not params["check_mode"]:
        demands.check_shutdown(lab, params["experiment"], params["demands"])
    return {"changed": False}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
