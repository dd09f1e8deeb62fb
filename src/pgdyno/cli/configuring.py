"""The command that configures a server that was never benchmarked."""

from pathlib import Path
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.hardware_options import Cpus, Disk, DiskSize, Memory, in_flags
from pgdyno.cli.output import AsJson, print_json
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import given
from pgdyno.production.export import FORMATS, format_named
from pgdyno.store.store import Store

app = typer.Typer()


@app.command()
def configure(
    like: Annotated[
        str | None, typer.Option(metavar="NAME", help="An observation or an experiment to be like.")
    ] = None,
    inventory: Annotated[Path | None, typer.Option("--inventory", "-i", help="Look at these hosts.")] = None,
    limit: Annotated[str | None, typer.Option(metavar="HOSTS", help="Only these of the inventory's hosts.")] = None,
    cpus: Cpus = None,
    memory: Memory = None,
    disk: Disk = None,
    disk_size: DiskSize = None,
    connections: Annotated[str | None, typer.Option(metavar="N", help="The most at once. Default: 100.")] = None,
    version: Annotated[str | None, typer.Option(metavar="N", help="PostgreSQL's, from 13. Default: 18.")] = None,
    workload: Annotated[str | None, typer.Option(help="oltp (the default), read, or an experiment's name.")] = None,
    patched: Annotated[bool, typer.Option("--patched", help="The server runs the patched engine.")] = False,
    has: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="The server's own, such as autovacuum_max_workers=8.")
    ] = None,
    form: Annotated[str, typer.Option("--format", help=" | ".join(FORMATS))] = "conf",
    matrix: Annotated[bool, typer.Option("--matrix", help="Write the matrix that would measure the rules.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write settings for a server, each marked as measured, scaled or a rule of thumb."""
    from pgdyno.configuring import configuration, inventories  # SciPy is slow to import.
    from pgdyno.configuring.machine import Description

    format_named(form := form.lower())
    if limit and not inventory:
        raise BadInput("--limit picks among the hosts of an --inventory")
    hardware = {"cpus": cpus, "memory": memory, "disk": disk, "disk_size": disk_size}
    use = {
        "like": like,
        "connections": connections,
        "version": version,
        "workload": workload,
        "patched": patched or None,
        "has": ",".join(has or []),
    }
    with Store(paths.home()) as store, in_flags():
        stated = given(Description, hardware | use)
        document = inventories.configure_any(store, stated, inventory, limit)
    if as_json:
        print_json(document)
        return
    if form != "json" and (others := document.get("others")):
        groups = "".join(f"\n  --limit {','.join(each['hosts'])}" for each in [document, *others])
        raise BadInput(f"the hosts differ, and a file holds one configuration. Pick some, or use --json:{groups}")
    if matrix and not document["matrix"]:
        raise BadInput("every setting is measured already, so there is nothing to test")
    typer.echo((document["matrix"] or "" if matrix else configuration.as_text(document, form)).encode(), nl=False)
