"""The `settings` section, as far as it can be checked without an engine."""

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import likely_unit
from pgdyno.model.records import Json
from pgdyno.model.spellings import FREE_TEXT, UNITS_BY_LOWER_CASE, as_the_server_takes, unit_of
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.conf import LAB_SETTINGS

RESERVED = {
    *LAB_SETTINGS,
    *("unix_socket_directories", "unix_socket_group", "data_directory", "external_pid_file"),
    *("config_file", "hba_file", "ident_file", "include", "include_dir", "include_if_exists"),
    "log_min_messages",  # It could hide the checkpoints.
}
MAX_VALUE_LENGTH = 4096


def resolve(fields: Json) -> dict[str, str]:
    resolved = {name: checked_value(name, value) for name, value in fields.items()}
    for name in RESERVED & resolved.keys():
        # `log_checkpoints: on`, copied from a real server's file, asks for nothing new.
        if resolved.pop(name).lower() != LAB_SETTINGS.get(name, "-").lower():
            raise BadInput(f"settings.{name}: the lab sets this itself, to keep its clusters private and legible")
    return resolved


def checked_value(name: str, value: object) -> str:
    if not conf.NAME.fullmatch(name):
        raise BadInput(f"settings.{name}: this is not the name of a setting")
    if name == "data_checksums":
        raise BadInput("settings.data_checksums: initdb decides that, so the key is storage.data_checksums")
    if value is None:
        raise BadInput(f"settings.{name}: has no value. Write '' for an empty one")
    if isinstance(value, list) and name.endswith(("_libraries", "_path", "_direct")):
        value = ",".join(map(str, value))
    if isinstance(value, list | dict):
        raise BadInput(f"settings.{name}: takes one value. To try several, put settings.{name} under vary")
    text = str(value)
    if len(text) > MAX_VALUE_LENGTH:
        raise BadInput(f"settings.{name}: a value may be at most {MAX_VALUE_LENGTH} characters long")
    match = conf.QUANTITY.fullmatch(text)
    if not match or not match[2] or FREE_TEXT.fullmatch(name) or text.lower().startswith("0x"):
        return text
    if match[2].lower() not in UNITS_BY_LOWER_CASE:
        own = (unit_of(name) or "").lstrip("8")
        units = next((kind for kind in (conf.MEMORY_UNITS, conf.TIME_UNITS) if own in kind), conf.UNITS)
        raise BadInput(
            f"settings.{name}: unknown unit {match[2]!r} in {text}; "
            f"the nearest valid one is {likely_unit(match[2], units)} (of {', '.join(units)})"
        )
    return as_the_server_takes(name, text)
