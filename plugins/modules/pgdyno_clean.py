"""Stops experiments on a host, undoes what dead jobs left, and removes the experiments' data."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent.host import cleanup
from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_module import Json, run_module


def clean(lab: Lab, params: Json) -> Json:
    outcome = cleanup.clean(lab, params["experiments"], params["everything"], params["keep_data"])
    return {"changed": bool(outcome["undone"]), "report": {"cleaned": outcome}}


if __name__ == "__main__":
    run_module(
        clean,
        experiments={"type": "list", "default": []},
        keep_data={"type": "bool", "default": False},
        everything={"type": "bool", "default": False},
    )
