"""What every pgdyno module does around its work."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pgdyno_agent.formats.errors import LabError, Refused
from ansible.module_utils.pgdyno_agent.host.lab import Lab

Json = dict[str, Any]


def run_module(work: Callable[[Lab, Json], Json], **arguments: Json) -> None:
    module = AnsibleModule(argument_spec={"lab": {"type": "dict", "default": {}}, **arguments})
    conclude(module, lambda: work(Lab.from_options(module.params["lab"]), module.params))


def conclude(module: AnsibleModule, work: Callable[[], Json]) -> None:
    """`refused` in a failure tells the runner that the input was at fault, not the host."""
    try:
        result = work()
    except (LabError, OSError) as error:
        module.fail_json(msg=str(error), refused=isinstance(error, Refused))
    module.exit_json(**result)
