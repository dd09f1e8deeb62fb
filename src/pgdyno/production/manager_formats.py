"""The forms for Ansible, Patroni and CloudNativePG, without what those would not accept."""

import json
import math
import re
from dataclasses import replace

import yaml

from pgdyno.errors import PgdynoError
from pgdyno.production.prescription import Prescription, Setting, host_comments, prose
from pgdyno.production.server_formats import elements
from pgdyno.settings.spellings import is_minimal, is_off
from pgdyno_agent.formats import conf

TEMPLATE_MARKS = re.compile(r"\{[{%#]|^#jinja2")
PATRONI_OWNS = re.compile(r"cluster_name|hot_standby|primary_(conninfo|slot_name)|synchronous_standby_names")
# Patroni puts its default in place of anything lower, without a word. The last is in MB.
PATRONI_MINIMUMS = {
    "max_connections": 25,
    "max_wal_senders": 3,
    "max_replication_slots": 4,
    "max_worker_processes": 2,
    "max_locks_per_transaction": 32,
    "wal_keep_size": 16,
}
CNPG_OWNS = re.compile(
    r"cluster_name|hot_standby|archive_(mode|command|cleanup_command)|restore_command|recovery_(target|end|min).*"
    r"|primary_.*|synchron(ous_standby_names|ized_standby_slots)|ssl.*|syslog_.*|bonjour.*|event_source|jit_provider"
    r"|log_(directory|file_mode|filename|.*rotation.*)|allow_(alter_system|system_table_mods)|data_sync_retry"
)
# In MB. A server needs two segments for either.
DEFAULT_MIN_WAL, DEFAULT_MAX_WAL, LEAST_WAL = 80, 1024, 32


def _quoted(text: str) -> str:
    """Always a string: YAML would make a boolean of `off`."""
    return yaml.safe_dump(text, default_style='"', width=math.inf, allow_unicode=True).strip()


def _for_ansible(text: str) -> str:
    return "!unsafe " * bool(TEMPLATE_MARKS.search(text)) + _quoted(text)


def _mapping(key: str, entries: list[tuple[str, str, str]], depth: int = 0) -> list[str]:
    """An entry is a name, its value as YAML, and a remark."""
    indent = "  " * depth
    lines = [f"{indent}  {name}: {value}{remark and '  # '}{remark}" for name, value, remark in entries]
    return [f"{indent}{key}:{'' if lines else ' {}'}", *lines]


def _entries(settings: list[Setting]) -> list[tuple[str, str, str]]:
    return [(setting.name, _quoted(setting.value), setting.remark) for setting in settings]


def _head(prescription: Prescription, usage: str) -> list[str]:
    return [*prose([*prescription.preamble(), *prescription.reasons, usage]), *host_comments(prescription), "---"]


def as_ansible(prescription: Prescription) -> list[str]:
    settings = [(each.name, _for_ansible(each.value), each.remark) for each in prescription.in_force]
    sysctls = [(_quoted(name), _for_ansible(value), "") for name, value in prescription.sysctls.items()]
    return [
        *_head(prescription, "Install it with: pgdyno apply FILE -i INVENTORY --check, and then without --check."),
        *_mapping("pgdyno_apply_settings", settings),
        *_mapping("pgdyno_apply_sysctls", sysctls),
        "pgdyno_apply_evidence:",
        *(f"  - {_for_ansible(paragraph)}" for paragraph in [*prescription.evidence, *prescription.reasons]),
        _measured_on(prescription),
    ]


def _measured_on(prescription: Prescription) -> str:
    """Of the baseline's settings, it names those that the file does not set."""
    facts = [f"{key}: {json.dumps(value)}" for key, value in prescription.measured_on.items() if key != "settings"]
    installed = {each.name for each in prescription.in_force}
    baseline = prescription.measured_on.get("settings", {})
    others = ", ".join(f"{name}: {_for_ansible(value)}" for name, value in baseline.items() if name not in installed)
    return f"pgdyno_apply_measured_on: {{{', '.join(facts + [f'settings: {{{others}}}'] * bool(others))}}}"


def as_patroni(prescription: Prescription) -> list[str]:
    prescription = for_patroni(prescription)
    usage = "Install it with: patronictl edit-config --apply FILE. patronictl list then shows any pending restart."
    return [*_head(prescription, usage), "postgresql:", *_mapping("parameters", _entries(prescription.in_force), 1)]


