"""Loads the cluster that trials are copied from."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_agent.trial import dataset
from ansible.module_utils.pgdyno_module import Json, run_module


def load(lab: Lab, params: Json) -> Json:
    return {"changed": dataset.ensure_loaded(lab, params["experiment"], params["dataset"])}


if __name__ == "__main__":
    run_module(load, experiment={"type": "str", "required": True}, dataset={"type": "dict", "required": True})
