"""Starts a trial, waits for it to end, or recovers it after a power cut."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent import trial_control
from ansible.module_utils.pgdyno_agent.lab import Lab
from ansible.module_utils.pgdyno_agent.trial_folder import TrialFolder
from ansible.module_utils.pgdyno_module import Json, run_module


def control(lab: Lab, params: Json) -> Json:
    folder = TrialFolder(lab, params["spec"])
    if params["step"] == "start":
        status = trial_control.start(folder, params["host"])
    elif params["step"] == "recover":
        status = trial_control.recover(folder, params["witnessed"])
    else:
        status = trial_control.wait(folder)
    return {"changed": status.pop("changed", False), "report": {"trial": status}}


if __name__ == "__main__":
    run_module(
        control,
        spec={"type": "dict", "required": True},
        step={"type": "str", "required": True, "choices": ["start", "wait", "recover"]},
        witnessed={"type": "dict"},
        host={"type": "str"},
    )
