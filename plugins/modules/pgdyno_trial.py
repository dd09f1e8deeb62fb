"""Takes a trial through its steps, on a database host or on its driver."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_agent.trial import trial_control
from ansible.module_utils.pgdyno_agent.trial.trial_folder import TrialFolder
from ansible.module_utils.pgdyno_module import Json, run_module

FIRST_PART_BYTES = 2 << 20


def control(lab: Lab, params: Json) -> Json:
    folder = TrialFolder(lab, params["spec"], params["driving"])
    if params["step"] == "password":
        return {"changed": False, "secret": folder.secret.read_text() if folder.secret.exists() else "none"}
    steps = {
        "start": lambda: trial_control.start(folder, params["host"], params["network"] or None),
        "start_driving": lambda: trial_control.start_driving(folder, params["host"], params["password"]),
        "admit": lambda: trial_control.admit(folder),
        "wait": lambda: trial_control.wait(folder, params["server"]),
        "recover": lambda: trial_control.recover(folder, params["witnessed"]),
    }
    status = steps[params["step"]]()
    # Sending it along saves a second: that is what another module would take to start.
    ended = params["step"] == "wait" and not params["driving"] and status["phase"] == "finished"
    bundle = {"first_part": folder.read_bundle(0, FIRST_PART_BYTES)} if ended else {}
    return {"changed": status.pop("changed", False), "report": {"trial": status}, **bundle}


if __name__ == "__main__":
    run_module(
        control,
        spec={"type": "dict", "required": True},
        step={"type": "str", "choices": ["start", "password", "start_driving", "admit", "wait", "recover"]},
        host={"type": "str"},
        network={"type": "dict"},
        driving={"type": "str"},
        password={"type": "str", "no_log": True},
        server={"type": "dict"},
        witnessed={"type": "dict"},
    )
