"""What every pgdyno module does around its work.

Imports are relative here and in the modules, so that they work in the collection and in a checkout alike.
"""

from __future__ import annotations

from collections.abc import Callable

from ansible.module_utils.basic import AnsibleModule

from .pgdyno_agent.formats.errors import LabError, Refused
from .pgdyno_agent.formats.files import Json
from .pgdyno_agent.host.lab import Lab


def run_module(work: Callable[[Lab, Json], Json], **arguments: Json) -> None:
    """`work` finds `check_mode` among its parameters, and must then change nothing."""
    module = AnsibleModule(
        argument_spec={"lab": {"type": "dict", "default": {}}, **arguments}, supports_check_mode=True
    )
    params = {**module.params, "check_mode": module.check_mode}
    conclude(module, lambda: work(Lab.from_options(params["lab"]), params))


def conclude(module: AnsibleModule, work: Callable[[], Json]) -> None:
    """`refused` in a failure tells the runner that the input was at fault, not the host."""
    try:
        result = work()
    except (LabError, OSError) as error:
        module.fail_json(msg=str(error), refused=isinstance(error, Refused))
    module.exit_json(**result)
