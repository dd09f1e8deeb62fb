"""Calls the real modules on this machine in the order of the playbooks, for tests whose subject is not Ansible.

An Ansible task takes a second, which is more than most tests' own work. What this does not know goes to Ansible.
"""

import argparse
import base64
import importlib
import json
import os
import sys
import zlib
from pathlib import Path

PLAYBOOKS = {}


def instead_of(command):
    return lambda tool, inventory: [sys.executable, __file__, json.dumps(command(tool, inventory)), str(inventory)]


def playbook(work):
    PLAYBOOKS[f"{work.__name__}.yml"] = work


class Failed(Exception):
    pass


class Host:
    def __init__(self, name, variables, check):
        self.name, self.variables, self.check = name, variables, check
        self.lab = {
            "state_dir": variables.get("pgdyno_state_dir") or os.environ.get("PGDYNO_STATE"),
            "cache_dir": variables.get("pgdyno_cache_dir") or os.environ.get("PGDYNO_CACHE"),
            "scratch_devices": variables.get("pgdyno_scratch_devices"),
        }
        self.plan = json.loads(Path(variables["pgdyno_plan"]).read_bytes()) if "pgdyno_plan" in variables else None

    def emit(self, event, **details):
        with open(os.environ["PGDYNO_EVENTS"], "a") as events:
            print(json.dumps({"event": event, "host": self.name, **details}), file=events)

    def task(self, name, phase=None, **given):
        from plugins.module_utils.pgdyno_agent.formats.errors import LabError, Refused
        from plugins.module_utils.pgdyno_agent.host.lab import Lab

        module = importlib.import_module(f"plugins.modules.pgdyno_{name}")
        params = {key: each.get("default") for key, each in module.ARGUMENTS.items()} | given
        self.emit("task", task=name, phase=phase)
        print(f"TASK [{name}]", flush=True)
        try:
            result = module.run(Lab.from_options(self.lab), params | {"check_mode": self.check})
        except (LabError, OSError) as error:
            result = {"failed": True, "msg": str(error), "refused": isinstance(error, Refused)}
        result = json.loads(json.dumps(result))
        if "report" in result:
            self.emit("report", report=result["report"])
        if result.get("failed"):
            self.emit("failed", message=result["msg"], refused=result.get("refused", False))
            raise Failed
        return result


@playbook
def provision(host):
    plan, own = host.plan, {"experiment": host.plan["experiment"]["uid"]}
    host.task("host")
    host.task("storage", demands=plan["demands"], **own)
    for engine in plan["engines"]:
        tarball = host.task("source", source=engine["source"]) if engine["source"]["kind"] == "release" else {}
        host.task("engine", engine=engine, tarball=tarball, **own)
    cache = str(host.variables.get("pgdyno_input_controller_cache"))
    for each in plan.get("inputs", []):
        found = host.task(
            "input", step="survey", input=each, cache=cache, dsn_file=host.variables["pgdyno_input_dsn_file"], **own
        )
        host.task("input", step="provide", input=each, cache=cache, surveyed=found["surveyed"], is_local=True, **own)
    for each in plan["datasets"]:
        host.task("dataset", dataset=each, **own)


def run_trial(host, spec, partners):
    host.task("trial", "resetting", step="start", spec=spec, partners=partners, host=host.name)
    if host.task("trial", "measuring", step="wait", spec=spec)["report"]["trial"]["state"] == "cancelled":
        return
    for each in (*partners, spec):
        bundle, offset = Path(host.variables["pgdyno_bundles"], host.name, each["key"]), 0
        (draft := bundle.with_name(f".{bundle.name}")).mkdir(parents=True)
        while offset is not None:
            part = host.task("bundle", "collecting", spec=each, offset=offset)
            for piece in part["pieces"]:
                with (draft / piece["name"]).open("ab") as file:
                    file.write(zlib.decompress(base64.b64decode(piece["content"])))
            offset = part["next_offset"]
        draft.rename(bundle)


@playbook
def trial(host):
    run_trial(host, host.plan["trials"][0], host.plan["trials"][1:])


@playbook
def clean(host):
    uids = [host.plan["experiment"]["uid"]] if host.plan else host.variables["pgdyno_experiments"]
    flags = {key: host.variables.get(f"pgdyno_clean_{key}", False) for key in ("everything", "keep_data")}
    host.task("clean", experiments=uids, **flags)


@playbook
def probe(host):
    PLAYBOOKS["provision.yml"](host)
    for spec in host.plan["trials"]:
        run_trial(host, spec, [])
    PLAYBOOKS["clean.yml"](host)


def plain(value):
    if isinstance(value, dict) and "__ansible_unsafe" in value:
        return value["__ansible_unsafe"]
    return list(map(plain, value)) if isinstance(value, list) else value


def main(ansible, inventory, *words):
    import yaml

    parser = argparse.ArgumentParser()
    parser.add_argument("playbook", type=Path)
    parser.add_argument("--extra-vars", action="append", default=[])
    parser.add_argument("--limit")
    for flag in ("--check", "--diff", "--list-hosts"):
        parser.add_argument(flag, action="store_true")
    asked = parser.parse_args(words)
    try:
        ((name, variables),) = yaml.load(Path(inventory).read_bytes(), yaml.CSafeLoader)["all"]["hosts"].items()
        is_known = variables["ansible_connection"] == "local" and asked.limit in (None, name)
    except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError):
        is_known = False
    if is_known and asked.list_hosts:
        return print(f"  hosts (1):\n    {name}")
    if is_known and asked.playbook.name in PLAYBOOKS:
        for given in asked.extra_vars:
            found = yaml.load(Path(given[1:]).read_bytes(), yaml.BaseLoader) if given[0] == "@" else json.loads(given)
            variables |= {key: plain(value) for key, value in found.items()}
        host = Host(name, variables, asked.check)
        sources = {engine["source"]["kind"] for engine in (host.plan or {}).get("engines", [])}
        if sources <= {"release", "installed"} and not (host.plan or {}).get("roles"):
            sys.path.insert(0, str(asked.playbook.parents[1]))
            try:
                return PLAYBOOKS[asked.playbook.name](host)
            except Failed:
                return 2
    return os.execv(sys.executable, [*json.loads(ansible), *words])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
