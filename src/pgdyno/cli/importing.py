"""The command that takes in results."""

from pathlib import Path
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import AsJson, print_json, say
from pgdyno.store.store import Store
from pgdyno.usecases import importing

app = typer.Typer()


@app.command("import")
def import_results(
    sources: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Bundles, or folders that hold them.")],
    name: Annotated[str | None, typer.Option(help="A name for the experiment. Default: the matrix's.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read the files, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take in bundles. Importing one twice stores it once."""
    if dry_run:
        outcome = importing.inspect(sources)
        lines = [
            f"{outcome['trials']} trials and {outcome['probes']} probes can be imported.",
            *outcome["warnings"],
        ]
    else:
        with Store(paths.home()) as store:
            outcome = importing.import_bundles(store, sources, name)
        lines = [f"Imported {outcome['imported']} bundles; {outcome['already_stored']} were stored already."]
        lines += [f"Experiment {each['id']}, {each['name']}" for each in outcome["experiments"]]
    if as_json:
        print_json(outcome)
    else:
        say("\n".join(lines))
