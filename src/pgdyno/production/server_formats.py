"""The forms that PostgreSQL itself reads: a file to include, and ALTER SYSTEM."""

import csv

from pgdyno.production.prescription import Prescription, Setting, host_comments, prose
from pgdyno.settings.notes import QUOTED_LISTS
from pgdyno_agent.formats import conf

ROLLBACK = """\
SELECT CASE WHEN setting IS NULL THEN format('ALTER SYSTEM RESET %s;', name)
            ELSE format('ALTER SYSTEM SET %s = %s;', name, {value}) END AS "-- To roll back, run:"
FROM unnest(ARRAY[{names}]) AS wanted (name)
LEFT JOIN (SELECT lower(name) AS name, setting FROM pg_file_settings
           WHERE sourcefile LIKE '%/postgresql.auto.conf') AS stored USING (name);"""
VALUE_OR_LIST = """CASE WHEN name <> ALL (ARRAY[{lists}]) THEN quote_literal(setting) ELSE
                (SELECT string_agg(quote_literal(btrim(item, ' "')), ', ')
                 FROM unnest(string_to_array(setting, ',')) item) END"""


def as_conf(prescription: Prescription) -> list[str]:
    usage = "Save this beside postgresql.conf, and end that file with: include_if_exists 'pgdyno.conf'"
    lines = [line for each in prescription.in_force for line in _remarked(conf.line(each.name, each.value), each, "#")]
    return [*prose([*prescription.preamble(), usage]), *host_comments(prescription), "", *lines]


def _remarked(line: str, setting: Setting, mark: str) -> list[str]:
    return [*prose([setting.reason], mark), f"{line}  {mark} {setting.remark}" if setting.remark else line]


def literal(text: str) -> str:
    """The same whether or not standard_conforming_strings is on."""
    return "E" * ("\\" in conf.quote(text)) + conf.quote(text)


def _identifier(name: str) -> str:
    """Either half of an extension's setting may be a keyword."""
    return ".".join(f'"{part}"' for part in name.split(".")) if "." in name else name


def elements(value: str) -> list[str]:
    return [item.strip() for item in next(csv.reader([" ".join(value.split())], skipinitialspace=True)) if item.strip()]


def _statement(setting: Setting) -> str:
    values = elements(setting.value) if QUOTED_LISTS.fullmatch(setting.name) else [setting.value]
    # An empty string would be stored as a list of one empty name, and the server would not start.
    return f"ALTER SYSTEM SET {_identifier(setting.name)} = {', '.join(map(literal, values)) or 'DEFAULT'};"


def _precautions(settings: list[Setting]) -> list[str]:
    """What would stop the script half-way stops it here, or is made not to."""
    lines = []
    if patched := [literal(each.name) for each in settings if each.patched_only]:
        lines += ["-- A stock engine stops here, before anything is changed."]
        lines += [f"DO $$BEGIN PERFORM current_setting({name}); END$$;" for name in patched]
    if dotted := [literal(each.name) for each in settings if "." in each.name]:
        lines += ["-- ALTER SYSTEM refuses the setting of an extension that is not loaded, unless this session has it."]
        lines += [
            f"DO $$BEGIN PERFORM set_config({name}, '', false) WHERE current_setting({name}, true) IS NULL; END$$;"
            for name in dotted
        ]
    return lines


def as_alter_system(prescription: Prescription) -> list[str]:
    settings = prescription.in_force
    usage = "Run it with: psql -v ON_ERROR_STOP=1 -f FILE, and not inside a transaction."
    lines = [*prose([*prescription.preamble(), usage], "--"), *host_comments(prescription, "--"), ""]
    if not settings:
        return lines
    names = [setting.name for setting in settings]
    lists = ", ".join(literal(name) for name in names if QUOTED_LISTS.fullmatch(name))
    value = VALUE_OR_LIST.format(lists=lists) if lists else "quote_literal(setting)"
    restart = ["-- Then restart the server."] if any(setting.needs_restart for setting in settings) else []
    return [
        *lines,
        *_precautions(settings),
        "-- This prints the statements that put back what ALTER SYSTEM has stored so far. Keep them.",
        ROLLBACK.format(value=value, names=", ".join(map(literal, names))),
        "",
        *(line for setting in settings for line in _remarked(_statement(setting), setting, "--")),
        "SELECT pg_reload_conf();",
        *restart,
        "",
        "-- The rollback for a server on which ALTER SYSTEM had set none of these; reload or restart after it:",
        *(f"-- ALTER SYSTEM RESET {_identifier(name)};" for name in names),
    ]
