"""Runs the apply playbook, for those who have pgdyno installed and no checkout."""

from pathlib import Path

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution.playbook import check_inventory, show_playbook
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import read_file


def apply(export: Path, inventory: Path, check: bool, limit: str | None) -> None:
    if b"pgdyno_apply_settings" not in read_file(export, "export", yaml_text.MAX_BYTES):
        raise BadInput(f"{export} has no pgdyno_apply_settings; write it with `pgdyno export --format ansible`")
    check_inventory(inventory)
    options = [
        f"--extra-vars=@{export.absolute()}",
        "--diff",
        *["--check"] * check,
        *[f"--limit={limit}"] * bool(limit),
    ]
    if show_playbook("apply", inventory, options) != 0:
        raise PgdynoError("the export was not installed on every host; Ansible's output says why")
