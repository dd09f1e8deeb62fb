"""A machine's configuration, as a document and in the forms of an export."""

import csv
import io
import json
from collections import Counter
from pathlib import Path
from typing import NotRequired, TypedDict, cast

from pgdyno.configuring import machine as machines
from pgdyno.configuring import proof
from pgdyno.configuring.evidence import KINDS
from pgdyno.configuring.machine import Basis, Description, Machine
from pgdyno.configuring.weighing import Weighing
from pgdyno.errors import BadInput, option
from pgdyno.execution.playbook import check_inventory, run_playbook
from pgdyno.inputs.validation import given
from pgdyno.model.factors import describe_factors
from pgdyno.model.hosts import Hardware
from pgdyno.model.records import Json
from pgdyno.model.words import plural, size
from pgdyno.production.export import format_named, rendered
from pgdyno.production.prescription import Prescription, Setting
from pgdyno.settings.catalogue import needs_restart
from pgdyno.settings.memory import MemoryUse
from pgdyno.settings.notes import PATCHED_DEFAULTS
from pgdyno.store.store import Store

MOST_UNUSED_NAMED = 5


class ConfiguredSetting(TypedDict):
    """`experiment` is the id of the experiment or observation that it rests on."""

    name: str
    value: str
    basis: Basis
    reason: str
    experiment: int | None


class ConfiguredMachine(Hardware):
    connections: int
    version: int
    workload: str
    patched: bool


class Configured(TypedDict):
    """`matrix` would test what is not measured. For an inventory, `hosts` are those that it is for."""

    machine: ConfiguredMachine
    summary: str
    settings: list[ConfiguredSetting]
    memory: MemoryUse | None
    notes: list[str]
    matrix: str | None
    hosts: NotRequired[list[str]]


def configure(store: Store, stated: Description) -> Configured:
    machine = machines.described(store, stated)
    weighed, total = Weighing(store, machine), machine.hardware.get("memory_bytes")
    chosen, unused = weighed.choices, list(dict.fromkeys(weighed.unused))
    use = machine.budget(chosen).use() if total else None
    notes = [f"Not used: {why}" for why in unused[:MOST_UNUSED_NAMED]]
    notes += [f"{plural(len(unused) - MOST_UNUSED_NAMED, 'more result')} did not fit either."] * (
        len(unused) > MOST_UNUSED_NAMED
    )
    if use and total:
        notes.insert(
            0, f"With two sorts or hashes in every connection, this takes {size(use['total'])} of {size(total)}."
        )
        if not machine.budget(chosen).adds_up:
            raise BadInput(
                f"no configuration fits in {size(total)} beside the server's own {describe_factors(machine.has)}; "
                "state fewer connections, or lower values under `has`"
            )
        if int(chosen["max_connections"].value) < machine.connections:
            notes.insert(0, f"max_connections is lower than was asked for. {chosen['max_connections'].reason}")
    else:
        notes.insert(
            0, "SQL does not tell a server's memory or cores. Give both to get the settings that depend on them."
        )
    workload = machine.runs.name if machine.runs else str(machine.kind)
    return {
        "machine": {
            **machine.hardware,
            "connections": machine.connections,
            "version": machine.version,
            "workload": workload,
            "patched": machine.patched,
        },
        "summary": _summary(machine, Counter(each.basis for each in chosen.values())),
        "settings": [
            {
                "name": name,
                "value": each.value,
                "basis": each.basis,
                "reason": each.reason,
                "experiment": each.experiment,
            }
            for name, each in sorted(
                chosen.items(), key=lambda pair: ("measured", "scaled", "rule").index(pair[1].basis)
            )
        ],
        "memory": use,
        "notes": notes,
        "matrix": proof.matrix_for(store, machine, chosen),
    }


def _summary(machine: Machine, counts: Counter[Basis]) -> str:
    hardware = machine.hardware
    facts = [
        plural(hardware["cpus"], "core") if "cpus" in hardware else "",
        size(hardware["memory_bytes"]) if "memory_bytes" in hardware else "",
        hardware.get("disk"),
        plural(machine.connections, "connection"),
    ]
    workload = f"the workload of {machine.runs.name}" if machine.runs else KINDS[str(machine.kind)]
    return (
        f"For PostgreSQL {machine.version} with {', '.join(filter(None, facts))}, and {workload}. The settings: "
        f"{counts['measured']} measured, {counts['scaled']} scaled and {counts['rule']} by rule of thumb."
    )


def as_text(document: Configured, form: str) -> str:
    if form != "json" and (others := cast(Json, document).get("others")):
        groups = "".join(f"\n  {option('limit', ','.join(each['hosts']))}" for each in [document, *others])
        raise BadInput(f"the hosts differ, and a file holds one configuration. Pick some, or take JSON:{groups}")
    if format_named(form).render:
        advised = [
            Setting(
                each["name"],
                each["value"],
                needs_restart(each["name"]),
                each["name"] in PATCHED_DEFAULTS,
                reason=f"{each['basis'].capitalize()}: {each['reason']}",
            )
            for each in document["settings"]
        ]
        offer = ["`pgdyno configure --matrix` writes the matrix that would measure the rest."] * bool(
            document["matrix"]
        )
        head = [f"From pgdyno configure. {document['summary']}", *document["notes"], *offer]
        return rendered(Prescription(head, advised, {}, {}), form)
    if form == "json":
        return json.dumps(document, indent=1) + "\n"
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns := ("name", "value", "basis", "reason"))
    writer.writerows([dict(each)[column] for column in columns] for each in document["settings"])
    return text.getvalue()


class ConfiguredHosts(Configured):
    """It is for the first host and those like it. `others` has one for each further kind of host."""

    others: NotRequired[list[Configured]]


def configure_any(
    store: Store, stated: Description, inventory: Path | None = None, limit: str | None = None
) -> ConfiguredHosts:
    """On an inventory's hosts, what is stated overrides what is found."""
    if not inventory:
        return cast(ConfiguredHosts, configure(store, stated))
    hosts, log = check_inventory(inventory, limit), store.home / "configure.log"
    outcome = run_playbook("describe", inventory, {}, log, limit)
    outcome.raise_for_failures(log)
    alike: dict[Description, list[str]] = {}
    for host in hosts:
        try:
            found = given(Description, outcome.reported(host, "machine")[0] | stated.model_dump(exclude_none=True))
        except BadInput as error:
            raise BadInput(f"{host}: {error}") from None
        alike.setdefault(found, []).append(host)
    first, *others = (configure(store, found) | {"hosts": names} for found, names in alike.items())
    return {**first, "others": others}
