"""Keeps a host's acknowledged commits on the controller, and cuts the host's power when the trial says so."""

from __future__ import annotations

import json
import shlex
import subprocess
import threading
from typing import IO, Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

COMMAND_PATIENCE_S = 900


class Acknowledgements(threading.Thread):
    """Reads numbers, and among them one JSON object: the signal to cut."""

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self.highest = 0
        self.signal: dict[str, Any] | None = None
        self.ready = threading.Event()
        self._stream = stream

    def run(self) -> None:
        for line in self._stream:
            if line.startswith(b"{"):
                self.signal = json.loads(line)
                self.ready.set()
            elif line.strip().isdigit():
                self.highest = max(self.highest, int(line))
        self.ready.set()


class ActionModule(ActionBase):
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        reader = [*self._ssh(), f"cat {shlex.quote(self._task.args['pipe'])}"]
        with subprocess.Popen(reader, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as ssh:
            assert ssh.stdout and ssh.stderr
            heard = Acknowledgements(ssh.stdout)
            try:
                heard.start()
                heard.ready.wait()
                if heard.signal is None:
                    raise AnsibleActionFail(f"no acknowledgements came over SSH: {ssh.stderr.read().decode()}")
                self._cut()
            finally:
                ssh.kill()
                heard.join()
        self._connection.reset()
        return {"changed": True, "witnessed": {"acknowledged": heard.highest, **heard.signal}}

    def _cut(self) -> None:
        command = self._task.args["command"]
        result = subprocess.run(
            command, shell=True, input="", capture_output=True, text=True, timeout=COMMAND_PATIENCE_S
        )
        if result.returncode != 0:
            raise AnsibleActionFail(f"pgdyno_power_cut_command exited with {result.returncode}: {result.stderr}")

    def _ssh(self) -> list[str]:
        """The way that Ansible reaches the host, but on a connection of its own."""
        if self._connection.transport != "ssh":
            raise AnsibleActionFail("a power cut needs a host that is reached over SSH")
        option = self._connection.get_option
        command = [option("ssh_executable"), "-T", "-oBatchMode=yes", "-oControlPath=none"]
        for flag, name in (("-p", "port"), ("-l", "remote_user"), ("-i", "private_key_file")):
            if option(name):
                command += [flag, str(option(name))]
        if not option("host_key_checking"):
            command.append("-oStrictHostKeyChecking=no")
        for name in ("ssh_args", "ssh_common_args", "ssh_extra_args"):
            command += shlex.split(option(name) or "")
        return [*command, "--", option("host")]
