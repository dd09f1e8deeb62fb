"""Writes the advised configuration as a file that postgresql.conf can include."""

import textwrap
from typing import TYPE_CHECKING

from pgdyno.analysis.durability import cache_state
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.model.records import Experiment, Json, describe_factors
from pgdyno.store.store import Store
from pgdyno.usecases.results import advice_for
from pgdyno_agent import conf

if TYPE_CHECKING:
    from pgdyno.analysis.advice import Advice

FORMATS = ("conf",)


def pick(advice: list["Advice"], where: list[str]) -> "Advice":
    """The one condition that matches every KEY=VALUE."""
    wanted = {key.strip().lower(): value.strip().lower() for key, _, value in (pair.partition("=") for pair in where)}

    def matches(candidate: "Advice") -> bool:
        given = {key: str(value).lower() for key, value in candidate.condition.given.items()}
        given |= {key.partition(".")[2]: value for key, value in given.items()}
        return wanted.items() <= given.items()

    matching = [candidate for candidate in advice if matches(candidate)]
    if len(matching) == 1:
        return matching[0]
    options = [
        " ".join(f"--where {key}={value}" for key, value in a.condition.given.items()) for a in matching or advice
    ]
    problem = "advice differs by condition" if matching else f"no condition has {' and '.join(where)}"
    raise BadInput("\n  ".join([f"{problem}; pick one:", *(option or "(leave --where out)" for option in options)]))


def export(
    store: Store, experiment: Experiment, where: list[str], objective: str | None = None
) -> tuple[str, "Advice"]:
    advice = pick(advice_for(store, experiment, objective), where)
    measured = advice.chosen.configuration.measured
    if not measured:
        raise PgdynoError("there is nothing to export: no trial of the baseline has been measured")
    setup = measured[0].setup
    evidence = [f"From pgdyno's experiment {experiment.name} (id {experiment.id}).", advice.summary]
    if advice.verdict != "change":
        evidence.append(f"The verdict is {advice.verdict}, so this is the baseline.")
    evidence += [*advice.notes, *_provenance(advice, setup, store.trials.spec(measured[0].id)["workload"])]
    comments = [
        f"# {line}" for text in evidence for line in textwrap.wrap(" ".join(text.split()), 100, subsequent_indent="  ")
    ]
    lines = [_setting(name, row) for name, row in setup["settings"].items()]
    return "\n".join([*comments, "", *(lines or ["# Every setting is at its default."]), ""]), advice


def _provenance(advice: "Advice", setup: Json, workload: Json) -> list[str]:
    engine = setup["engine"]
    patches = (
        f" with {len(engine['patches'])} patches; stock PostgreSQL refuses the settings that they add"
        if engine["patches"]
        else ""
    )
    sizes = {
        key: workload[key]
        for key in ("scale", "clients", "connections", "think_time", "rate", "duration_s", "transactions")
        if workload.get(key)
    }
    return [
        f"Host: {advice.condition.host_kind}.",
        f"Engine: {engine['name']}, PostgreSQL {engine['version']}{patches}.",
        *(f"Storage for {role}: {_volume(volume)}." for role, volume in setup["storage"].items()),
        *(f"Kernel: {name} = {value}" for name, value in setup["kernel"].items()),
        f"Workload: {workload['tool']}, {describe_factors(sizes)}; {len(advice.chosen.configuration.measured)} trials.",
    ]


def _volume(volume: Json) -> str:
    cache = f", write cache {cache_state(volume)}" if volume["kind"] == "scratch" else ""
    return f"{volume.get('name', volume['kind'])}, {volume['filesystem']} ({','.join(volume['mount_options'])}){cache}"


def _setting(name: str, row: Json) -> str:
    """The value is the one asked for, which read back as in effect: -1 must stay -1, not what it became."""
    return conf.line(name, row["asked"]) + ("  # needs a restart" if row["context"] == "postmaster" else "")