def as_cnpg(prescription: Prescription) -> list[str]:
    prescription = for_cnpg(prescription)
    usage = "Install it with: kubectl patch clusters.postgresql.cnpg.io NAME --type merge --patch-file FILE"
    lines = [
        *_head(prescription, usage),
        "apiVersion: postgresql.cnpg.io/v1",
        "kind: Cluster",
        "spec:",
        "  postgresql:",
    ]
    parameters = {setting.name: setting for setting in prescription.in_force}
    if libraries := parameters.pop("shared_preload_libraries", None):
        listed = ", ".join(map(_quoted, elements(libraries.value)))
        lines.append(f"    shared_preload_libraries: [{listed}]  # {libraries.remark}")
    return [*lines, *_mapping("parameters", _entries(list(parameters.values())), 2)]


def _needs_no_standby(setting: Setting) -> bool:
    if setting.name == "wal_level":
        return is_minimal(setting.value)
    return setting.name == "wal_log_hints" and is_off(setting.value)


def for_patroni(prescription: Prescription) -> Prescription:
    reasons = {}
    for each in prescription.in_force:
        least, number = PATRONI_MINIMUMS.get(each.name), conf.in_unit(each.value, "MB")
        if PATRONI_OWNS.fullmatch(each.name):
            reasons[each.name] = "Patroni sets it itself"
        elif _needs_no_standby(each):
            reasons[each.name] = "Patroni would silently ignore that value"
        elif least and number is not None and number < least:
            reasons[each.name] = (
                f"Patroni would silently replace a value under {least}{'MB' * (each.name == 'wal_keep_size')}"
            )
    return prescription.withholding(reasons)


def for_cnpg(prescription: Prescription) -> Prescription:
    reasons = {}
    for each in prescription.in_force:
        if CNPG_OWNS.fullmatch(each.name):
            reasons[each.name] = "CloudNativePG sets it itself"
        elif _needs_no_standby(each):
            reasons[each.name] = "CloudNativePG rejects that in a cluster with a standby"
    return _with_wal_sizes_apart(prescription.withholding(reasons))


def _with_wal_sizes_apart(prescription: Prescription) -> Prescription:
    """Its webhook wants min_wal_size under max_wal_size, and takes PostgreSQL's default for one that is not given."""
    sizes = {each.name: conf.in_unit(each.value, "MB") for each in prescription.in_force}
    least, most = sizes.get("min_wal_size") or DEFAULT_MIN_WAL, sizes.get("max_wal_size") or DEFAULT_MAX_WAL
    if least < most:
        return prescription
    rule = "CloudNativePG needs min_wal_size to be under max_wal_size"
    if "max_wal_size" not in sizes or most <= LEAST_WAL:
        why = f"{rule}, {'which is 1GB unless it is set' if most > LEAST_WAL else 'and a server needs 32MB'}"
        return prescription.withholding(dict.fromkeys(("min_wal_size", "max_wal_size"), why))
    lowered = Setting("min_wal_size", f"{max(LEAST_WAL, int(most) - 16)}MB", False, False)
    others = [each for each in prescription.settings if each.name != lowered.name]
    note = f"min_wal_size is {lowered.value} in place of {least:.0f}MB, since {rule}."
    return replace(prescription, settings=[*others, lowered], evidence=[*prescription.evidence, note])


def as_pgbouncer(prescription: Prescription) -> list[str]:
    if not prescription.pooler:
        raise PgdynoError("there is nothing to export for PgBouncer: the advised configuration has no pooler")
    usage = "Save this beside pgbouncer.ini, end that file with `%include pgdyno.ini`, and run RELOAD in its console."
    sized = {name: value for name, value in prescription.pooler.items() if name != "max_client_conn"}
    others = ", ".join(f"{each.name}={each.value}" for each in prescription.in_force if not each.kept)
    notes = [f"It was measured with {others} on the server, which `--format conf` writes."] if others else []
    return [
        *prose([*prescription.evidence, *notes, usage], ";"),
        "",
        "[pgbouncer]",
        *(f"{name} = {value}" for name, value in sized.items()),
    ]
