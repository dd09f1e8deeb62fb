"""Input at and past each stated limit, under a cap on memory and CPU time."""

import gzip
import json
import resource
import subprocess
import sys

import pytest

from lab import Lab

MEMORY_BYTES, CPU_S = 1 << 30, 60
HEAD = "name: m\nengine: system\n"
SCRIPT = "SELECT 1;\n" * 12_000
SCRIPTS = json.dumps([{"name": f"s{n}", "file": "a.sql"} for n in range(128)])
STATEMENT = "2026-01-05 10:00:00.000 UTC [7] LOG:  statement: SELECT 1\n"
READ_LOG = """
import pathlib, sys
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.tools.replay.script import write_script
try:
    write_script(pathlib.Path(sys.argv[1]), {"database": "d"}, pathlib.Path("script").absolute(), lambda *_: None)
except Refused as error:
    sys.exit(str(error))
"""


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))


@pytest.fixture
def capped():
    """Gives the exit status and the complaint."""
    lab = Lab()

    def run(files, *command):
        for name, content in files.items():
            (lab.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        program = [] if command[0] == sys.executable else [lab.command]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, "cwd": lab.folder}
        ran = subprocess.run([*program, *command], env=lab.env, preexec_fn=cap, **options)
        assert "Traceback" not in ran.stderr, ran.stderr
        return ran.returncode, ran.stderr

    yield run
    lab.close()


def cases(table):
    """A refusal is quick. Taking in the largest input that is allowed is not."""
    return [pytest.param(name, marks=[] if complaint else pytest.mark.slow) for name, (_, complaint) in table.items()]


def numbers(count):
    return json.dumps(list(range(1, count + 1)))


def sheet(columns, rows, name="settings.s{}", cell="1"):
    header = ",".join(["repeat", "tps", *map(name.format, range(columns))])
    return "\n".join([header, *(",".join([str(n), "5", *[cell] * columns]) for n in range(rows))])


MATRICES = {
    "10,000 trials": (
        lambda: f"workload: {{duration: 1}}\nrepeats: 1\nvary: {{settings.commit_delay: {numbers(10_000)}}}",
        "",
    ),
    "a plan of nearly 64 MB": (lambda: "workload: {duration: 1, script: a.sql}\nrepeats: 480", ""),
    "a long script in every trial": (
        lambda: "workload: {duration: 1, script: a.sql}\nrepeats: 10000",
        "limit of 64 MB",
    ),
    "many scripts in many workloads": (
        lambda: (
            f"workload: {{duration: 1, script: {SCRIPTS}}}\nrepeats: 1\nvary: {{workload.clients: {numbers(1000)}}}"
        ),
        "limit of 64 MB",
    ),
    "settings": (
        lambda: f"workload: {{duration: 1}}\nsettings: {json.dumps({f'a.s{n}': 1 for n in range(60_000)})}",
        "limit of 2,000 keys",
    ),
    "aliases of a long text": (
        lambda: f"description: &a {'x' * 500_000}\nworkload: {{script: [{','.join(['*a'] * 100_000)}]}}",
        "more than 16 MB of text",
    ),
    "engines": (
        lambda: f"workload: {{duration: 1}}\nengines: {json.dumps({f'e{n}': {} for n in range(101)})}",
        "limit is 100",
    ),
    "one log in many workloads": (
        lambda: (
            f"database: {{dump: a.sql}}\nworkload: {{tool: replay, log: a.log}}\nrepeats: 1\n"
            f"vary: {{workload.speed: {numbers(5000)}}}"
        ),
        "",
    ),
}


@pytest.mark.parametrize("case", cases(MATRICES))
def test_a_matrix(capped, case):
    text, complaint = MATRICES[case]
    files = {"m.yml": HEAD + text(), "a.sql": SCRIPT, "a.log": STATEMENT * 40_000}
    status, said = capped(files, "plan", "m.yml", "--json")
    assert (status, complaint in said) == (2 if complaint else 0, True), said


def test_patches(capped):
    text = (
        f"name: m\nworkload: {{duration: 1}}\nengine: e\nengines: {{e: {{patches: {json.dumps(['a.patch'] * 900)}}}}}"
    )
    status, said = capped({"m.yml": text, "a.patch": "+" * (7 << 20)}, "plan", "m.yml")
    assert (status, "32 MB in all" in said) == (2, True)


TABLES = {
    "25,000 columns": (lambda: sheet(24_998, 40), ""),
    "more columns": (lambda: sheet(26_000, 5), "limit of 25,000 columns"),
    "one endless row": (lambda: "repeat,tps\n1,5" + ",ab" * 10_000_000, "limit of 25,000 columns"),
    "too many cells": (lambda: sheet(998, 15_000), "cells"),
    "50,000 rows": (lambda: sheet(10, 50_000), ""),
    "more rows": (lambda: sheet(0, 2_000_000), "limit of 50,000 rows"),
}


@pytest.mark.parametrize("case", cases(TABLES))
def test_a_table(capped, case):
    text, complaint = TABLES[case]
    status, said = capped({"a.csv": text()}, "import", "a.csv")
    assert (status, complaint in said) == (2 if complaint else 0, True), said


LOGS = {
    "a statement of nearly 16 MB": (lambda: STATEMENT[:-1] + ",'x'" * 4_000_000 + " copy\n", ""),
    "a line with no end": (lambda: STATEMENT + "x" * (20 << 20), "limit of 16 MB"),
    "a statement with no end": (lambda: STATEMENT + f"\t{'x' * 1000}\n" * 20_000, "limit of 16 MB"),
    "a bomb": (
        lambda: gzip.compress(STATEMENT.encode()) + gzip.compress(b"x" * 1_000_000 + b"\n") * 20_000,
        "200 times",
    ),
}


@pytest.mark.parametrize("case", cases(LOGS))
def test_a_replays_log(capped, case):
    content, complaint = LOGS[case]
    status, said = capped({"a.log": content()}, sys.executable, "-c", READ_LOG, "a.log")
    assert (status, complaint in said) == (1 if complaint else 0, True), said
