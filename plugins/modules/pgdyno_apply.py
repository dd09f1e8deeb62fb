from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_apply
short_description: Changes the settings of a running server, or takes a change back
description:
  - It has the server's own program rehearse the next start first, reads the values back, and rolls back if the server
    does not run with them. It first puts right what a run that was killed has left.
  - It supports check mode and a diff. The role of the same name has a default for every option but O(settings).
author: pgdyno maintainers
options:
  action:
    description: Whether to add O(settings) to the earlier ones, take the last change back, or only say how things are.
    type: str
    choices: [apply, undo, report]
    default: apply
  settings:
    description: PostgreSQL's settings.
    type: dict
    default: {}
  measured_on:
    description: The C(version), C(patched), C(memory_bytes), C(cpus) and C(settings) of the server that was measured.
    type: dict
    default: {}
  change:
    description: The id of the change to undo. A server whose last change is another is left alone.
    type: str
  survey:
    description: Only work out what would be done, and in which turn.
    type: bool
    default: false
  follows_primary:
    description: On a standby, wait until it has replayed its primary's restart.
    type: bool
    default: false
  standbys:
    description: How many standbys outside O(peers) already have the limits that a primary is to get.
    type: int
    default: 0
  peers:
    description: The RV(peer) of every server that this run changes.
    type: list
    elements: dict
    default: []
  plan:
    description: The RV(plan) of a check, or several joined by hyphens. It refuses unless one of them still holds.
    type: str
  hosts:
    description: The names of the run's hosts, which are part of its plan.
    type: list
    elements: str
    default: []
  request:
    description: A name for this undo. With the same name again, it takes back no further change.
    type: str
  state_dir:
    description: Where what a rollback needs is kept while a change is under way.
    type: path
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
  author:
    description: Who asks, for the server's record.
    type: str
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
    description: The words of a command that restarts it. By default its systemd unit, pg_ctlcluster or pg_ctl.
    type: list
    elements: str
  timeout:
    description: The seconds that a restart may take.
    type: int
    default: 600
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
plan:
  description: A fingerprint of what was asked, and of the server as it was found.
  type: str
  returned: success
peer:
  description: The server's C(cluster), whether it C(is_standby), and the C(replicas) that it feeds.
  type: dict
  returned: success
restarted:
  description: Whether the server was restarted.
  type: bool
  returned: success
report:
  description: Under C(server), whether it is C(up), its C(settings) as read back, its C(changes) and a C(summary).
  type: dict
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.production.apply import run
from ..module_utils.pgdyno_agent.production.live_server import LiveServer
from ..module_utils.pgdyno_module import conclude

ARGUMENTS: dict[str, Json] = {
    "action": {"type": "str", "choices": ["apply", "undo", "report"], "default": "apply"},
    "settings": {"type": "dict", "default": {}},
    "measured_on": {"type": "dict", "default": {}},
    "change": {"type": "str"},
    "survey": {"type": "bool", "default": False},
    "follows_primary": {"type": "bool", "default": False},
    "standbys": {"type": "int", "default": 0},
    "peers": {"type": "list", "elements": "dict", "default": []},
    "plan": {"type": "str"},
    "hosts": {"type": "list", "elements": "str", "default": []},
    "request": {"type": "str"},
    "author": {"type": "str"},
    "state_dir": {"type": "path"},
    "sysctls": {"type": "dict", "default": {}},
    "sysctl_file": {"type": "path"},
    "evidence": {"type": "list", "elements": "str", "default": []},
    "user": {"type": "str"},
    "psql": {"type": "str"},
    "connection": {"type": "str"},
    "restart": {"type": "bool"},
    "restart_command": {"type": "list", "elements": "str"},
    "timeout": {"type": "int", "default": 600},
}


if __name__ == "__main__":
    module = AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True)
    conclude(module, lambda: run(LiveServer(module.params), module.check_mode))
