"""The forms for what manages a server: Ansible, Patroni and CloudNativePG."""

import json
import math
import re

import yaml

from pgdyno.production import host_files, manager_rules
from pgdyno.production.prescription import Prescription, Setting, prose
from pgdyno.production.server_formats import elements

TEMPLATE_MARKS = re.compile(r"\{[{%#]|^#jinja2")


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
    return [*prose([*prescription.preamble(), *prescription.reasons, usage]), *host_files.comments(prescription), "---"]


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
    prescription = manager_rules.for_patroni(prescription)
    usage = "Install it with: patronictl edit-config --apply FILE. patronictl list then shows any pending restart."
    return [*_head(prescription, usage), "postgresql:", *_mapping("parameters", _entries(prescription.in_force), 1)]


def as_cnpg(prescription: Prescription) -> list[str]:
    prescription = manager_rules.for_cnpg(prescription)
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
