from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_input
short_description: Brings a dump, a base backup or a statement log to a host, once for each content
description:
  - The role C(pgdyno_input) runs its steps in order, and copies the parcel between them.
author: pgdyno maintainers
extends_documentation_fragment: [pgdyno.lab.lab, pgdyno.lab.lab.experiment]
options:
  input:
    description: One of a plan's inputs.
    type: dict
    required: true
  step:
    description:
      - On the controller, V(survey) fingerprints it, after taking a server's dump. V(pack) makes one file of it,
        and V(discard) removes that file.
      - On a host, V(expect) says where the file is wanted. V(provide) unpacks it, and reads a log.
    type: str
    required: true
    choices:
      - survey
      - expect
      - pack
      - discard
      - provide
  surveyed:
    description: What V(survey) returned.
    type: dict
  is_local:
    description: Whether the host is the controller, where nothing need be sent.
    type: bool
    default: false
  cache:
    description: The controller's directory for dumps, parcels and fingerprints.
    type: path
  dsn_file:
    description: A file on the controller with the connection string of the server to dump.
    type: path
  patience:
    description: Return after this many seconds of reading a log, which goes on. Without it, wait for the end.
    type: int
"""

EXAMPLES = """
- name: Fingerprint a dump
  pgdyno.lab.pgdyno_input:
    experiment: nightly
    input: {key: database, kind: dump, path: /srv/dumps/shop.dump}
    step: survey
    cache: ~/.cache/pgdyno
  delegate_to: localhost
"""

RETURN = """
surveyed:
  description: Its C(path), C(fingerprint) and C(size_bytes), and whether it C(is_folder).
  type: dict
  returned: for O(step=survey), outside check mode
parcel:
  description: The file to send, or for O(step=expect) where to put it.
  type: str
  returned: for O(step=pack), and for O(step=expect) if the host lacks the content
progress:
  description: Its C(activity), the C(share) of that which is done, and the C(seconds_left). Run the task again until
    it is absent.
  type: dict
  returned: when O(patience) ran out
report:
  description: Has the C(key) and C(fingerprint) as C(input).
  type: dict
  returned: for O(step=provide), once it is done
"""

import math
from pathlib import Path

from ..module_utils.pgdyno_agent.databases import dumping
from ..module_utils.pgdyno_agent.formats import dumps
from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host import inputs
from ..module_utils.pgdyno_agent.host.background import Background
from ..module_utils.pgdyno_agent.host.lab import Lab, safe_name
from ..module_utils.pgdyno_agent.tools.replay import script
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "experiment": {"type": "str", "required": True},
    "input": {"type": "dict", "required": True},
    "step": {"type": "str", "required": True, "choices": ["survey", "expect", "pack", "discard", "provide"]},
    "surveyed": {"type": "dict"},
    "is_local": {"type": "bool", "default": False},
    "cache": {"type": "path"},
    "dsn_file": {"type": "path"},
    "patience": {"type": "int"},
}


def _parcels(params: Json) -> Path:
    """Even if the sending is cut short, no copy of a server's dump outlasts the dump."""
    cache = Path(params["cache"])
    return dumps.taken_for(safe_name(params["experiment"]), cache)[1] if params["input"]["kind"] == "server" else cache


def survey(lab: Lab, params: Json) -> Json:
    spec, cache = params["input"], Path(params["cache"])
    if spec["kind"] == "server":
        dsn_file = Path(params["dsn_file"]) if params["dsn_file"] else None
        path = dumping.dump_for(params["experiment"], dsn_file, cache, lab.cache)
    else:
        path = inputs.made(spec["made_by"], cache) if "made_by" in spec else Path(spec["path"])
    return {"changed": False, "surveyed": {**inputs.survey(path, cache), "is_folder": path.is_dir()}}


def _place(lab: Lab, params: Json) -> Path:
    return inputs.place_for(inputs.shelf(lab, params["experiment"], params["input"]), params["surveyed"])


def expect(lab: Lab, params: Json) -> Json:
    if params["is_local"] or _place(lab, params).exists():
        return {"changed": False}
    return {"changed": True, "parcel": str(inputs.expect(lab, _place(lab, params), params["surveyed"]))}


def pack(_: Lab, params: Json) -> Json:
    return {"changed": False, "parcel": str(inputs.parcel(params["surveyed"], _parcels(params)))}


def discard(_: Lab, params: Json) -> Json:
    inputs.parcel_of_folder(params["surveyed"], _parcels(params)).unlink(missing_ok=True)
    return {"changed": False}


def provide(lab: Lab, params: Json) -> Json:
    spec, experiment, here = params["input"], params["experiment"], params["surveyed"]
    if not params["is_local"]:
        if not (place := _place(lab, params)).exists():
            inputs.receive(place, here["is_folder"])
        here = {**here, "path": str(place)}
    changed = inputs.register(lab, experiment, spec["key"], here)
    background = Background(lab, experiment, f"reading-{safe_name(spec['key'])}")
    if spec["kind"] == "log" and (background.has_begun or not script.folder_of(lab, here, spec).exists()):
        changed, patience_s = True, params["patience"] or math.inf
        if progress := background.advance(lambda tell: script.make(lab, experiment, here, spec, tell), patience_s):
            return {"changed": True, "progress": progress}
    return {"changed": changed, "report": {"input": {"key": spec["key"], "fingerprint": here["fingerprint"]}}}


STEPS = {step.__name__: step for step in (survey, expect, pack, discard, provide)}


def run(lab: Lab, params: Json) -> Json:
    return {"changed": True} if params["check_mode"] else STEPS[params["step"]](lab, params)


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
