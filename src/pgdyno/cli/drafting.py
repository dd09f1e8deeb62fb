"""Commands that help to write a matrix."""

from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import AsJson, Inventory, print_json, print_table, say
from pgdyno.execution.experiments import usable_inventory
from pgdyno.inputs.validation import given
from pgdyno.matrix.questions import QUESTIONS, Question
from pgdyno.model.settings import KNOWN_NAMES
from pgdyno.views import drafts

app = typer.Typer()
Engine = Annotated[str, typer.Option(help="patched, stock or system.")]


def _setting_names(incomplete: str) -> list[str]:
    return sorted(name for name in KNOWN_NAMES if name.startswith(incomplete))


@app.command()
def draft(
    question: Annotated[
        str, typer.Argument(help="compare, patch, capacity or tune.", autocompletion=lambda: list(QUESTIONS))
    ],
    setting: Annotated[str | None, typer.Option(help="The one to compare.", autocompletion=_setting_names)] = None,
    values: Annotated[str | None, typer.Option(help="Its values, with commas. The first is the baseline.")] = None,
    patch: Annotated[str | None, typer.Option(metavar="FILE", help="The patch to test against stock.")] = None,
    limit: Annotated[str | None, typer.Option(help="The p99 that capacity must keep. Default: 50ms.")] = None,
    space: Annotated[str | None, typer.Option(help="What to tune: write, memory or planner, with commas.")] = None,
    dump: Annotated[str | None, typer.Option(metavar="FILE", help="Your own database.")] = None,
    script: Annotated[str | None, typer.Option(help="A built-in script or a file. Default: tpcb-like.")] = None,
    log: Annotated[str | None, typer.Option(metavar="FILE", help="A statement log, in place of a script.")] = None,
    scale: Annotated[int | None, typer.Option(help="Default: 10.")] = None,
    clients: Annotated[int | None, typer.Option(help="Default: 8.")] = None,
    duration: Annotated[str | None, typer.Option(help="Of each trial. Default: 20s.")] = None,
    objective: Annotated[str | None, typer.Option(metavar="METRIC", help="Default: tps.")] = None,
    name: Annotated[str | None, typer.Option(help="The experiment's.")] = None,
    engine: Engine = "patched",
    inventory: Inventory = None,
    as_json: AsJson = False,
) -> None:
    """Write a matrix from a question."""
    fields = {key: value for key, value in locals().items() if key in Question.model_fields}
    text = drafts.draft(paths.home(), usable_inventory(inventory), given(Question, fields))
    if as_json:
        print_json({"matrix": text})
    else:
        typer.echo(text.encode(), nl=False)


@app.command()
def settings(
    containing: Annotated[str, typer.Argument(metavar="[TEXT]", help="A part of the name.")] = "",
    engine: Engine = "patched",
    inventory: Inventory = None,
    as_json: AsJson = False,
) -> None:
    """List an engine's settings, with their units, ranges and defaults."""
    found = drafts.settings_of(paths.home(), usable_inventory(inventory), engine, containing)
    if as_json:
        print_json(found)
    elif found["settings"]:
        print_table(["setting", "takes", "default"], ([e["name"], e["takes"], e["usually"]] for e in found["settings"]))
    else:
        say(f"No setting has {containing!r} in its name.")
