"""The matrix that would turn a configuration's rules into measurements."""

from pgdyno.configuring.machine import Choices, Machine
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import lower_keys
from pgdyno.matrix import drafts
from pgdyno.matrix.surroundings import machine_like
from pgdyno.model.records import Json
from pgdyno.observing import stand_in
from pgdyno.store.store import Store
from pgdyno.workloads.pgbench import BYTES_PER_SCALE
from pgdyno_agent.formats import conf

SCRIPTS = {"oltp": "tpcb-like", "read": "select-only", None: "tpcb-like"}
OF_THE_WORKLOAD = ("workload", "database", "storage", "lab_settings", "objective", "limits")
UNTESTED = ("max_connections",)
TIMING = ("warmup", "duration", "transactions")


def matrix_for(store: Store, machine: Machine, chosen: Choices) -> str | None:
    """What is measured already is in both variants."""
    held = {name: each.value for name, each in chosen.items() if each.basis == "measured" or name in UNTESTED}
    if not (unproven := {name: each.value for name, each in chosen.items() if name not in held}):
        return None
    timeout = chosen["checkpoint_timeout"].value if "checkpoint_timeout" in chosen else "5min"
    keys = {"engine": "patched" if machine.patched else "stock", "objective": None, **_workload(store, machine)}
    keys["workload"] |= drafts.timing(unproven, conf.in_unit(timeout, "s") or 300)
    preface = [
        "Tests the settings that rest on a rule or on arithmetic. If its verdict is change, `pgdyno configure`",
        "gives them as measured from then on. Its trials are long so that they span checkpoints. For an answer in",
        "minutes, move the settings of WAL sizes and checkpoints up under settings, shorten it and add paired: true.",
        *drafts.other_version(machine.version),
    ]
    return drafts.testing(
        "configured",
        preface,
        keys | {"machine": machine_like(machine.hardware), "settings": held},
        {"defaults": {}, "configured": unproven},
    )


def _workload(store: Store, machine: Machine) -> Json:
    if machine.runs and (content := store.experiments.matrix(machine.runs.id)):
        keys = lower_keys(yaml_text.parse(content), "matrix")
        own = {key: value for key, value in keys.items() if key.partition(".")[0] in OF_THE_WORKLOAD}
        workload = lower_keys(own.pop("workload", None), "workload")
        workload |= {key.partition(".")[2]: own.pop(key) for key in list(own) if key.startswith("workload.")}
        return {**own, "workload": {key: value for key, value in workload.items() if key not in TIMING}}
    if machine.observed:
        return {"workload": stand_in.workload(machine.observed[1]), "objective": "p99_ms"}
    scale = min(1000, max(10, machine.hardware["memory_bytes"] // 8 // BYTES_PER_SCALE))
    clients = max(1, min(4 * machine.hardware["cpus"], machine.connections - stand_in.SPARE_CONNECTIONS, scale))
    return {"workload": {"script": SCRIPTS[machine.kind], "scale": scale, "clients": clients}}
