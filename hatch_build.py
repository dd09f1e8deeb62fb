"""Puts the Ansible content into real wheels. An editable install reads it from the checkout."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CONTENT = ("ansible.cfg", "benchmarks", "inventories", "patches", "playbooks", "plugins", "roles")


class ContentHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            build_data["force_include"].update({name: f"pgdyno/content/{name}" for name in CONTENT})
