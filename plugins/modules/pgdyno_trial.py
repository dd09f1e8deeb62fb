from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_trial
short_description: Takes a trial through its steps, on a database host or on its driver
description:
  - The trial is one detached process, which goes on if Ansible is stopped. The role of the same name puts the
    steps in order.
  - A trial that has finished is left alone. In check mode the module is skipped.
author: pgdyno maintainers
extends_documentation_fragment: pgdyno.lab.lab
options:
  spec:
    description: One of a plan's trials.
    type: dict
    required: true
  partners:
    description: For a paired trial, the other trials of its block.
    type: list
    elements: dict
    default: []
  step:
    description: V(start) returns when the data is reset, and V(wait) when the trial has ended. V(recover) follows
      a power cut. The others are for a driver, or a standby's own host.
    type: str
    choices:
      - start
      - password
      - start_driving
      - admit
      - wait
      - recover
  host:
    description: The host's name in the inventory.
    type: str
  network:
    description: The server's C(address) and C(port), the C(driver_address) that it admits, and whether that
      host C(is_standby).
    type: dict
  driving:
    description: On a driver host, the id of the database host's bundle.
    type: str
  password:
    description: What the driver connects with.
    type: str
  server:
    description: What the other of the two hosts last reported.
    type: dict
  witnessed:
    description: What M(pgdyno.lab.pgdyno_power_cut) returned.
    type: dict
"""

EXAMPLES = """
- name: Start a plan's first trial, and wait for it
  pgdyno.lab.pgdyno_trial:
    spec: "{{ plan.trials[0] }}"
    host: "{{ inventory_hostname }}"
    step: "{{ item }}"
  loop: [start, wait]
"""

RETURN = """
report:
  description: Its C(trial) has the C(phase), and at the end the C(state) and the C(error).
  type: dict
  returned: success
secret:
  description: The driver's password.
  type: str
  returned: for O(step=password)
first_part:
  description: The beginning of the bundle, for M(pgdyno.lab.pgdyno_bundle).
  type: dict
  returned: for O(step=wait)
partners_parts:
  description: The same for each of the partners, by its key.
  type: dict
  returned: for O(step=wait)
"""

from collections.abc import Callable

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_agent.trial import trial_control
from ..module_utils.pgdyno_agent.trial.trial_folder import Status, TrialFolder
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "spec": {"type": "dict", "required": True},
    "partners": {"type": "list", "elements": "dict", "default": []},
    "step": {"type": "str", "choices": ["start", "password", "start_driving", "admit", "wait", "recover"]},
    "host": {"type": "str"},
    "network": {"type": "dict"},
    "driving": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "server": {"type": "dict"},
    "witnessed": {"type": "dict"},
}


FIRST_PART_BYTES = 2 << 20


def run(lab: Lab, params: Json) -> Json:
    if params["check_mode"]:
        return {"skipped": True, "msg": "a trial cannot be run in check mode"}
    folder = TrialFolder(lab, params["spec"], params["driving"])
    if params["step"] == "password":
        return {"changed": False, "secret": folder.secret.read_text() if folder.secret.exists() else "none"}
    partners = [TrialFolder(lab, spec) for spec in params["partners"]]
    is_standby = bool((params["network"] or {}).get("is_standby"))
    steps: dict[str, Callable[[], Status]] = {
        "start": lambda: trial_control.start(folder, params["host"], params["network"] or None, partners),
        "start_driving": lambda: trial_control.start_driving(folder, params["host"], params["password"], is_standby),
        "admit": lambda: trial_control.admit(folder),
        "wait": lambda: trial_control.wait(folder, params["server"]),
        "recover": lambda: trial_control.recover(folder, params["witnessed"]),
    }
    status = steps[params["step"]]()
    # Sending it along saves a second: that is what another module would take to start.
    ended = params["step"] == "wait" and not params["driving"] and status["phase"] == "finished"
    bundle: Json = {}
    if ended:
        bundle["first_part"] = folder.read_bundle(0, FIRST_PART_BYTES)
        bundle["partners_parts"] = {each.spec["key"]: each.read_bundle(0, FIRST_PART_BYTES) for each in partners}
    return {"changed": status.pop("changed", False), "report": {"trial": status}, **bundle}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
