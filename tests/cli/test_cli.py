import subprocess
import sys

import pytest
import typer

from lab import CHECKOUT
from pgdyno.cli import app
from pgdyno.matrix.matrix import KNOWN_KEYS, TOP_KEYS
from pgdyno.model.risks import RISKS
from pgdyno.workloads.dbt2 import DBT2_TYPES
from pgdyno.workloads.registry import METRICS

MANUAL = "".join(page.read_text() for page in (CHECKOUT / "docs").glob("*.md"))


def commands(group, prefix="pgdyno"):
    for name, command in group.commands.items():
        yield from commands(command, f"{prefix} {name}") if hasattr(command, "commands") else [f"{prefix} {name}"]


def test_every_command_key_metric_and_risk_is_documented():
    keys = {key.rpartition(".")[2] for key in (*TOP_KEYS, *KNOWN_KEYS)}
    wanted = [
        *commands(typer.main.get_command(app)),
        *(f"`{word}`" for word in (*keys, *(name for name in METRICS if not name.startswith(DBT2_TYPES[1:])), *RISKS)),
    ]
    assert [word for word in wanted if word not in MANUAL] == []


@pytest.mark.ansible
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.yml"], "missing.yml: No such file"),
        (["run", "bad.yml"], "bad.yml: repeat: unknown key"),
        (["run", "demo", "-i", "nowhere"], "there is no inventory nowhere"),
        (["run", "demo", "-i", "bad.yml"], "Ansible finds no hosts"),
        (["show", "nothing"], "there is no experiment 'nothing'"),
        (["import", "bad.yml"], "bad.yml"),
        (["probe", "--filesystem", "zfs"], "unknown filesystem 'zfs'"),
    ],
)
def test_bad_input_exits_2_before_touching_a_host(lab, arguments, message):
    lab.write("bad.yml", "name: m\nworkload: {duration: 1s}\nrepeat: 2\n")
    result = lab.run(*arguments, status=2)
    assert (message in result.stderr, result.stdout, lab.state.exists()) == (True, "", False)


def test_a_command_starts_without_the_slow_libraries():
    program = (
        "import sys, pgdyno.cli; print(*{'matplotlib', 'psycopg', 'ruptures', 'scipy.special'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []
