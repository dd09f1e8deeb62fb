"""Installs an export on a running server. It has check mode and a diff, and rolls back if the server fails."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pgdyno_agent.production.apply import apply
from ansible.module_utils.pgdyno_agent.production.live_server import LiveServer
from ansible.module_utils.pgdyno_module import conclude

ARGUMENTS = {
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
