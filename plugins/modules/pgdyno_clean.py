from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_clean
short_description: Stops experiments, undoes what dead jobs left, and removes the experiments' data
description:
  - Jobs of other experiments are left to run, unless O(everything) is set.
author: pgdyno maintainers
extends_documentation_fragment: pgdyno.lab.lab
options:
  experiments:
    description: The uids of the experiments to stop and remove.
    type: list
    elements: str
    default: []
  keep_data:
    description: Whether to leave their data and finished bundles, for a resume.
    type: bool
    default: false
  everything:
    description: Whether to take every experiment on the host, other people's too.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Put the host back as it was
  pgdyno.lab.pgdyno_clean:
    experiments: [nightly]
"""

RETURN = """
report:
  description: Its C(cleaned) has what was C(undone), and whether the host is C(busy) with another job.
  type: dict
  returned: success
"""

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host import cleanup
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "experiments": {"type": "list", "elements": "str", "default": []},
    "keep_data": {"type": "bool", "default": False},
    "everything": {"type": "bool", "default": False},
}


def run(lab: Lab, params: Json) -> Json:
    outcome = cleanup.clean(lab, params["experiments"], params["everything"], params["keep_data"], params["check_mode"])
    return {"changed": bool(outcome["undone"]), "report": {"cleaned": outcome}}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
