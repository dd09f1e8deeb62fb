"""Refuses storage, sysctls and crash tests that this host cannot or must not provide."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_agent.storage import demands
from ansible.module_utils.pgdyno_module import Json, run_module


def check(lab: Lab, params: Json) -> Json:
    demands.check(lab, params["experiment"], params["demands"])
    return {"changed": False}


if __name__ == "__main__":
    run_module(check, experiment={"type": "str", "required": True}, demands={"type": "list", "required": True})
