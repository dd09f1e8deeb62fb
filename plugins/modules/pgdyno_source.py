from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_source
short_description: Gets PostgreSQL's source as a tarball, and says where it is
description:
  - The release comes from Debian's mirror on a Debian host, and from postgresql.org on any other.
author: pgdyno maintainers
extends_documentation_fragment: pgdyno.lab.lab
options:
  source:
    description: Its C(kind) is V(release), V(url), V(git), V(folder) or V(tarball), with the keys that a plan
      gives that kind.
    type: dict
    required: true
  cache:
    description: The directory to keep it under, in place of the lab's cache.
    type: path
"""

EXAMPLES = """
- name: Get the release that the patches are for
  pgdyno.lab.pgdyno_source:
    source: {kind: release}
"""

RETURN = """
path:
  description: The tarball.
  type: str
  returned: unless check mode finds that it would have to be fetched
sha256:
  description: The checksum of its content.
  type: str
  returned: with C(path)
"""

from pathlib import Path

from ..module_utils.pgdyno_agent.engines import source
from ..module_utils.pgdyno_agent.formats.files import Json, sha256_of
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {"source": {"type": "dict", "required": True}, "cache": {"type": "path"}}


def run(lab: Lab, params: Json) -> Json:
    cache = Path(params["cache"]) if params["cache"] else lab.cache
    if not params["check_mode"]:
        return source.obtain(params["source"], cache)
    tarball = source.at_hand(params["source"], cache)
    return {"changed": False, "path": str(tarball), "sha256": sha256_of(tarball)} if tarball else {"changed": True}


if __name__ == "__main__":
    run_module(run, **ARGUMENTS)
