from __future__ import annotations

DOCUMENTATION = """
module: pgdyno_volume
short_description: Sets up a filesystem and a write cache's state on a scratch device, to stay
description:
  - The device must be one of the lab's scratch devices. It is refused if it is in use, or if it holds data that
    this module did not put there and its entry lacks C(wipe).
  - A filesystem that this module made is never made again, unless another kind is asked for while it is unmounted
    and the entry has C(wipe).
author: pgdyno maintainers
extends_documentation_fragment: pgdyno.lab.lab
options:
  device:
    description: The name of a scratch device.
    type: str
    required: true
  path:
    description: Where to mount it. The directory must be empty or absent.
    type: str
    required: true
  filesystem:
    description: The filesystem to make.
    type: str
    default: ext4
    choices:
      - ext3
      - ext4
      - xfs
      - btrfs
  mount_options:
    description: Options to mount it with.
    type: list
    elements: str
    default: []
  write_cache:
    description: The state of the drive's cache.
    type: str
    default: unchanged
    choices:
      - 'on'
      - 'off'
      - unchanged
  fstab:
    description: The file that mounts it again after a reboot.
    type: path
    default: /etc/fstab
  udev_folder:
    description: The directory for the rule that sets the cache again after a reboot.
    type: path
    default: /etc/udev/rules.d
"""

EXAMPLES = """
- name: Put xfs on the spare disk, with its cache off
  pgdyno.lab.pgdyno_volume:
    lab: {scratch_devices: {spare: {serial: WD-EXAMPLE0001}}}
    device: spare
    path: /srv/postgresql
    filesystem: xfs
    write_cache: "off"
"""

RETURN = """
steps:
  description: What was done, or in check mode what would be.
  type: list
  returned: success
"""

from typing import cast

from ..module_utils.pgdyno_agent.formats.files import Json
from ..module_utils.pgdyno_agent.host.lab import Lab
from ..module_utils.pgdyno_agent.storage import kept
from ..module_utils.pgdyno_module import run_module

ARGUMENTS: dict[str, Json] = {
    "device": {"type": "str", "required": True},
    "path": {"type": "str", "required": True},
    "filesystem": {"type": "str", "default": "ext4", "choices": ["ext3", "ext4", "xfs", "btrfs"]},
    "mount_options": {"type": "list", "elements": "str", "default": []},
    "write_cache": {"type": "str", "default": "unchanged", "choices": ["on", "off", "unchanged"]},
    "fstab": {"type": "path", "default": "/etc/fstab"},
    "udev_folder": {"type": "path", "default": "/etc/udev/rules.d"},
}


def keep(lab: Lab, params: Json) -> Json:
    steps = kept.keep(lab, cast(kept.KeptVolume, params), params["check_mode"])
    return {"changed": bool(steps), "steps": steps}


if __name__ == "__main__":
    run_module(keep, **ARGUMENTS)
