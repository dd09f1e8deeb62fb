"""Unpacks DBT-2's AppImage, or finds the kit on the PATH."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_agent.tools import dbt2_kit
from ansible.module_utils.pgdyno_module import Json, run_module


def provide(lab: Lab, params: Json) -> Json:
    kit, changed = dbt2_kit.provide(lab, params["experiment"], params["appimage"] or None, params["sql_dir"])
    return {"changed": changed, "report": {"dbt2": kit}}


if __name__ == "__main__":
    run_module(
        provide, experiment={"type": "str", "required": True}, appimage={"type": "dict"}, sql_dir={"type": "str"}
    )
