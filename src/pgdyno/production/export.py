"""Writes the advised configuration, or the results, in the form asked for."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from pgdyno.advice import advising
from pgdyno.advice.verdicts import Advice
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.matrix import goal
from pgdyno.model.records import OBSERVATION, Experiment, Json
from pgdyno.production import manager_formats, migration, server_formats
from pgdyno.production.prescribing import prescribe
from pgdyno.production.prescription import Prescription
from pgdyno.results.results_csv import write_results
from pgdyno.store.store import Store
from pgdyno.views import recommendations, summaries


@dataclass(frozen=True)
class Format:
    """One without `render` holds results, and no configuration."""

    title: str
    file_name: str
    media_type: str
    render: Callable[[Prescription], list[str]] | None = None


FORMATS = {
    "conf": Format("Conf include", "pgdyno.conf", "text/plain", server_formats.as_conf),
    "alter-system": Format("ALTER SYSTEM", "pgdyno.sql", "text/plain", server_formats.as_alter_system),
    "sql": Format("Migration", "pgdyno-migration.sql", "text/plain", migration.as_sql),
    "ansible": Format("Ansible variables", "pgdyno-vars.yml", "application/yaml", manager_formats.as_ansible),
    "patroni": Format("Patroni", "pgdyno-patroni.yml", "application/yaml", manager_formats.as_patroni),
    "cnpg": Format("CloudNativePG", "pgdyno-cnpg.yml", "application/yaml", manager_formats.as_cnpg),
    "pgbouncer": Format("PgBouncer", "pgdyno.ini", "text/plain", manager_formats.as_pgbouncer),
    "csv": Format("Results as CSV", "results.csv", "text/csv"),
    "json": Format("Results as JSON", "results.json", "application/json"),
}


def export(
    store: Store, experiment: Experiment, form: str, goal_keys: Json | None = None, changes_only: bool = False
) -> tuple[str, Advice | None]:
    asked = goal.asked_of(experiment, goal_keys)
    if not format_named(form).render:
        if changes_only:
            raise BadInput(f"the format {form} holds results and no settings, so it cannot hold only the changes")
        return _results(store, asked, form), None
    prescription, advice = prescription_of(store, asked)
    return rendered(prescription, form, changes_only), advice


def rendered(prescription: Prescription, form: str, changes_only: bool = False) -> str:
    render = format_named(form).render
    assert render
    return "\n".join([*render(prescription.changes_only() if changes_only else prescription), ""])


def format_named(form: str) -> Format:
    if form not in FORMATS:
        raise BadInput(f"{form[:50]!r} is not one of {', '.join(FORMATS)}", "format")
    return FORMATS[form]


def prescription_of(store: Store, experiment: Experiment) -> tuple[Prescription, Advice]:
    sourced = [each for each in advising.sourced_advice(store, experiment) if experiment.id in each[0]]
    advice = advising.the_only([each for _, each in sourced])
    if advice is None and store.imports.of(experiment.id, OBSERVATION):
        raise PgdynoError(
            f"an observation measures no advice. `pgdyno configure --like {experiment.id}` gives settings for it"
        )
    if advice is None:
        raise PgdynoError("there is nothing to export: no configurations have been compared yet")
    sources = [store.experiments.find(number) for ids, each in sourced if each is advice for number in ids]
    return prescribe(store, sources, advice), advice


def _results(store: Store, experiment: Experiment, form: str) -> str:
    advice = advising.advice_for(store, experiment)
    trials = advising.trials_behind(store, experiment, advice)
    if form == "csv":
        return write_results(trials, experiment.goal)
    document = {
        **summaries.summary(store, experiment),
        "trials": [summaries.trial_document(trial) for trial in trials],
        "recommendations": [recommendations.advice_document(each) for each in advice],
    }
    return json.dumps(document, indent=1) + "\n"
