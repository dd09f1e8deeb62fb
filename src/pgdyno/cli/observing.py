"""The command that observes a live server."""

from typing import Annotated

import typer
from rich.progress import Progress

from pgdyno import paths
from pgdyno.cli.hardware_options import Cpus, Disk, DiskSize, Memory, in_flags
from pgdyno.cli.history import print_history
from pgdyno.cli.output import AsJson, catch_interrupts, complain, console, print_json
from pgdyno.inputs.validation import given
from pgdyno.model.words import duration
from pgdyno.observing import observations
from pgdyno.store.store import Store
from pgdyno.views.history import history_of

app = typer.Typer()


@app.command()
def observe(
    dsn: Annotated[str, typer.Argument(metavar="DSN", help="Such as postgresql://monitor@db1/shop.")],
    period: Annotated[str, typer.Option("--for", metavar="TIME", help="From 1s to 7d. Ctrl-C ends it early.")] = "10m",
    name: Annotated[str | None, typer.Option(help="What to store it as. Default: after the database.")] = None,
    cpus: Cpus = None,
    memory: Memory = None,
    disk: Disk = None,
    disk_size: DiskSize = None,
    as_json: AsJson = False,
) -> None:
    """Read a live server for a while, as a member of pg_monitor, and say what stands out. Nothing on it is changed."""
    fields = {
        "dsn": dsn,
        "period": period,
        "name": name,
        "cpus": cpus,
        "memory": memory,
        "disk": disk,
        "disk_size": disk_size,
    }
    with in_flags():
        request = given(observations.Request, fields)
    with Store(paths.home()) as store:
        watch = observations.begin(store, request)
        should_stop, server = catch_interrupts(), watch.observer.observation["server"]
        complain(
            f"Observing {server['address']} for {duration(request.period)}. "
            "Ctrl-C ends it early, and keeps what it has."
        )
        with Progress(
            console=console(stderr=True), transient=True, disable=not console(stderr=True).is_terminal
        ) as bar:
            task = bar.add_task("Observing", total=1)
            watch.see_through(should_stop, lambda share: bar.update(task, completed=share))
        document = history_of(store, watch.experiment)
    assert document
    (print_json if as_json else print_history)(document)
