from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_machine
short_description: Describes a host for pgdyno configure
description:
  - It finds the cores, the memory and the disk. A server that runs also gives its version and its connections.
  - It changes nothing.
author: pgdyno maintainers
options:
  user:
    description: The system user who owns the server.
    type: str
    default: postgres
  psql:
    description: The psql program.
    type: str
    default: psql
  connection:
    description: A connection string that admits that user as a superuser, without a password.
    type: str
    default: dbname=postgres
"""

EXAMPLES = """
- name: Describe the host
  pgdyno.lab.pgdyno_machine:
"""

RETURN = """
report:
  description: Under C(machine), the body for a request to /api/v1/configure.
  type: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.production.machine import describe
from ..module_utils.pgdyno_module import conclude

ARGUMENTS: dict[str, Json] = {
    "user": {"type": "str", "default": "postgres"},
    "psql": {"type": "str", "default": "psql"},
    "connection": {"type": "str", "default": "dbname=postgres"},
}


if __name__ == "__main__":
    module = AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True)
    conclude(module, lambda: {"changed": False, "report": {"machine": describe(module.params)}})
