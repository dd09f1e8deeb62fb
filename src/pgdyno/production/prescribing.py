"""Works out what an export has to say: the advised configuration, and the evidence for it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from pgdyno.advice import safety
from pgdyno.advice.verdicts import Advice
from pgdyno.errors import PgdynoError
from pgdyno.model.conditions import Configuration
from pgdyno.model.factors import DEFAULT, VOLUME_PREFIXES, describe_factors, within
from pgdyno.model.records import Experiment, Goal
from pgdyno.model.risks import RISKS, risk_of_setting
from pgdyno.model.setups import Details
from pgdyno.model.surroundings import surroundings_of
from pgdyno.model.volumes import NO_BARRIERS
from pgdyno.production.prescription import ChosenVolume, Migration, Prescription, Setting
from pgdyno.settings import refusals
from pgdyno.settings.catalogue import needs_restart
from pgdyno.settings.notes import PATCHED_DEFAULTS, RESERVED
from pgdyno.settings.spellings import as_the_server_takes, is_minimal, is_off, unquoted
from pgdyno.store.store import Store
from pgdyno.tuning import found
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.applied import PATCHED_SIGN, MeasuredOn
from pgdyno_agent.formats.bundle import SettingRow
from pgdyno_agent.formats.spec import VolumeSpec

TABLESPACE_SETTINGS = ("default_tablespace", "temp_tablespaces")
# Left out unless the advice is to change one, as it can be for imported results.
LABS_OWN = {*RESERVED, *TABLESPACE_SETTINGS}


def prescribe(store: Store, experiments: list[Experiment], advice: Advice) -> Prescription:
    chosen = advice.chosen.configuration
    if not chosen.measured:
        raise PgdynoError("there is nothing to export: no trial of the baseline has been measured")
    trial = chosen.measured[0]
    details = store.trials.details(trial.id)
    read_back = details.get("settings", {})
    # What the baseline sets and the advice leaves alone has to be set back.
    values = dict.fromkeys(advice.rows[0].configuration.settings, DEFAULT) | chosen.settings
    values |= {
        name: read_back[name]["value"] for name, value in values.items() if value == DEFAULT and name in read_back
    }
    if is_minimal(values.get("wal_level")):
        values.setdefault("max_wal_senders", "0")  # The server would not start with any.
    kernel = {name: str(value) for name, value in within("kernel", chosen.in_force).items()}
    unsafe = set(safety.risks_of(chosen, advice.rows[0].configuration)) - set(advice.goal.accept_risks)
    changed = within("settings", advice.chosen.changes)
    changed |= {"max_wal_senders": "0"} if is_minimal(changed.get("wal_level")) else {}
    advised = [
        replace(_setting(name, value, read_back.get(name), advice.goal, chosen.major_version), kept=name not in changed)
        for name, value in values.items()
        if name not in LABS_OWN or name in changed
    ]
    return Prescription(
        _evidence(experiments, advice),
        advised,
        {name: value for name, value in kernel.items() if value != DEFAULT},
        _volumes(chosen, store.trials.spec(trial.id)["storage"].get("volumes", {}), "barriers" in unsafe),
        advice.chosen.changes.keys(),
        _measured_on(chosen, details, {each.name: each.value for each in advised if each.kept and not each.withheld}),
        _warnings(experiments, advice),
        _migration(store, experiments[0], advice),
        chosen.setup["pooler"]["settings"] if "pooler" in chosen.setup else {},
        list(_elsewhere(advice)),
    )


def _elsewhere(advice: Advice) -> Iterator[str]:
    changes, setup = advice.chosen.changes, advice.chosen.configuration.setup
    if within("pooler", changes):
        yield (
            "The advice includes a change to the pooler, which `pgdyno export --format pgbouncer` writes."
            if "pooler" in setup
            else "The advice includes connecting without the pooler."
        )
    if own := within("standby", changes):
        yield f"The advice includes a change to the standby, which is made by hand: {describe_factors(own)}."


def _migration(store: Store, experiment: Experiment, advice: Advice) -> Migration:
    setup, changes, per_query = advice.chosen.configuration.setup, advice.chosen.changes, dict[str, dict[str, str]]()
    for key in within("per_query", changes).keys() & setup.get("per_query", {}).keys():
        per_query.setdefault(key.partition(".")[0], {})[key.partition(".")[2]] = setup["per_query"][key]
    answer = found.found_in(store, store.trials.of(experiment.id)) if experiment.kind == "tune" else None
    return Migration(
        setup.get("schema") if within("schema", changes) else None,
        dict(sorted(per_query.items())),
        setup["database"]["user"].split(", ") if "database" in setup else [],
        {found.title_of(each): found.evidence_for(each) for each in (answer["changes"] if answer else [])},
    )


def _measured_on(chosen: Configuration, details: Details, kept: dict[str, str]) -> MeasuredOn:
    found = MeasuredOn(settings=kept)
    if chosen.major_version:
        found["version"] = chosen.major_version
    if "host" in details:
        found |= {"cpus": details["host"]["cpus"], "memory_bytes": details["host"]["memory_bytes"]}
        found["patched"] = PATCHED_SIGN in details.get("settings", {})
    return found


def _setting(name: str, value: str, read_back: SettingRow | None, goal: Goal, major: int | None) -> Setting:
    """The value is the one asked for, which read back as in effect: -1 must stay -1, not what it became."""
    value = as_the_server_takes(name, value if read_back else unquoted(value))
    refusal = None if read_back else refusals.of_version(name, value, major)
    restart = read_back["context"] == "postmaster" if read_back else needs_restart(name)
    patched, risk = name in PATCHED_DEFAULTS, risk_of_setting(name, value, read_back)
    reasons = {
        "that is not the name of a setting": not conf.NAME.fullmatch(name),
        "it should be at its default: remove it from the server's files": value == DEFAULT and not read_back,
        f"{RISKS.get(risk or '')}; accept the risk {risk} to have it": risk and risk not in goal.accept_risks,
        str(refusal): refusal,
        "it rules out standbys and base backups; accept the risk wal_level to have it": name == "max_wal_senders"
        and is_off(value)
        and "wal_level" not in goal.accept_risks,
        "it names a tablespace of the lab": name in TABLESPACE_SETTINGS,
    }
    return Setting(name, value, restart, patched, next((why for why, applies in reasons.items() if applies), None))


def _volumes(chosen: Configuration, asked: dict[str, VolumeSpec], unsafe_barriers: bool) -> dict[str, ChosenVolume]:
    """A trial of the lab has what was asked for, and read back. An import has its labels."""
    found = {}
    for role, prefix in VOLUME_PREFIXES.items():
        filesystem, options, cache = (
            str(chosen.in_force.get(prefix + key, "")) for key in ("filesystem", "mount_options", "write_cache")
        )
        labelled = VolumeSpec(device="", filesystem=filesystem, mount_options=options.split(","), write_cache=cache)
        volume, read_back = asked.get(role, labelled), chosen.setup.get("storage", {}).get(role)
        kept = [o for o in volume.get("mount_options", []) if o and not (unsafe_barriers and o in NO_BARRIERS)]
        is_switched = volume.get("write_cache", "") not in ("", "unchanged", "unknown", DEFAULT)
        wanted = {
            "filesystem": volume.get("filesystem"),
            "mount_options": kept,
            "write_cache": is_switched and ("off" if is_off(volume["write_cache"]) else "on"),
            "bus": read_back and read_back.get("write_cache", {}).get("bus"),
        }
        found[role] = cast(ChosenVolume, {key: value for key, value in wanted.items() if value})
    return found


def _evidence(experiments: list[Experiment], advice: Advice) -> list[str]:
    chosen, condition = advice.chosen.configuration, advice.condition
    engine = chosen.setup.get("engine", {})
    needed = safety.patches_needed(chosen)
    facts = {
        "Baseline": describe_factors(advice.rows[0].choices),
        "Changes from the baseline": describe_factors(advice.chosen.changes),
        "Data checksums, which initdb or pg_checksums sets": chosen.in_force.get("storage.data_checksums"),
        "Host": condition.host_kind or "not stated",
        "Around the server": describe_factors(surroundings_of(chosen.setup)),
        "Engine": ", ".join(
            filter(None, [engine.get("name"), engine.get("version") and f"PostgreSQL {engine['version']}"])
        ),
        "Needs the patched engine, for": ", ".join(needed),
        "Workload": describe_factors(condition.workload) or "not stated",
        "Limits that it kept": "" if advice.chosen.objections else limits_in_words(advice.goal),
        "Trials of this configuration": len(chosen.measured),
    }
    return [
        f"From pgdyno's experiment {', '.join(f'{each.name} (id {each.id})' for each in experiments)}.",
        advice.summary,
        *([] if advice.verdict == "change" else [f"The verdict is {advice.verdict}, so this is the baseline."]),
        *(f"{title}: {fact}." for title, fact in facts.items() if fact),
        *_warnings(experiments, advice),
    ]


def _warnings(experiments: list[Experiment], advice: Advice) -> list[str]:
    return [*advice.notes, *dict.fromkeys(note for each in experiments if not each.is_the_labs for note in each.notes)]


def limits_in_words(goal: Goal) -> str:
    return ", ".join(
        f"{name} {'at least' if side == 'min' else 'at most'} {METRICS[name].format(bound)}"
        for name, bounds in goal.limits.items()
        for side, bound in bounds.items()
    )
