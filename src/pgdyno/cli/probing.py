"""The command that examines storage."""

from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import AsJson, Inventory, catch_interrupts, complain, print_json, print_table, say
from pgdyno.errors import PgdynoError
from pgdyno.execution import experiments, probing
from pgdyno.execution.playbook import Event
from pgdyno.matrix.probes import make_probe_plan
from pgdyno.model.probes import Probe
from pgdyno.model.words import duration
from pgdyno.results.probes import stored_probes
from pgdyno.store.store import Store

app = typer.Typer()
METHODS = ("open_datasync", "fdatasync", "fsync", "open_sync")


@app.command()
def probe(
    inventory: Inventory = None,
    device: Annotated[
        str, typer.Option(help="directory, loop, emulated or scratch devices, with commas.")
    ] = "directory",
    filesystem: Annotated[str | None, typer.Option(help="Such as ext4,xfs. Default: ext4.")] = None,
    write_cache: Annotated[str | None, typer.Option(help="on, off or on,off. Default: unchanged.")] = None,
    mount_options: Annotated[list[str] | None, typer.Option(help="One set of options; repeat for more.")] = None,
    write_latency: Annotated[str | None, typer.Option(help="Of an emulated disk. Default: 1ms.")] = None,
    bandwidth: Annotated[str | None, typer.Option(help="Of an emulated disk. Default: 50MB.")] = None,
    engine: Annotated[str, typer.Option(help="Whose pg_test_fsync: patched, stock or system.")] = "patched",
    seconds: Annotated[int, typer.Option(min=1, max=600, help="For each of pg_test_fsync's tests.")] = 2,
    stored: Annotated[bool, typer.Option("--list", help="Show the stored probes, and run none.")] = False,
    plan_only: Annotated[bool, typer.Option("--plan", help="Write the plan for probe.yml, and run nothing.")] = False,
    as_json: AsJson = False,
    profile: Annotated[str | None, typer.Option(help="Of an emulated disk: hdd, cloud or ssd, with commas.")] = None,
) -> None:
    """Time flushes with pg_test_fsync, and judge whether they can be believed."""
    listed = {"device": device, "filesystem": filesystem, "write_cache": write_cache, "profile": profile}
    vary = {key: text.split(",") for key, text in listed.items() if text} | (
        {"mount_options": mount_options} if mount_options else {}
    )
    fixed = {key: text for key, text in (("write_latency", write_latency), ("bandwidth", bandwidth)) if text}
    plan = make_probe_plan(vary, fixed, engine, seconds)
    if plan_only:
        print_json(plan)
        return
    with Store(paths.home()) as store:
        if stored:
            probes = stored_probes(store)
        else:
            hosts = experiments.usable_inventory(inventory)
            complain(f"Probing takes about {duration(plan['expected_s'])}, once the engine is built.")
            probes = probing.run_probes(store, plan, hosts, _show_task, catch_interrupts())
    if as_json:
        print_json({"probes": probes})
    else:
        print_probes(probes)
    if not stored and any(each["state"] != "done" for each in probes):
        raise PgdynoError("some probes failed")


def _show_task(event: Event) -> None:
    if event["event"] == "task":
        complain(f"{event['host']}: {event['task']}")


def print_probes(probes: list[Probe]) -> None:
    if not probes:
        say("There are no probes yet. `pgdyno probe` runs one.")
        return
    say("Flushes a second, after one 8 kB write / after two:")
    print_table(["probe", "host", "device", "filesystem", "options", "cache", *METHODS, "verdict"], map(_row, probes))
    for each in probes:
        stand_in = f" ({each['stand_in']})" if each["stand_in"] else ""
        if each["state"] != "done":
            say(f"Probe {each['id']}{stand_in} failed: {each['error']}")
            continue
        method = each["wal_sync_method"]
        condition = "" if each["verdict"] == "honoured" else ", if flushes are honoured,"
        advice = (
            f"The fastest safe wal_sync_method{condition} is {method}" if method else "No wal_sync_method is safe here"
        )
        say(f"Probe {each['id']}{stand_in}, {each['verdict']}: {each['reason']}. {advice}.")


def _row(probe: Probe) -> list[object]:
    asked, found = probe["asked"], probe.get("storage")
    head = [probe["id"], probe["host"], " ".join(filter(None, [asked["device"], asked.get("profile")]))]
    options = ",".join(asked.get("mount_options", [])) or None
    if not found:
        return [*head, asked.get("filesystem"), options, None, *(None for _ in METHODS), "failed"]
    one, two = probe["one_write_ops_per_s"], probe["two_writes_ops_per_s"]
    rates = [" / ".join(f"{t[m]:,.0f}" if m in t else "-" for t in (one, two)) if m in one else None for m in METHODS]
    return [
        *head,
        found["filesystem"],
        options,
        found.get("write_cache", {}).get("device"),
        *rates,
        probe["verdict"],
    ]
