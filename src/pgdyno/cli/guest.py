"""Commands for the example lab."""

from pathlib import Path
from typing import Annotated

import typer

from pgdyno.cli.commands import command
from pgdyno.cli.output import complain, say
from pgdyno.guest import lifecycle

group = typer.Typer(help="An example lab: a QEMU guest with SATA, SCSI, NVMe and virtio disks.", no_args_is_help=True)
Folder = Annotated[Path | None, typer.Option("--dir", help="Where the guest's files are. Default: in the cache.")]


@command(has_json=False, group=group)
def start(
    folder: Folder = None,
    engine: Annotated[bool, typer.Option("--engine", help="Also put the patched engine in its /opt/pgdyno.")] = False,
) -> None:
    """Build the guest if need be, boot it, and print the path of its inventory."""
    complain("Starting the guest. The first time, building it takes a few minutes.")
    inventory = lifecycle.start(folder, engine)
    say(str(inventory))
    complain(f"Try: pgdyno run write-cache -i {inventory}\nEnd with: pgdyno guest stop")


@command(has_json=False, group=group)
def cut(folder: Folder = None) -> None:
    """Cut the guest's power, and boot it again."""
    lifecycle.cut_power(folder)


@command(has_json=False, group=group)
def stop(folder: Folder = None) -> None:
    """Switch the guest off."""
    lifecycle.stop(folder)
