"""The command that examines storage."""

from typing import Annotated

from pgdyno.cli.commands import Inventory, Text, Texts, command, flag, lab
from pgdyno.cli.output import print_json, print_table, say, show
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution.probing import Request
from pgdyno.inputs.validation import given
from pgdyno.model.volumes import Probe

METHODS = ("open_datasync", "fdatasync", "fsync", "open_sync")


@command()
def probe(
    inventory: Inventory = None,
    device: Annotated[str, flag("directory, loop, emulated or scratch devices, with commas.")] = "directory",
    filesystem: Annotated[Text, flag("Such as ext4,xfs. Default: ext4.")] = None,
    write_cache: Annotated[Text, flag("on, off or on,off. Default: unchanged.")] = None,
    mount_options: Annotated[Texts, flag("One set of options; repeat for more.")] = None,
    profile: Annotated[Text, flag("Of an emulated disk: hdd, cloud or ssd, with commas.")] = None,
    write_latency: Annotated[Text, flag("Of an emulated disk. Default: 1ms.")] = None,
    bandwidth: Annotated[Text, flag("Of an emulated disk. Default: 50MB.")] = None,
    engine: Annotated[str, flag("Whose pg_test_fsync: patched, stock or system.")] = "patched",
    seconds: Annotated[int, flag("For each of pg_test_fsync's tests.")] = 2,
    stored: Annotated[bool, flag("Show the stored probes, and run none.", "--list")] = False,
    plan_only: Annotated[bool, flag("Write the plan for probe.yml, and run nothing.", "--plan")] = False,
) -> None:
    """Time flushes with pg_test_fsync, and judge whether they can be believed."""
    storage = {key: value for key, value in locals().items() if key in Request.model_fields}
    if plan_only:
        return print_json(given(Request, storage).plan())
    ended = None if stored else lab(True).probe(inventory, **storage)
    if ended and ended["error"]:
        raise (BadInput if ended.get("error_code") == BadInput.code else PgdynoError)(ended["error"])
    probes = [each for each in lab().probes() if not ended or each["id"] in ended["probes"]]
    show({"probes": probes}, lambda _: print_probes(probes))
    if ended and any(each["state"] != "done" for each in probes):
        raise PgdynoError("some probes failed")
    return None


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
    return [*head, found["filesystem"], options, found.get("write_cache", {}).get("device"), *rates, probe["verdict"]]
