"""What all commands share: their options, the lab that they ask, and how an error ends them."""

import functools
import inspect
import logging
import platform
import signal
import sqlite3
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import typer

from pgdyno import paths
from pgdyno.cli.output import complain, wants_json
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution.background import LOG_FORMAT
from pgdyno.execution.callers import Caller
from pgdyno.lab import Lab
from pgdyno.model.records import Json
from pgdyno.store.home import DATABASE, obstacle
from pgdyno_agent.formats.errors import LabError

app = typer.Typer(
    help="A PostgreSQL benchmark lab that recommends settings from what it measured.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
log = logging.getLogger("pgdyno")
interrupts: list[int] = []


def lab(catching_interrupts: bool = False) -> Lab:
    """Ctrl-C then only sets a flag, so that it cannot land between starting some work and watching it."""
    interrupts.clear()
    for number in (signal.SIGINT, signal.SIGTERM) if catching_interrupts else ():
        signal.signal(number, lambda received, _: interrupts.append(received))
    return Lab(_caller=Caller(tell=complain, should_stop=lambda: bool(interrupts)))


def experiment_names(incomplete: str) -> list[str]:
    """For the shell to complete."""
    names = [each["name"] for each in Lab().experiments()] if (paths.home() / DATABASE).exists() else []
    return [name for name in dict.fromkeys(names) if name.startswith(incomplete)]


def flag(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


Name = Annotated[
    str, typer.Argument(metavar="NAME", help="An experiment's id, or a name's newest.", autocompletion=experiment_names)
]
Inventory = Annotated[Path | None, flag("An Ansible inventory. Default: this machine.", "--inventory", "-i")]
Hosts = Annotated[str | None, flag("Only these of the inventory's hosts.", "--limit", metavar="HOSTS")]
Verbose = Annotated[bool, flag("Log what pgdyno does, and where it fails.", "--verbose", "-v")]
Text = str | None
Texts = list[str] | None
# A command that names a group gets its options together, as its argument `keys`.
OPTIONS: Json = {
    "as_json": Annotated[bool, flag("Print one JSON document.", "--json")],
    "verbose": Verbose,
    "objective": Annotated[Text, flag("Default: the matrix's objective.", metavar="METRIC")],
    "min_gain_pct": Annotated[float | None, flag("The smallest difference that matters. Default: the matrix's.")],
    "baseline": Annotated[Texts, flag("Judges against that configuration, and not the first.", metavar="KEY=VALUE")],
    "where": Annotated[Texts, flag("Picks among conditions.", metavar="KEY=VALUE")],
    "pooled": Annotated[bool, flag("Also draws on other experiments of that workload and kind of host.", "--all")],
    "more_risks": Annotated[Texts, flag("Lets a configuration with it win.", "--accept-risk", metavar="RISK")],
    "stock_only": Annotated[bool, flag("Only what needs no patch.", "--stock")],
    "more_limits": Annotated[Texts, flag("Adds a limit, such as p99_ms=50.", "--limit", metavar="METRIC=VALUE")],
    "goal_limit": Annotated[Texts, flag("As `recommend --limit`.", metavar="METRIC=VALUE")],
    "cpus": Annotated[Text, flag("The machine's CPU cores.", metavar="N")],
    "memory": Annotated[Text, flag("The memory that the server may use, such as 16GB.", metavar="SIZE")],
    "disk": Annotated[Text, flag("ssd, cloud or hdd.", metavar="KIND")],
    "disk_size": Annotated[Text, flag("The size of the WAL's disk, such as 500GB.", metavar="SIZE")],
}
QUESTION = ("objective", "min_gain_pct", "baseline", "where", "pooled", "more_risks", "stock_only")
GOAL, HARDWARE = (*QUESTION, "more_limits"), ("cpus", "memory", "disk", "disk_size")


def command(
    *shared: str, name: str | None = None, has_json: bool = True, group: typer.Typer = app
) -> Callable[[Callable[..., None]], None]:
    def register(work: Callable[..., None]) -> None:
        def run(context: typer.Context, verbose: bool, as_json: bool = False, **given: Any) -> None:
            wants_json.set(as_json)
            if verbose:
                be_verbose()
            try:
                keys = {key: value for key in shared if (value := given.pop(key)) is not None and value is not False}
                work(**given, **({"keys": _with_limits(keys)} if shared else {}))
            except BrokenPipeError:
                raise  # A reader such as `head` has seen enough, and Typer ends quietly.
            except (PgdynoError, LabError, OSError, sqlite3.Error) as error:
                log.debug("the command failed", exc_info=True)
                known = error if isinstance(error, PgdynoError) else obstacle(paths.home()) or PgdynoError(str(error))
                flags = {each.name: each.opts[0] for each in context.command.params if each.opts[0][0] == "-"}
                complain(f"pgdyno: {known.in_words({} if known.file else flags)}")
                raise typer.Exit(known.exit_status) from None

        parameter = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        own = [each for each in inspect.signature(work).parameters.values() if each.name != "keys"]
        added = [*shared, *(["as_json"] if has_json else []), "verbose"]
        own += [
            parameter(k, annotation=OPTIONS[k], default=False if OPTIONS[k].__origin__ is bool else None) for k in added
        ]
        own.append(parameter("context", annotation=typer.Context))
        vars(run)["__signature__"], run.__annotations__ = inspect.Signature(own), {p.name: p.annotation for p in own}
        group.command(name or work.__name__, help=work.__doc__)(run)

    return register


def be_verbose() -> None:
    logging.basicConfig(format=LOG_FORMAT, force=True)
    log.setLevel(logging.DEBUG)
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("pgdyno", "ansible-core"))
    log.info("%s, Python %s on %s, home %s", versions, platform.python_version(), platform.platform(), paths.home())


def _with_limits(keys: Json) -> Json:
    for text in [*keys.pop("more_limits", []), *keys.pop("goal_limit", [])]:
        metric, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise BadInput(f"expected METRIC=VALUE, such as p99_ms=50, not {text!r}", "more_limits")
        side = {"<": "max", ">": "min"}.get(metric[-1:])
        keys.setdefault("more_limits", {})[metric.rstrip("<> ").lower()] = {side: value} if side else value
    return keys
