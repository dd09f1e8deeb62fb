"""The repository as the collection pgdyno.lab, used from outside the checkout."""

import ast
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from lab import BIN, CHECKOUT
from pgdyno_agent.devices import blockdev, filesystems

MODULES = sorted((CHECKOUT / "plugins" / "modules").glob("*.py"))
EXAMPLE = re.search(r"```yaml\n(.*?)```", (CHECKOUT / "docs" / "collection.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def ansible(tmp_path_factory):
    """Runs one of Ansible's commands, which know of pgdyno only through the installed collection."""
    folder = tmp_path_factory.mktemp("collections")

    def run(command, *arguments, cwd=folder, **variables):
        environment = {
            **os.environ,
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_COLLECTIONS_PATH": str(folder),
            "PWD": str(cwd),
            **variables,
        }
        ran = subprocess.run(
            [BIN / f"ansible-{command}", *arguments], cwd=cwd, env=environment, input="", capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr
        return ran.stdout

    run("galaxy", "collection", "install", CHECKOUT)
    return run


def test_every_module_has_a_page_that_agrees_with_its_arguments(ansible):
    pages = json.loads(ansible("doc", "--json", *(f"pgdyno.lab.{file.stem}" for file in MODULES)))
    for file in MODULES:
        page = pages[f"pgdyno.lab.{file.stem}"]
        assert f"pgdyno.lab.{file.stem}" in yaml.safe_load(page["examples"])[0]
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.AnnAssign) and node.target.id == "ARGUMENTS":
                taken = {
                    name: {k: v for k, v in own.items() if k != "no_log"}
                    for name, own in ast.literal_eval(node.value).items()
                }
                options = {name: own for name, own in page["doc"].get("options", {}).items() if name != "lab"}
                assert {
                    name: {k: v for k, v in own.items() if k != "description"} for name, own in options.items()
                } == taken


def test_every_variable_that_a_role_reads_is_declared_or_set_by_a_role():
    text = "".join(file.read_text() for file in CHECKOUT.glob("roles/**/*.yml"))
    text += (CHECKOUT / "playbooks" / "group_vars" / "all.yml").read_text()
    known = set(re.findall(r"^ *(pgdyno_\w+):", text, re.MULTILINE) + re.findall(r"(?:register|loop_var): (\w+)", text))
    known |= {role.name for role in CHECKOUT.glob("roles/*")} | {"pgdyno_trial_phase"}
    assert set(re.findall(r"\bpgdyno_\w+", text)) - known == {"pgdyno_plan", "pgdyno_bundles"}  # The playbooks' own.


@pytest.mark.root
@pytest.mark.ansible
def test_the_manuals_playbook_checks_then_runs_a_trial_and_then_changes_nothing(ansible, lab):
    short = {"scale": 1, "duration": 1, "device": "loop", "filesystem": "ext3"}
    variables = json.dumps({f"pgdyno_pgbench_{name}": value for name, value in short.items()})
    arguments = [
        "playbook",
        "-i",
        lab.inventory(pgdyno_state_dir=str(lab.state)),
        lab.write("bench.yml", EXAMPLE),
        "-e",
        variables,
    ]
    assert "changed=0" not in ansible(*arguments, "--check", cwd=lab.folder)
    assert not lab.state.exists()
    ansible(*arguments, cwd=lab.folder)
    assert "changed=0" in ansible(*arguments, cwd=lab.folder)
    lab.run("import", "bundles")
    (trial,) = lab.json("show", "standalone")["trials"]
    planned = lab.json("plan", lab.matrix(workload={"scale": 1, "duration": 1, "clients": 4}))["trials"][0]
    assert json.loads(Path(trial["bundle"], "spec.json").read_text())["workload"] == planned["workload"]
    assert (trial["storage"]["data"]["filesystem"], trial["factors"]["settings.checkpoint_write_method"]) == (
        "ext3",
        "steady",
    )
    assert (trial["metrics"]["tps"] > 0, len(trial["engine"]["patches"])) == (
        True,
        len(list(CHECKOUT.glob("patches/18/*.patch"))),
    )


@pytest.mark.root
def test_a_kept_volume_is_made_once_and_only_on_a_free_device(ansible, lab, disk):
    point, fstab = lab.folder / "kept", lab.write("fstab", "# mine\nproc /proc proc defaults 0 0\n")
    inventory = lab.inventory(pgdyno_state_dir=str(lab.state), pgdyno_scratch_devices={"spare": {"path": str(disk)}})

    def apply(*options, **keys):
        volume = {"device": "spare", "path": str(point), "fstab": str(fstab), **keys}
        roles = ["pgdyno.lab.pgdyno_host", {"role": "pgdyno.lab.pgdyno_storage", "pgdyno_storage_volumes": [volume]}]
        playbook = lab.write("keep.yml", [{"hosts": "all", "gather_facts": False, "roles": roles}])
        return ansible("playbook", "-i", inventory, playbook, *options)

    try:
        assert ("changed=0" in apply("--check"), point.exists()) == (False, False)
        apply()
        (point / "table").write_text("rows")
        assert "changed=0" in apply()
        apply(mount_options=["noatime"])
        assert ("noatime" in blockdev.mount_of(point).options, (point / "table").read_text()) == (True, "rows")
        assert re.fullmatch(rf"# mine\nproc .*\nUUID=\S+ {point} ext4 noatime,nofail 0 2\n", fstab.read_text())
        with pytest.raises(AssertionError, match="is mounted on"):
            apply(filesystem="ext3")
        filesystems.unmount(point)
        with pytest.raises(AssertionError, match="that the lab did not make"):
            apply(filesystem="ext3")
        subprocess.run(["mount", "--fstab", fstab, point], check=True)
        assert (point / "table").read_text() == "rows"
    finally:
        filesystems.unmount(point)
