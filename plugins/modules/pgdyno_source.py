"""Gets PostgreSQL's source as a tarball, and says where it is."""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils.pgdyno_agent.engines import source
from ansible.module_utils.pgdyno_agent.host.lab import Lab
from ansible.module_utils.pgdyno_module import Json, run_module


def obtain(lab: Lab, params: Json) -> Json:
    cache = Path(params["cache"]) if params["cache"] else lab.cache
    return dict(source.obtain(params["source"], cache))


if __name__ == "__main__":
    run_module(obtain, source={"type": "dict", "required": True}, cache={"type": "path"})
