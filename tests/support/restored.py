"""Has the agent restore a dump or a backup as provisioning does, without Ansible."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import yaml

from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno_agent.engines import engine
from pgdyno_agent.host import inputs
from pgdyno_agent.host.lab import Lab as HostLab
from pgdyno_agent.trial import dataset, loading


def restorer(lab, system_engine):
    host = HostLab.from_options({"state_dir": lab.state})
    host.create()

    def run(workload=None, settings=None, **database):
        keys = {"name": "m", "engine": "system", "database": {key: str(value) for key, value in database.items()}}
        keys |= {"workload": {"script": {"sql": "SELECT 1"}, "duration": 1, **(workload or {})}, "settings": settings}
        plan = make_plan(parse(yaml.safe_dump(keys).encode(), Scope(lab.folder)))
        uid, (spec,) = plan["experiment"]["uid"], plan["datasets"]
        engine.register(host, uid, plan["engines"][0], system_engine)
        for each in plan["inputs"]:
            inputs.register(host, uid, each["key"], inputs.survey(Path(each["path"]), lab.folder))
        # A job takes over its process's signals.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            pool.submit(loading.ensure_loaded, host, uid, spec).result()
        return dataset.load(host, uid, spec["key"])

    return run


def ask(shop, loaded, query):
    """As the superuser, in single-user mode."""
    environment = {"LOCPATH": str(loaded.data / "pgdyno_locales")}
    output = shop.run("postgres", "--single", "-D", loaded.data, loaded.login.database, input=query, env=environment)
    return output.partition(' = "')[2].partition('"\t')[0]
