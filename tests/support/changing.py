"""Runs the module that changes a server, without Ansible, and with the faults that a test asks for."""

import json
import signal
import subprocess
import sys

# It gets the `signal` just before the step with the number `at`. `unrehearsed` stands for what no rehearsal can show.
MODULE = """
import itertools, json, os, sys
from pgdyno_agent.production import apply, live_server, rehearsal, rollback, step
from pgdyno_agent.system import commands, edits
params, steps = json.loads(sys.argv[1]), itertools.count(1)
for owner, name in [(edits.Edit, "write"), (commands, "outcome"), (live_server.LiveServer, "reload"),
                    (step.Step, "verify"), (rollback.Rollback, "forget")]:
    def counted(*arguments, real=getattr(owner, name), **named):
        if next(steps) == params["at"]:
            os.kill(os.getpid(), params["signal"])
        if real.__name__ == "verify" and params.get("then"):
            exec(params["then"])
        return real(*arguments, **named)
    setattr(owner, name, counted)
if params.get("unrehearsed"):
    rehearsal.Rehearsal.check_start = lambda *_: None
print(json.dumps(apply.run(live_server.LiveServer(params), params["check"])))
"""
CANNOT_START = {"huge_pages": "on", "huge_page_size": "4GB"}


def change(server, settings=(), **options):
    """None if it was killed. `then` is Python to run once the change is made, before it is read back."""
    usual = {"action": "apply", "sysctls": {}, "evidence": [], "restart": True, "restart_command": [], "check": False}
    params = {**server.variables, **usual, "at": 0, "signal": signal.SIGKILL, "settings": dict(settings), **options}
    ran = subprocess.run([sys.executable, "-c", MODULE, json.dumps(params)], capture_output=True, text=True)
    assert ran.returncode in (0, -signal.SIGKILL), ran.stderr
    return (result := json.loads(ran.stdout)) | result["report"]["server"] if ran.stdout else None
