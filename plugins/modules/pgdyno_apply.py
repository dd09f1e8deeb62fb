from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_apply
short_description: Installs an export on a running server
description:
  - It has the server's own program check the values first, and rolls back if the server does not run with them.
  - It supports check mode and a diff. The role of the same name has a default for every option but O(settings).
author: pgdyno maintainers
options:
  settings:
    description: PostgreSQL's settings.
    type: dict
    required: true
  sysctls:
    description: The kernel's write-back settings.
    type: dict
    default: {}
  sysctl_file:
    description: Where those are kept for the next boot.
    type: path
  evidence:
    description: Comments for the head of the installed file.
    type: list
    elements: str
    default: []
  user:
    description: The system user who owns the server.
    type: str
  psql:
    description: The psql program.
    type: str
  connection:
    description: A connection string that admits that user as a superuser, without a password.
    type: str
  restart:
    description: Whether to restart the server if a setting needs that.
    type: bool
  restart_command:
    description: The words of a command that restarts it. By default its systemd unit, or else pg_ctl.
    type: list
    elements: str
  timeout:
    description: The seconds that a restart may take.
    type: int
"""

EXAMPLES = """
- name: Raise max_wal_size
  pgdyno.lab.pgdyno_apply:
    settings: {max_wal_size: 16GB}
    user: postgres
    psql: psql
    connection: dbname=postgres
    restart: false
"""

RETURN = """
needs_restart:
  description: The settings that wait for a restart.
  type: list
  returned: success
restarted:
  description: Whether the server was restarted.
  type: bool
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.production.apply import apply
from ..module_utils.pgdyno_agent.production.live_server import LiveServer
from ..module_utils.pgdyno_module import conclude

ARGUMENTS: dict[str, Json] = {
    "settings": {"type": "dict", "required": True},
    "sysctls": {"type": "dict", "default": {}},
    "sysctl_file": {"type": "path"},
    "evidence": {"type": "list", "elements": "str", "default": []},
    "user": {"type": "str"},
    "psql": {"type": "str"},
    "connection": {"type": "str"},
    "restart": {"type": "bool"},
    "restart_command": {"type": "list", "elements": "str"},
    "timeout": {"type": "int"},
}


if __name__ == "__main__":
    module = AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True)
    conclude(module, lambda: apply(LiveServer(module.params), module.params, module.check_mode))
