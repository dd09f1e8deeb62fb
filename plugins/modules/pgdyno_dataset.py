from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_dataset
short_description: Loads the cluster that trials are copied from
description:
  - The data is loaded, vacuumed and checkpointed once for an experiment.
author: pgdyno maintainers
extends_documentation_fragment: [pgdyno.lab.lab, pgdyno.lab.lab.experiment]
options:
  dataset:
    description: One of a plan's datasets.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Load pgbench's tables
  pgdyno.lab.pgdyno_dataset:
    experiment: nightly
    dataset: {key: ten, tool: pgbench, scale: 10, partitions: 0, setup: "", engine: patched, tablespaces: 0}
"""

RETURN = """
"""

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_agent.trial import dataset
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "experiment": {"type": "str", "required": True},
    "dataset": {"type": "dict", "required": True},
}


def load(lab: Lab, params: Json) -> Json:
    if params["check_mode"]:
        return {"changed": not dataset.is_loaded(lab, params["experiment"], params["dataset"]["key"])}
    return {"changed": dataset.ensure_loaded(lab, params["experiment"], params["dataset"])}


if __name__ == "__main__":
    run_module(load, **ARGUMENTS)
