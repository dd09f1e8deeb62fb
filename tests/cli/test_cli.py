import subprocess
import sys

import pytest


def test_verbose_tells_where_a_command_failed(lab):
    process = lab.start("show", "nothing", "--verbose")
    said = process.communicate()[1]
    assert (process.returncode, "ansible-core" in said, "Traceback" in said) == (2, True, True)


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


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_reader_that_stops_early_gets_no_complaint(lab, options):
    with lab.start("plan", lab.matrix(), *options) as plan:
        plan.stdout.close()
        assert plan.stderr.read() == ""


def test_a_command_starts_without_the_slow_libraries():
    program = (
        "import sys, pgdyno.cli; print(*{'matplotlib', 'psycopg', 'ruptures', 'scipy.special'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []
