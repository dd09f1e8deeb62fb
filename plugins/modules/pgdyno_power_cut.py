from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_power_cut
short_description: Cuts a host's power when its trial says so
description:
  - Until then it keeps the host's acknowledged commits on the controller, over an SSH connection of its own.
  - It is an action with no part on the host. In check mode it is skipped.
author: pgdyno maintainers
options:
  pipe:
    description: The pipe on the host that the trial writes its acknowledgements to.
    type: str
    required: true
  command:
    description: A shell command on the controller that cuts the power without warning, and turns it back on.
    type: str
    required: true
"""

EXAMPLES = """
- name: Cut the power
  pgdyno.lab.pgdyno_power_cut:
    pipe: "{{ measured.report.trial.pipe }}"
    command: ipmitool -H db1-bmc.example.org chassis power cycle
"""

RETURN = """
witnessed:
  description: The highest C(acknowledged) commit, and where recovery should start.
  type: dict
  returned: success
"""
