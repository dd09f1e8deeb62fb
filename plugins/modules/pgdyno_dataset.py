from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_dataset
short_description: Loads the cluster that trials are copied from
description:
  - A tool's tables are loaded, vacuumed and checkpointed once, and kept for later experiments.
  - A user's own database is restored once for each version of PostgreSQL, and kept. Its files must have come
    through M(pgdyno.lab.pgdyno_input).
author: pgdyno maintainers
extends_documentation_fragment: [pgdyno.lab.lab, pgdyno.lab.lab.experiment]
options:
  dataset:
    description: One of a plan's datasets.
    type: dict
    required: true
  survey:
    description: Only returns the C(packages) of the extensions that the engine lacks, by the file that each brings.
    type: bool
    default: false
  patience:
    description: Return after this many seconds of the work, which goes on. Without it, wait for the end.
    type: int
"""

EXAMPLES = """
- name: Load pgbench's tables
  pgdyno.lab.pgdyno_dataset:
    experiment: nightly
    dataset: {key: ten, tool: pgbench, scale: 10, partitions: 0, setup: "", engine: patched, tablespaces: 0}
"""

RETURN = """
progress:
  description: Its C(activity), the C(share) of that which is done, and the C(seconds_left). Run the task again until
    it is absent.
  type: dict
  returned: when O(patience) ran out
"""

import math

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host.background import Background
from ..module_utils.pgdyno_agent.host.lab import Lab, safe_name
from ..module_utils.pgdyno_agent.trial import dataset, loading
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "experiment": {"type": "str", "required": True},
    "dataset": {"type": "dict", "required": True},
    "patience": {"type": "int"},
    "survey": {"type": "bool", "default": False},
}


def run(lab: Lab, params: Json) -> Json:
    experiment, spec = params["experiment"], params["dataset"]
    if params["survey"]:
        return {
            "changed": False,
            "packages": {} if params["check_mode"] else loading.packages_for(lab, experiment, spec),
        }
    background = Background(lab, experiment, f"loading-{safe_name(spec['key'])}")
    is_needed = background.has_begun or not dataset.is_loaded(lab, experiment, spec["key"])
    if params["check_mode"] or not is_needed:
        return {"changed": is_needed}
    progress = background.advance(
        lambda tell: loading.ensure_loaded(lab, experiment, spec, tell), params["patience"] or math.inf
    )
    return {"changed": True, **({"progress": progress} if progress else {})}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
