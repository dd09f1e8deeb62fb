"""Composes a report: the question, the answer, the evidence, and how to repeat it."""

import shlex
import threading
from collections.abc import Iterator
from pathlib import Path

from pgdyno import paths
from pgdyno.advice import advising
from pgdyno.advice.verdicts import Advice
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.inputs import yaml_text
from pgdyno.model.factors import describe_factors
from pgdyno.model.records import Experiment
from pgdyno.model.setups import Details, Setup
from pgdyno.model.words import describe_database
from pgdyno.production import export
from pgdyno.production.prescribing import limits_in_words
from pgdyno.reports import evidence
from pgdyno.reports.document import Code, Heading, Paragraph, Part, Points, Table, as_html, as_markdown, file_stem
from pgdyno.reports.notes import Notes
from pgdyno.reports.reasons import reasons
from pgdyno.store.store import Store
from pgdyno.views import summaries
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.bundle import HostFacts

METHOD_APART = (
    "Each point is one run. The runs are unpaired, so drift between them cannot be told from an effect. A chart's "
    "gain is positive when the metric got better."
)
METHOD = (
    "Each point is one trial. The configurations of a repeat are compared with each other, so drift between repeats "
    "cancels. A chart's gain is positive when the metric got better. Its interval allows for the number of "
    "configurations under one condition, and for repeated looks."
)

_drawing = threading.Lock()  # Matplotlib is not safe in threads.


def html_report(store: Store, experiment: Experiment) -> str:
    with _drawing:
        return as_html(experiment.name, _compose(store, [experiment], Notes()))


def write_report(store: Store, experiments: list[Experiment], output: Path, notes: Notes) -> list[Path]:
    """`output` is an .html file, an .md file with its images beside it, or a folder for both and the trials."""
    title, parts = notes.title or experiments[0].name, _compose(store, experiments, notes)
    suffix = output.suffix.lower()
    alone = suffix in (".html", ".htm", ".md")
    folder, stem = (output.parent, output.stem) if alone else (output, "report")
    files: dict[str, bytes] = {}
    if suffix != ".md":
        files[output.name if alone else "report.html"] = as_html(title, parts).encode()
    if suffix == ".md" or not alone:
        markdown, images = as_markdown(title, parts, file_stem(stem))
        files |= {output.name if alone else "report.md": markdown.encode(), **images}
    for experiment in () if alone else experiments:
        twin = sum(file_stem(other.name) == file_stem(experiment.name) for other in experiments) > 1
        name = f"{file_stem(experiment.name)}{f'-{experiment.id}' * twin}.csv"
        files[name] = export.export(store, experiment, "csv")[0].encode()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise BadInput(f"cannot write {error.filename}: {error.strerror}", "output") from None
    return [folder / name for name in files]


def _compose(store: Store, experiments: list[Experiment], notes: Notes) -> list[Part]:
    advice = {each.id: advising.advice_for(store, each) for each in experiments}
    for experiment in experiments:
        if not any(row.configuration.measured for each in advice[experiment.id] for row in each.rows):
            raise PgdynoError(f"there is nothing to report: no trial of {experiment.name} has been measured")
    question = notes.question or _question(store, experiments[0])
    parts: list[Part] = [Paragraph(question), Heading(2, "The answer"), *map(Paragraph, notes.findings)]
    parts += [Paragraph("pgdyno's own verdict, on the objective alone:")] if notes.findings else []
    for experiment in experiments:
        named = f"{experiment.name}: " if len(experiments) > 1 else ""
        parts.append(Points([named + _answer(each) for each in advice[experiment.id]]))
    if notes.published:
        parts += [Heading(2, "Beside the published figures"), evidence.published(store, experiments, notes)]
    for experiment in experiments:
        parts += [Heading(2, f"The evidence of {experiment.name}" if len(experiments) > 1 else "The evidence")]
        is_apart = any(
            row.configuration.setup.get("timing") == "apart" for each in advice[experiment.id] for row in each.rows
        )
        parts += [Paragraph(METHOD_APART if is_apart else METHOD)] if experiment is experiments[0] else []
        parts += evidence.evidence(store, experiment, advice[experiment.id], notes)
        parts += reasons(store, experiment)
        parts += _caveats(experiment, advice[experiment.id])
        parts += [Heading(3, "Hardware and settings"), _circumstances(store, advice[experiment.id])]
        parts += [Heading(3, "To repeat it"), *_repeat(store, experiment)]
    return parts


