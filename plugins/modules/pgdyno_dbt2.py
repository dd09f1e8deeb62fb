from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_dbt2
short_description: Unpacks DBT-2's AppImage, or finds the kit on the PATH
description:
  - It also makes the locale that the kit needs, in the lab's own cache. Check mode only says whether it has run
    for the experiment.
author: pgdyno maintainers
extends_documentation_fragment: [pgdyno.lab.lab, pgdyno.lab.lab.experiment]
options:
  appimage:
    description: The C(path) and C(sha256) of the AppImage on the host.
    type: dict
  sql_dir:
    description: The directory with the kit's stored functions, if they are not in a usual place.
    type: str
"""

EXAMPLES = """
- name: Use the kit on the PATH
  pgdyno.lab.pgdyno_dbt2:
    experiment: nightly
"""

RETURN = """
report:
  description: Has the kit's C(program) and C(version) as C(dbt2).
  type: dict
  returned: unless in check mode
"""

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_agent.tools import dbt2_kit
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "experiment": {"type": "str", "required": True},
    "appimage": {"type": "dict"},
    "sql_dir": {"type": "str"},
}


def provide(lab: Lab, params: Json) -> Json:
    if params["check_mode"]:
        return {"changed": not dbt2_kit.is_provided(lab, params["experiment"])}
    kit, changed = dbt2_kit.provide(lab, params["experiment"], params["appimage"] or None, params["sql_dir"])
    return {"changed": changed, "report": {"dbt2": kit}}


if __name__ == "__main__":
    run_module(provide, **ARGUMENTS)
