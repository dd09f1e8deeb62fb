from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_packages
short_description: Lists the system packages that some work needs and this host lacks
description:
  - It installs nothing. A package is judged by the program or file that it provides.
author: pgdyno maintainers
extends_documentation_fragment: pgdyno.lab.lab
options:
  needs:
    description: Kinds of work, such as V(build), V(xfs) or V(emulated).
    type: list
    elements: str
    default: []
  extra:
    description: More programs or paths to look for, each with the package that provides it.
    type: dict
    default: {}
"""

EXAMPLES = """
- name: Look for what a build needs
  pgdyno.lab.pgdyno_packages:
    needs: [build]
"""

RETURN = """
missing:
  description: The packages to install.
  type: list
  returned: success
manager:
  description: V(apt) or V(dnf).
  type: str
  returned: success
can_install:
  description: Whether Ansible has the right to install them.
  type: bool
  returned: success
obstacle:
  description: Why not, if it has not.
  type: str
  returned: success
become:
  description: Whether that takes sudo.
  type: bool
  returned: success
"""

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host import packages
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "needs": {"type": "list", "elements": "str", "default": []},
    "extra": {"type": "dict", "default": {}},
}


def run(lab: Lab, params: Json) -> Json:
    return {"changed": False, **packages.survey(lab, params["needs"], params["extra"])}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
