"""Makes the lab's user and folders, and reports facts about the host."""

from __future__ import annotations

from ansible.module_utils.pgdyno_agent.host import facts
from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_module import Json, run_module


def prepare(lab: Lab, params: Json) -> Json:
    changed = lab.create()
    sources = lab.passable_folder(lab.cache / "sources")
    part = {"is_driver": params["is_driver"], "driver": params["driver"] or None}
    return {"changed": changed, "sources": str(sources), "report": {"host": {**facts.describe_host(lab), **part}}}


if __name__ == "__main__":
    run_module(prepare, is_driver={"type": "bool", "default": False}, driver={"type": "str"})
