"""What the lab's experiments have confirmed, and when that holds for another server."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pgdyno.advice import advising, remarks
from pgdyno.advice.rows import Row
from pgdyno.advice.verdicts import Advice
from pgdyno.model.factors import DEFAULT, Factors, describe_factors, name_of, section_of, within
from pgdyno.model.hosts import DISKS, MEMORY_TOLERANCE, Disk, Hardware
from pgdyno.model.records import Experiment
from pgdyno.model.risks import risk_of_setting
from pgdyno.model.setups import Details
from pgdyno.production.prescribing import LABS_OWN
from pgdyno.settings.notes import OF_ONE_MACHINE
from pgdyno.settings.spellings import as_the_server_takes, meaning
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno_agent.formats.bundle import disk_of

# A result about bytes or recovery may have cost speed, which is what a server is configured for.
SPEEDS = ("tps", "notpm", "max_rate", "elapsed_s", "statements_per_s")
KINDS = {"oltp": "short transactions that write", "read": "short reads"}
READS = re.compile(r"select-only|oltp_(read_only|point_select)")
WRITES = re.compile(r"tpcb-like|simple-update|oltp_\w+")
# These say how hard or how long a workload was run, and not what it is.
OF_THE_RUN = re.compile(r"clients|threads|connections|rate|speed|warmup_s|duration_s|transactions|cache|held_to")
# Past this, a machine is too different to scale a result to.
MOST_TIMES = 8


@dataclass(frozen=True)
class Evidence:
    """The settings `better` were confirmed to beat `worse`, together. `tried` has every value that each was run with.

    If the better ones were the baseline's, it only `refutes` the worse, and says nothing of any other value.
    """

    experiment: Experiment
    hardware: Hardware
    stand_in: str | None
    imitates: Disk | None
    version: int | None
    workload: Factors
    better: dict[str, str]
    worse: dict[str, str]
    tried: dict[str, list[str]]
    refutes: bool
    in_words: str

    @property
    def title(self) -> str:
        return f"Experiment {self.experiment.id} ({self.experiment.name})"

    def speaks_against(self, name: str, value: str) -> bool:
        return meaning(f"settings.{name}", value) == meaning(f"settings.{name}", self.worse[name])


@remembered
def evidence_in(store: Store, experiment: Experiment, patched: bool) -> list[Evidence]:
    """No risk is accepted here, whatever the experiment's own matrix did."""
    advised = advising.advice_for(store, experiment, {"accept_risks": [], "stock_only": not patched})
    about_speed = [each for each in advised if each.metric.is_latency or each.metric.name in SPEEDS]
    return [found for advice in about_speed for found in _in_condition(store, experiment, advice)]


def _in_condition(store: Store, experiment: Experiment, advice: Advice) -> Iterator[Evidence]:
    baseline, least = advice.rows[0], advice.goal.min_gain_pct
    if baseline.objections or not baseline.configuration.measured:
        return
    winners = [advice.chosen] if advice.verdict == "change" and advice.chosen.verdict(least) == "improvement" else []
    losers = [row for row in advice.rows[1:] if row.verdict(least) == "regression" and not row.objections]
    details = store.trials.details(baseline.configuration.measured[0].id) if winners or losers else Details()
    for row in [*winners, *losers]:
        names = list(within("settings", row.changes))
        is_loser = row is not advice.chosen
        if not (row.effect and _is_portable(row, names)) or (is_loser and len(names) > 1):
            continue
        own = _values(row, names, store.trials.details(row.configuration.measured[0].id))
        usual = _values(baseline, names, details)
        better, worse = (usual, own) if is_loser else (own, usual)
        if DEFAULT in better.values() or any(risk_of_setting(name, value) for name, value in better.items()):
            continue
        yield Evidence(
            experiment,
            hardware_of(details),
            advice.condition.stand_in,
            _imitated(details),
            baseline.configuration.major_version,
            advice.condition.workload,
            better,
            worse,
            {name: [each.configuration.settings.get(name, usual[name]) for each in advice.rows] for name in names},
            is_loser,
            f"with {describe_factors(own)} in place of {', '.join(usual.values())}, "
            f"{remarks.gain(row.effect, advice.metric)}",
        )


def _is_portable(row: Row, names: list[str]) -> bool:
    """A gain that also took another filesystem, sysctl or engine cannot be had from the settings."""
    only_settings = all(section_of(key) == "settings" or key == "variant" for key in row.changes)
    is_local = any(
        name in LABS_OWN or OF_ONE_MACHINE.fullmatch(name) or name.endswith("_libraries") or "." in name
        for name in names
    )
    return bool(names) and only_settings and not is_local


def _values(row: Row, names: list[str], details: Details) -> dict[str, str]:
    read_back = {name: each["value"] for name, each in details.get("settings", {}).items()}
    asked = {name: value for name, value in row.configuration.settings.items() if value != DEFAULT}
    return {name: as_the_server_takes(name, asked.get(name, read_back.get(name, DEFAULT))) for name in names}


def kind_of(workload: Factors) -> str | None:
    """Only the tools' own workloads have one. A user's scripts or data are like nothing else."""
    scripts = [each.partition("@")[0] for each in str(workload.get("workload.script", "")).split(",")]
    if "workload.database" in workload:
        return None
    if all(map(READS.fullmatch, scripts)):
        return "read"
    return "oltp" if workload.get("workload.tool") == "dbt2" or any(map(WRITES.fullmatch, scripts)) else None


def essence(workload: Factors) -> frozenset[object]:
    return frozenset((key, value) for key, value in workload.items() if not OF_THE_RUN.fullmatch(name_of(key)))


def _imitated(details: Details) -> Disk | None:
    """The kind of disk whose profile every volume had, with nothing slowed further."""
    kinds = {
        None if each.get("write_latency_ms") or each.get("bandwidth") else each.get("profile")
        for each in details.get("storage", {}).values()
    }
    return next((disk for disk in DISKS if kinds == {disk}), None)


def hardware_of(details: Details) -> Hardware:
    if not (host := details.get("host")):
        return {}
    found = Hardware(cpus=host["cpus"], memory_bytes=host["memory_bytes"])
    volume = details.get("storage", {}).get("data", host["disk"])
    disk = _imitated(details) or disk_of(volume if volume.get("kind") != "loop" else host["disk"])
    return found | {"disk": disk} if disk else found


def _times(one: int, other: int) -> float:
    return max(one, other) / min(one, other)


def is_same_disk(measured: Hardware, wanted: Hardware) -> bool:
    """One of no stated kind is taken not to turn."""
    kinds = {measured.get("disk"), wanted.get("disk")}
    return len(kinds) == 1 or (None in kinds and "hdd" not in kinds)


def is_alike(measured: Hardware, wanted: Hardware) -> bool:
    memory_is_near = 1 / _times(measured["memory_bytes"], wanted["memory_bytes"]) >= 1 - MEMORY_TOLERANCE
    return measured["cpus"] == wanted["cpus"] and memory_is_near and is_same_disk(measured, wanted)


def can_scale(measured: Hardware, wanted: Hardware) -> bool:
    times = max(_times(measured["cpus"], wanted["cpus"]), _times(measured["memory_bytes"], wanted["memory_bytes"]))
    return times <= MOST_TIMES and is_same_disk(measured, wanted)
