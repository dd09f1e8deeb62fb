"""Drives pgdyno as a user does: through its command, with a home and a host state of the test's own."""

import atexit
import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import yaml
from typer.testing import CliRunner

from direct.direct_host import instead_of
from pgdyno.cli import app
from pgdyno.execution import playbook

CHECKOUT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
DIRECT = Path(__file__).with_name("direct")
SHORT = {"scale": 1, "clients": 2, "duration": "1s"}


def eventually(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true in {timeout_s} s"
        time.sleep(0.1)
    return result


def released_home(folder, release=1):
    """A copy of the home that a release wrote: real trials, a crash test, a probe and imports."""
    archive = CHECKOUT / "tests" / "releases" / str(release) / "home.tar.xz"
    subprocess.run(["tar", "--extract", "--no-same-owner", "--file", archive], cwd=folder, check=True)
    return folder / "home"


@functools.cache
def shared_tables():
    folder = Path(tempfile.mkdtemp(prefix="pgdyno-tables-", dir="/var/tmp"))
    folder.chmod(0o755)
    atexit.register(shutil.rmtree, folder)
    return folder


class Lab:
    """Commands run in this process, which is quicker. Whoever measures a command's time or memory turns that off."""

    def __init__(self, in_process=True):
        # Not pytest's tmp_path: the server's user must be able to reach it.
        self.folder = Path(tempfile.mkdtemp(prefix="pgdyno-test-", dir="/var/tmp"))
        self.folder.chmod(0o755)
        self.home, self.state = self.folder / "home", self.folder / "state"
        self.env = {**os.environ, "PGDYNO_HOME": str(self.home), "PGDYNO_STATE": str(self.state)}
        self.command, self.in_process = BIN / "pgdyno", in_process

    def without_ansible(self):
        """It then also shares the loaded tables with this worker's other labs."""
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(DIRECT), os.environ.get("PYTHONPATH")]))
        (self.state / "kept").mkdir(parents=True)
        (self.state / ".pgdyno").touch()
        (self.state / "kept" / "tables").symlink_to(shared_tables())
        return self

    def write(self, name, content):
        file = self.folder / name
        file.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return file

    def matrix(self, **keys):
        return self.write("matrix.yml", {"name": "test", "workload": SHORT, "repeats": 1, **keys})

    def inventory(self, **variables):
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        return self.write("inventory.yml", {"all": {"hosts": {"local": local | variables}}})

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen([self.command, *map(str, arguments)], env=self.env, cwd=self.folder, **options)

    def run(self, *arguments, status=0):
        if self.in_process:
            code, stdout, stderr = self._invoke(list(map(str, arguments)))
        else:
            stdout, stderr = (process := self.start(*arguments)).communicate()
            code = process.returncode
        assert "Traceback" not in stderr or "--verbose" in arguments, stderr
        assert code == status, stderr + stdout
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    @contextlib.contextmanager
    def surroundings(self):
        with mock.patch.dict(os.environ, self.env, clear=True), contextlib.chdir(self.folder):
            is_direct = str(DIRECT) in self.env.get("PYTHONPATH", "")
            with mock.patch.object(
                playbook, "_command", instead_of(playbook._command) if is_direct else playbook._command
            ):
                yield

    def _invoke(self, arguments):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            with self.surroundings():
                result = CliRunner().invoke(app, arguments, catch_exceptions=False, prog_name="pgdyno")
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return result.exit_code, result.stdout, result.stderr

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def playbook(self, name, *options, **variables):
        file = name if isinstance(name, Path) else f"playbooks/{name}.yml"
        result = subprocess.run(
            [BIN / "ansible-playbook", file, *options, "-e", json.dumps(variables, default=str)],
            env={**self.env, "LC_ALL": "C.UTF-8"},
            cwd=CHECKOUT,
            input="",
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def processes(self, containing=""):
        """The command lines, by process id, of all that runs for this lab."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command = (process / "cmdline").read_text().replace("\0", " ")
                traces = command + os.readlink(process / "cwd") + os.readlink(process / "fd/1")
                if str(self.folder) in traces and containing in command:
                    found[int(process.name)] = command
        return found

    def kill_controller(self, run, experiment="test"):
        """As a power cut of the controller would. A killed worker holds its lock for a moment."""
        for pid in (run.pid, *self.processes("pgdyno.execution.background"), *self.processes("ansible.cli.playbook")):
            os.kill(pid, signal.SIGKILL)
        run.communicate()
        eventually(lambda: self.json("show", experiment)["state"] == "interrupted")

    def load_is_running(self):
        return self.processes("--log-prefix")

    def leftovers(self):
        loops = [link.read_text() for link in Path("/sys/block").glob("loop*/loop/backing_file")]
        kernel = [line for line in [*Path("/proc/mounts").read_text().splitlines(), *loops] if str(self.state) in line]
        files = [*self.state.glob("undo/*"), *self.state.glob("experiments/*")]
        return [*self.processes().values(), *kernel, *files]

    def close(self):
        # A test that has no home used the agent alone, which leaves its experiments' folders.
        if self.leftovers() and (self.home.exists() or self.processes() or any(self.state.glob("undo/*"))):
            self.run("clean", "--all")
        shutil.rmtree(self.folder)
