"""What can be wrong with a bundle whose every file has the right shape. Whatever passes can be worked with."""

import re
from collections.abc import Iterator

from pgdyno.model.metrics import SCRIPT_NAME
from pgdyno.model.records import Bundle
from pgdyno.workloads.registry import METRICS, TOOLS
from pgdyno_agent.formats.bundle import Sample, Transactions, Window

TOKEN = re.compile(r"\w{1,64}")
LONGEST_LOAD_S = 100 * 86400
LARGEST = 10**30
CPU_STATES = {"iowait", "steal"}
OF_A_TRIAL = ("host", "engine", "storage", "settings", "samples", "window", "transactions")
OF_A_PROBE = ("host", "engine", "storage", "probe", "pg_test_fsync")


def contradictions(bundle: Bundle) -> Iterator[str]:
    """Each check relies on those before it, so take only the first."""
    spec, parts, is_done = bundle.spec, bundle.parts, bundle.manifest["state"] == "done"
    if not all(map(TOKEN.fullmatch, (bundle.manifest["id"], spec["experiment"]["uid"], spec["key"]))):
        yield "an id is not a plain word"
    if not all(0 <= spec[key] < 2**31 for key in ("repeat", "block", "combination")):
        yield "its repeat, block or combination is out of range"
    if "data" not in spec["storage"]["volumes"] or "data" not in parts.get("storage", {"data": None}):
        yield "it has no volume for the data"
    if "probe" not in spec and not ("workload" in spec and "settings" in spec):
        yield "its spec has no workload or no settings"
    scripts = spec["workload"].get("scripts", []) if "workload" in spec else []
    if not all("weight" in script and (script.get("builtin") or "sql" in script) for script in scripts):
        yield "a script needs a weight, and a name or SQL"
    if not all(abs(number) < LARGEST for number in _numbers([bundle.manifest, spec, parts])):
        yield "a number is too large"
    for name in (OF_A_PROBE if "probe" in spec else OF_A_TRIAL) if is_done else ():
        if name not in parts:
            yield f"its part {name} is missing"
    if not all("kind" in volume for volume in parts.get("storage", {}).values()):
        yield "a volume is of no kind"
    moments = [moment for span in parts["turns"]["spans"] for moment in span] if "turns" in parts else [0]
    if not moments or moments != sorted(moments):
        yield "its turns are missing, or out of order"
    if is_done and "probe" not in spec:
        yield from _in_the_measurement(parts["window"], parts["samples"], parts["transactions"])
        tool = TOOLS.get(spec["workload"]["tool"])
        if not tool or not tool.read_own_metrics(parts["transactions"]).keys() <= METRICS.keys():
            yield "its tool or its metrics are unknown; a newer pgdyno may have written it"


def _in_the_measurement(window: Window, samples: list[Sample], log: Transactions) -> Iterator[str]:
    moments = [window[key] for key in ("launched", "count_from", "start", "end")]
    if not (window["start"] < window["end"] >= window["count_from"] and max(moments) - min(moments) < LONGEST_LOAD_S):
        yield "its window has no length, or no end"
    client = window["client"]
    if client["cpus"] < 1 or not CPU_STATES <= client["before"].keys() == client["after"].keys():
        yield "its window lacks the use of the CPUs"
    counters = {
        (
            tuple(each["cpu_ticks"]),
            *((role, *own) for role, own in each["devices"].items()),
            each["reported_write_bytes"] is None,
        )
        for each in samples
    }
    if len(counters) != 1 or not samples[0]["cpu_ticks"].keys() >= CPU_STATES:
        yield "it has no samples, or they do not all have the same counters"
    if not all({"read_bytes", "write_bytes"} <= own.keys() for own in samples[0]["devices"].values()):
        yield "a device's counters are missing"
    histogram = log["histogram"]
    if min(histogram["count"], log["failed"], log["skipped"]) < 0 or bool(histogram["count"]) != bool(
        histogram["worst"]
    ):
        yield "its transactions do not add up"
    for name, script in log.get("scripts", {}).items():
        if (
            not SCRIPT_NAME.fullmatch(name)
            or (script["histogram"]["count"] > 0) != bool(script["histogram"]["worst"])
            or script["histogram"]["count"] < 0
        ):
            yield "a script's name or figures cannot be"
    if any(count < 0 for own in log.get("types", {}).values() for count in own.values()):
        yield "a type of transaction has a negative figure"


def _numbers(content: object) -> Iterator[float]:
    if isinstance(content, int | float):
        yield content
    elif isinstance(content, dict | list):
        for each in content.values() if isinstance(content, dict) else content:
            yield from _numbers(each)
