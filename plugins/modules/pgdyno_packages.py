"""Lists the system packages that some work needs and this host lacks."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent.host import packages
from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_module import Json, run_module


def survey(lab: Lab, params: Json) -> Json:
    return {"changed": False, **packages.survey(lab, params["needs"], params["extra"])}


if __name__ == "__main__":
    run_module(survey, needs={"type": "list", "default": []}, extra={"type": "dict", "default": {}})
