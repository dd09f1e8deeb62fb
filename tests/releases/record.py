"""Records a release: a small home that it wrote, what it says of that home, and the names that it offers.

Run it once for a release, as root, with that release's code first on the path:

    export PYTHONPATH=OLD/src:OLD/webapp:OLD/plugins/module_utils:tests/support
    python tests/releases/record.py OLD tests/releases/N
"""

import contextlib
import inspect
import json
import lzma
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import typer.main
import yaml
from typer.testing import CliRunner

import pgdyno
from lab import Lab
from pgdyno.cli import app
from pgdyno_agent.engines.engine import system_bindir
from pgdyno_web import create_app
from pgdyno_web.access import Rules
from servers import Server, inventory_of

HOME = "<home>"
MATRIX = """
name: pinned
engine: stock
workload: {scale: 1, clients: 2, warmup: 1s, duration: 3s}
settings: {max_wal_size: 32MB, min_wal_size: 32MB}
vary: {settings.synchronous_commit: [on, off]}
accept_risks: [synchronous_commit]
repeats: 3
"""
CRASH = """
name: crashed
engine: stock
workload: {scale: 1, rate: 100, duration: 1s}
settings: {max_wal_size: 32MB, min_wal_size: 32MB}
storage: {device: loop}
crash_test: true
crash_wait: 1s
variants: {plain: {}, refused: {settings: {wal_level: minimal}}}
repeats: 1
"""
TABLE = "repeat,settings.work_mem,workload.clients,tps,p99_ms\n" + "".join(
    f"{repeat},{size},{clients},{speed * clients + 7 * repeat + repeat * speed % 13},{20_000 / speed + repeat:.1f}\n"
    for repeat in (1, 2, 3, 4, 5)
    for size, speed in (("4MB", 1000), ("64MB", 1200))
    for clients in (1, 4)
)
SERVER_LOG = "".join(
    f"2024-05-01 10:{minute:02d}:00 UTC [7] LOG:  checkpoint starting: wal\n"
    f"2024-05-01 10:{minute:02d}:50 UTC [7] LOG:  checkpoint complete: wrote 9000 buffers (54.9%); 0 WAL file(s) "
    "added, 0 removed, 33 recycled; write=48.000 s, sync=2.000 s, total=50.000 s; sync files=9, longest=1.500 s, "
    "average=0.200 s; distance=540000 kB, estimate=540000 kB\n"
    for minute in range(12)
)
COMMANDS = [
    "list --json",
    "probe --list --json",
    *(f"{command} {name} --json" for command in ("show", "recommend") for name in (1, 2, "table", "server")),
    "recommend pinned --all --objective p99_ms --limit max_ms=5000 --json",
    "compare pinned --json",
    "compare table table --json",
    "history server --json",
    *(f"export pinned --format {form}" for form in ("conf", "alter-system", "ansible", "patroni", "cnpg", "csv")),
    "export table --format json",
    "export table --where clients=4",
    "export crashed --format csv",
]
SINCE_OBSERVATIONS = ["history seen --json"]
READS = [
    *("experiments", "hosts", "overlay?experiment=1", "comparison?first=1&second=1", "experiments/server/history"),
    *(f"experiments/{name}/{part}" for name in (1, 3) for part in ("trials", "progress", "recommendations", "charts")),
    *("trials/1", "trials/2/outline?buckets=2", "trials/7", "trials/8", "trials/9"),
]


def answers(home, commands):
    """What the CLI prints and the API gives. Exports stay text."""
    said = {}
    for command in commands:
        result = CliRunner().invoke(app, command, env={"PGDYNO_HOME": str(home)}, catch_exceptions=False)
        text = result.stdout.replace(str(home), HOME)
        said[command] = json.loads(text) if "json" in command else text
    client = create_app(home, Rules("a-token-for-the-record")).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer a-token-for-the-record"
    for read in READS:
        said[f"GET {read}"] = json.loads(client.get(f"/api/v1/{read}").text.replace(str(home), HOME))
    return said


def flags(command=None, words="pgdyno"):
    command = command or typer.main.get_command(app)
    found = [f"{words} {flag}" for parameter in command.params for flag in parameter.opts]
    for name, below in getattr(command, "commands", {}).items():
        found += [f"{words} {name}", *flags(below, f"{words} {name}")]
    return found


def routes(home):
    rules = create_app(home, Rules("a-token-for-the-record")).url_map.iter_rules()
    return [f"{method} {rule}" for rule in rules for method in sorted(rule.methods) if rule.endpoint != "static"]


def ansible_names(checkout):
    """The playbooks, the modules, and each role with its variables."""
    names = [str(file.relative_to(checkout)) for file in checkout.glob("playbooks/*.yml")]
    names += [f"module {file.stem}" for file in checkout.glob("plugins/modules/*.py")]
    for file in checkout.glob("roles/*/meta/argument_specs.yml"):
        options = yaml.safe_load(file.read_text())["argument_specs"]["main"]["options"]
        names += [f"role {file.parts[-3]} {option}".strip() for option in ("", *options)]
    return sorted(names)


def python_names():
    methods = inspect.getmembers(pgdyno.Lab, inspect.isfunction)
    return [f"{name} {each}" for name, own in methods if name[0] != "_" for each in inspect.signature(own).parameters]


def _visit_a_server(home, folder):
    """It is observed, and then changed."""
    with contextlib.closing(Lab()) as lab, contextlib.closing(Server(lab, system_bindir())) as server:
        lab.env["PGDYNO_HOME"] = str(home)
        lab.run("observe", server.dsn, "--for", "2s", "--name", "seen")
        lab.run("apply", "table", "--where", "clients=4", "-i", inventory_of(server))
        files = {file.name: file.read_text() for file in server.data.glob("pgdyno*") if file.is_file()}
        (folder / "server.json.xz").write_bytes(lzma.compress(json.dumps(files).encode()))


def _fill(home, work):
    files = {"pinned.yml": MATRIX, "crashed.yml": CRASH, "table.csv": TABLE, "server.log": SERVER_LOG}
    for name, text in files.items():
        (work / name).write_text(text)
    steps = ["run pinned.yml", "run crashed.yml", "import table.csv", "import server.log"]
    for step in [*steps, "probe --engine stock --seconds 1"]:
        environment = {**os.environ, "PGDYNO_HOME": str(home)}
        subprocess.run([sys.executable, "-m", "pgdyno", *step.split()], cwd=work, env=environment, check=False)


def record(checkout, folder):
    with tempfile.TemporaryDirectory() as work:
        _fill(home := Path(work, "home"), Path(work))
        _visit_a_server(home, folder)
        said = answers(home, [*COMMANDS, *SINCE_OBSERVATIONS])
        (folder / "answers.json.xz").write_bytes(lzma.compress(json.dumps(said).encode()))
        interface = {"flags": flags(), "routes": routes(home), "ansible": ansible_names(checkout)}
        interface["lab"] = python_names()
        (folder / "interface.json.xz").write_bytes(lzma.compress(json.dumps(interface).encode()))
        with tarfile.open(folder / "home.tar.xz", "w:xz") as archive:
            archive.add(home, "home")


if __name__ == "__main__":
    record(*(Path(argument).resolve() for argument in sys.argv[1:]))