def _question(store: Store, experiment: Experiment) -> str:
    description = summaries.description(store, experiment)
    wanted = experiment.goal
    scope = {"given": " and ".join(wanted.where), "against": describe_factors(wanted.baseline)}
    asked = (
        "".join(f", {word} {text}" for word, text in scope.items() if text)
        + ", by all like experiments" * wanted.pooled
    )
    limits = f" It must keep these limits: {kept}." if (kept := limits_in_words(experiment.goal)) else ""
    return f"Which configuration gives the best {METRICS[wanted.objective].title}{asked}?{limits} {description}".strip()


def _answer(advice: Advice) -> str:
    given = describe_factors(advice.condition.given)
    return f"Given {given}. {advice.summary}" if given else advice.summary


def _caveats(experiment: Experiment, advice: list[Advice]) -> list[Part]:
    items = [] if experiment.state == "done" else [f"The experiment is {experiment.state}, so trials may be missing."]
    items += experiment.notes
    for each in advice:
        given = describe_factors(each.condition.given)
        own = [
            f"Excluded {describe_factors(row.choices)}: {'; '.join(row.excluded)}."
            for row in each.rows[1:]
            if row.excluded
        ]
        shared = {text for other in advice if other is not each for text in (*other.notes, *own)}
        items += [text if text in shared or not given else f"Given {given}. {text}" for text in (*each.notes, *own)]
    return [Heading(3, "Warnings"), Points(list(dict.fromkeys(items)))] if items else []


def _circumstances(store: Store, advice: list[Advice]) -> Table:
    rows: dict[str, dict[str, None]] = {}
    is_read_back = False
    for each in advice:
        measured = [row.configuration for row in each.rows if row.configuration.measured]
        details = store.trials.details(measured[0].measured[0].id) if measured else Details()
        facts = [
            ("Host", each.condition.host_kind or "not stated"),
            ("System", _system(details["host"]) if "host" in details else ""),
        ]
        facts += [
            (
                "Workload",
                describe_factors({k: v for k, v in each.condition.workload.items() if k not in each.condition.given}),
            )
        ]
        facts += [("Data", describe_database(own.setup["database"])) for own in measured[:1] if "database" in own.setup]
        facts += [fact for configuration in measured for fact in _platform(configuration.setup)]
        fixed = {name: value for first in measured[:1] for name, value in first.settings.items()}
        facts += [
            (
                "Baseline's settings",
                describe_factors(dict(fixed)) or ("PostgreSQL's defaults" if "settings" in details else "not stated"),
            )
        ]
        facts += [
            ("The lab's own settings", describe_factors(own.setup.get("lab_settings", {}))) for own in measured[:1]
        ]
        facts += [
            (f"{row.choices['variant']} changes", describe_factors(row.changes))
            for row in each.rows[1:]
            if list(row.choices) == ["variant"]
        ]
        is_read_back |= "host" in details
        for title, text in facts:
            rows.setdefault(title, {})[text] = None
    return Table(
        ["", "As read back from the host" if is_read_back else "As the imported files state it"],
        [[title, "; ".join(filter(None, own))] for title, own in rows.items() if any(own)],
    )


def _system(host: HostFacts) -> str:
    kernel = f"Linux {host['kernel']}"
    return ", ".join(filter(None, [host.get("os"), kernel, host.get("libc"), "a virtual machine" * host["virtual"]]))


def _platform(setup: Setup) -> Iterator[tuple[str, str]]:
    if (engine := setup.get("engine", {})).get("version"):
        name = f"{engine['name']}: " if engine.get("name") else ""
        patches = f" with {len(engine['patches'])} patches" if "patches" in engine else ""
        yield "Engine", f"{name}PostgreSQL {engine['version']}{patches}"
    for role, volume in setup.get("storage", {}).items():
        disk = volume.get("model") or volume["kind"]
        yield f"Storage for {role}", f"{disk}, {volume['filesystem']} ({','.join(volume['mount_options'])})"


def _repeat(store: Store, experiment: Experiment) -> list[Part]:
    if not (matrix := store.experiments.matrix(experiment.id)):
        return [Paragraph("These results were imported, so pgdyno has no matrix for them.")]
    has_search = "tune" in map(str.lower, yaml_text.parse(matrix))
    command = "tune" if experiment.kind == "tune" else "run --no-tune" if has_search else "run"
    file = f"{file_stem(experiment.name)}.yml"
    shipped = paths.benchmarks() / file
    is_shipped = shipped.is_file() and shipped.read_bytes() == matrix
    lab = "" if Path(str(experiment.inventory)).name == paths.default_inventory().name else " -i INVENTORY"
    return [
        Code(f"pgdyno {command} {shlex.quote(shipped.stem if is_shipped else file)}{lab}"),
        Paragraph("That matrix comes with pgdyno:" if is_shipped else f"With this saved as {file}:"),
        Code(matrix.decode("utf-8-sig", errors="replace")),
    ]
