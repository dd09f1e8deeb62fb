from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_host
short_description: Makes the lab's user and directories, and reports facts about the host
description:
  - Every other module of the lab needs this one to have run.
  - It refuses a state directory that holds somebody else's files.
author: pgdyno maintainers
extends_documentation_fragment: pgdyno.lab.lab
options:
  is_driver:
    description: Whether this host generates another's load.
    type: bool
    default: false
  standby:
    description: The host on which its trials' standbys run.
    type: str
  driver:
    description: The host that generates this one's load.
    type: str
"""

EXAMPLES = """
- name: Keep the lab's clusters under /srv
  pgdyno.lab.pgdyno_host:
    lab: {state_dir: /srv/pgdyno}
"""

RETURN = """
sources:
  description: The directory that takes source tarballs.
  type: str
  returned: success
report:
  description: Has the facts that belong with every result as C(host).
  type: dict
  returned: success
"""

from ..module_utils.pgdyno_agent.engines.source import remove_old_tarballs
from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host import facts
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "is_driver": {"type": "bool", "default": False},
    "driver": {"type": "str"},
    "standby": {"type": "str"},
}


def run(lab: Lab, params: Json) -> Json:
    sources = lab.cache / "sources"
    if params["check_mode"]:
        changed = not lab.exists()
    else:
        changed = lab.create()
        remove_old_tarballs(lab.passable_folder(sources))
    part = {"is_driver": params["is_driver"], "driver": params["driver"] or None, "standby": params["standby"] or None}
    return {"changed": changed, "sources": str(sources), "report": {"host": {**facts.describe_host(lab), **part}}}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
