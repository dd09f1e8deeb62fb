"""Starts, stops and cuts the power of the example lab."""

import json
import shlex
import sys
from pathlib import Path

import yaml

from pgdyno import paths
from pgdyno.engine import source
from pgdyno.errors import BadInput
from pgdyno.execution.playbook import run_playbook
from pgdyno.guest import image
from pgdyno.guest.machine import DISKS, Machine
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno_agent.host.lab import is_root

MARKER = ".pgdyno-guest"
LENT_ENGINE = "/opt/pgdyno"
ENGINE_ONLY = b"{name: guest, workload: {scale: 1, duration: 1s}}"


def _machine(folder: Path | None) -> Machine:
    return Machine((folder or source.local_lab().cache / "guest").resolve())


def start(folder: Path | None, with_engine: bool = False) -> Path:
    """Builds the guest the first time. Returns its inventory."""
    machine = _machine(folder)
    folder = machine.folder
    if not (folder / "system.img").exists():
        if not is_root():
            raise BadInput("building the guest's system disk needs root")
        if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
            raise BadInput(f"{folder} is not empty and holds no guest: choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
    log = folder / "ansible.log"
    run_playbook("guest", paths.default_inventory(), {}, log).raise_for_failures(log)
    if not (folder / "system.img").exists():
        image.build(folder)
    if not machine.is_running():
        machine.power_on()
    if with_engine:
        machine.copy_in(_patched_engine(log), LENT_ENGINE)
    inventory = folder / "inventory.yml"
    inventory.write_text(yaml.safe_dump({"all": {"hosts": {"guest": _variables(machine)}}}, sort_keys=False, width=200))
    return inventory


def _patched_engine(log: Path) -> Path:
    """Built on this machine, since the guest has no network and an emulated build would take hours."""
    plan, file = make_plan(parse(ENGINE_ONLY, Scope(log.parent))), log.with_name("plan.json")
    file.write_text(json.dumps(plan | {"datasets": []}))
    variables = {"pgdyno_plan": file}
    outcome = run_playbook("provision", paths.default_inventory(), variables, log)
    run_playbook("clean", paths.default_inventory(), variables, log)
    outcome.raise_for_failures(log)
    (host,) = outcome.reports
    return Path(outcome.reported(host, "engine")[0]["bindir"]).parent


def _variables(machine: Machine) -> dict[str, object]:
    cut = [sys.executable, "-P", "-m", "pgdyno", "guest", "cut", "--dir", str(machine.folder)]
    return {
        "ansible_host": "127.0.0.1",
        "ansible_port": machine.port,
        "ansible_user": "root",
        "ansible_ssh_private_key_file": str(machine.folder / "key"),
        "ansible_ssh_common_args": shlex.join(machine.ssh_options()),
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_timeout": 60,
        "pgdyno_scratch_devices": {disk: {"serial": f"pgdyno-{disk}", "wipe": True} for disk in DISKS},
        "pgdyno_power_cut_command": shlex.join(cut),
    }


def stop(folder: Path | None) -> None:
    _machine(folder).power_off()


def cut_power(folder: Path | None) -> None:
    machine = _machine(folder)
    if not machine.is_running():
        raise BadInput(f"no guest is running in {machine.folder}")
    machine.power_off()
    machine.power_on()
