"""Writes the manual's reference from the code. A page's generated part is all that follows its mark."""

import inspect
import re
import textwrap
from collections import defaultdict
from pathlib import Path

import typer

from pgdyno.cli import app
from pgdyno.lab import Lab
from pgdyno.matrix import database, engines, goal, matrix, schema, storage, surroundings
from pgdyno.workloads.descriptor import Workload
from pgdyno.workloads.registry import TOOLS
from pgdyno_web.api.routes import PREFIX, openapi

DOCS = Path(__file__).parents[2] / "docs"
GOAL = "--objective --min-gain-pct --baseline --where --all --accept-risk --stock"
MARK = "<!-- `make docs` writes the rest of this page from the code. -->\n"


def item(text):
    return textwrap.fill(f"- {' '.join(text.split())}", 120, subsequent_indent="  ", break_on_hyphens=False)


def leaves(group, prefix="pgdyno"):
    for name, command in group.commands.items():
        words = f"{prefix} {name}"
        yield from leaves(command, words) if hasattr(command, "commands") else [(words, command)]


def spelt(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar or (parameter.name.upper() if parameter.required else f"[{parameter.name.upper()}]")
    return "/".join(parameter.opts + parameter.secondary_opts)


def commands():
    everything = list(leaves(typer.main.get_command(app)))
    users = defaultdict(list)
    for words, command in everything:
        for each in command.params:
            if each.opts[0][0] == "-" and each.help:
                users[spelt(each), each.help].append(f"`{words.removeprefix('pgdyno ')}`")
    shared = {each: own for each, own in users.items() if len(own) > 1}
    yield "\n## Shared options\n"
    for (flag, help), own in shared.items():
        is_ambiguous = sum(flag == other for other, _ in shared) > 1
        yield item(f"`{flag}`{' of ' + ', '.join(own) if is_ambiguous else ''}: {help}")
    yield item(f"GOAL stands for `{GOAL}`.")
    for words, command in everything:
        own = [each for each in command.params if each.name not in ("as_json", "verbose")]
        takes = [spelt(each) for each in own if (spelt(each), each.help) in shared]
        arguments = [spelt(each) for each in own if each.param_type_name == "argument"]
        flags = " ".join(flag.partition("/")[0] for flag in takes).replace(GOAL, "GOAL")
        flags = flags and f" Options: `{flags}`."
        yield f"\n## {' '.join([words, *arguments])}\n"
        yield textwrap.fill(command.help + flags, 120, break_on_hyphens=False)
        told = [each for each in own if each.help and spelt(each) not in takes and each.opts[0][0] == "-"]
        yield from [""] * bool(told) + [item(f"`{spelt(each)}`: {each.help}") for each in told]


def meanings(section):
    """A key's meaning is the `#:` comment after or above its field."""
    above = ""
    for line in inspect.getsource(section).splitlines():
        code, _, comment = line.partition("#: ")
        if (field := re.match(r"    (\w+): ", code)) and field[1] in section.model_fields:
            assert comment or above, f"{section.__name__}.{field[1]} lacks its `#:` comment"
            yield field[1], comment or above
        above = "" if code.strip() else f"{above} {comment}"


def keys():
    sections = {
        "At the top": matrix.Header,
        "The goal": goal.GoalKeys,
        "workload": Workload,
        **{f"workload, for {name}": tool for name, tool in TOOLS.items()},
        "database": database.Database,
        "storage": storage.Storage,
        "schema": schema.Change,
        **surroundings.SCHEMAS,
        "engines.NAME": engines.Definition,
        "tune": matrix.Tune,
        "bisect": matrix.Bisect,
    }
    for title, section in sections.items():
        yield f"\n## {title}\n"
        for name, meaning in meanings(section):
            default = section.model_fields[name].default
            is_told = isinstance(default, str | int | float) and default and "efault" not in meaning
            yield item(f"`{'from' if name == 'dsn' else name}`{f' ({default})' if is_told else ''}: {meaning}")


def methods():
    named = {words.split()[-1] for words, _ in leaves(typer.main.get_command(app))}
    public = {name: each for part in Lab.__bases__ for name, each in vars(part).items() if name[0] != "_"}
    calls = {name: f"`{name}({', '.join(plain_parameters(work))})`" for name, work in public.items()}
    yield "\nThese do what the [commands](commands.md) of their names do:\n"
    yield from (item(call) for name, call in calls.items() if name in named)
    yield "\nThese are the others:\n"
    for name in (name for name in public if name not in named):
        yield item(f"{calls[name]}: {inspect.getdoc(public[name]).splitlines()[0]}")


def plain_parameters(work):
    return [str(each.replace(annotation=each.empty)) for each in inspect.signature(work).parameters.values()][1:]


def routes():
    yield ""
    for path, operations in openapi()["paths"].items():
        for verb, each in operations.items():
            name = each["operationId"]
            is_the_labs = inspect.getdoc(getattr(Lab, name, None) or "").startswith(each["summary"])
            meaning = f"`Lab.{name}`" if is_the_labs else each["summary"]
            yield item(f"`{verb.upper()} {path.removeprefix(PREFIX)}`: {meaning}")


PARTS = {"commands.md": commands, "keys.md": keys, "python.md": methods, "api.md": routes}


def written(page):
    return (DOCS / page).read_text().partition(MARK)[0] + MARK + "\n".join(PARTS[page]()) + "\n"


if __name__ == "__main__":
    for page in PARTS:
        (DOCS / page).write_text(written(page))
