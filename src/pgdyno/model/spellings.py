"""One value in its many spellings: 1GB, 1024MB and 131072 pages, or on and true."""

import re
from collections.abc import Mapping

from pgdyno.model.factors import name_of, section_of
from pgdyno_agent.formats import conf

# Settings that hold text, where a value such as 5x has no unit.
FREE_TEXT = re.compile(r".*(_name|_names|_path|_command|_tablespaces?|timezone|_ident)|.*\..*")
# What a bare number counts, as pg_settings gives it.
UNIT_OF = {
    "8kB": r".*_buffers|effective_cache_size|.*_flush_after|min_parallel_\w+_scan_size|io_(max_)?combine_limit",
    "kB": r".*work_mem|max_stack_depth|temp_file_limit|vacuum_buffer_usage_limit|wal_skip_threshold|log_temp_files"
    r"|gin_pending_list_limit|huge_page_size",
    "MB": r"(min|max)_wal_size|(max_slot_)?wal_keep_size|min_dynamic_shared_memory",
    "B": r"wal_write_chunk_size|wal_decode_buffer_size|track_activity_query_size",
    "s": r"checkpoint_(timeout|warning)|archive_timeout|autovacuum_naptime",
    "ms": r"(bgwriter|wal_writer|checkpointer_write|(auto)?vacuum.*_cost)_delay|log_.*min_duration.*"
    r"|(statement|lock|deadlock|transaction|idle.*_session|wal_sender|wal_receiver)_timeout",
}
UNITS_BY_LOWER_CASE = {unit.lower(): unit for unit in conf.UNITS}


def unit_of(name: str) -> str | None:
    return next((unit for unit, names in UNIT_OF.items() if re.fullmatch(names, name)), None)


def as_the_server_takes(name: str, value: str) -> str:
    """The server takes a unit in only one letter case."""
    match = None if FREE_TEXT.fullmatch(name) else conf.QUANTITY.fullmatch(value)
    unit = match and UNITS_BY_LOWER_CASE.get(match[2].lower())
    return match[1] + unit if match and unit else value


def in_largest_unit(value: str, unit: str) -> str:
    """16384 of 8kB is 128MB. A negative number or 0 is a switch, and has none."""
    counted = re.fullmatch(r"(\d*)([a-zA-Z]+)", unit)
    if not counted or counted[2] not in conf.UNITS or not re.fullmatch(r"\d{1,15}(\.\d+)?", value) or not float(value):
        return value
    units: Mapping[str, float] = conf.MEMORY_UNITS if counted[2] in conf.MEMORY_UNITS else conf.TIME_UNITS
    amount = float(value) * int(counted[1] or 1) * units[counted[2]]
    whole = [name for name in units if round(amount / units[name], 9).is_integer() and amount / units[name] > 0.5]
    return f"{round(amount / units[whole[-1]])}{whole[-1]}" if whole else f"{value}{unit}"


def meaning(key: str, value: object) -> float | str:
    """Equal for two values of a factor if they ask for the same."""
    text, is_setting = str(value).strip(), section_of(key) == "settings"
    if not section_of(key) or (is_setting and FREE_TEXT.fullmatch(name_of(key))):
        return text.lower()
    text = as_the_server_takes("", text.strip("'\""))
    if (truth := conf.boolean(text)) is not None and not text.isdigit():
        return float(truth)
    match = conf.QUANTITY.fullmatch(text)
    if not match or (match[2] and match[2] not in conf.UNITS):
        return text.lower()
    unit = (unit_of(name_of(key)) if is_setting else None) or ("B" if match[2] in conf.MEMORY_UNITS else "s")
    number = conf.in_unit(text, unit)
    return text if number is None else round(number, 9)
