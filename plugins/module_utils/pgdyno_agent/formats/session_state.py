"""Finds the statements whose effect outlasts their transaction, in their session."""

from __future__ import annotations

import re

from .sql import statements, without_values

# PgBouncer keeps those of the first line for each client. The others change nothing that an application relies on.
HARMLESS = r"time\s*zone|client_encoding|names|datestyle|standard_conforming_strings|application_name"
HARMLESS += r"|extra_float_digits|client_min_messages"
LASTING = re.compile(
    rf"""^set\s+(?!local\b|transaction\b|constraints\b|(?:session\s+)?(?:{HARMLESS})\b)
    | ^(?:listen|load)\b | ^prepare\s+(?!transaction\b) | ^declare\b.*\bwith\s+hold\b
    | ^create\s+(?:\w+\s+)?temp(?:orary)?\s(?!.*\bon\s+commit\s+drop\b) | \binto\s+temp(?:orary)?\s
    | \bpg_(?:try_)?advisory_lock(?:_shared)?\s*\( | \bset_config\s*\([^()]*,\s*false\s*\)""",
    re.IGNORECASE | re.VERBOSE,
)
META_COMMAND = re.compile(r"^[ \t]*\\.*|\\[ag]set\b.*", re.MULTILINE)  # pgbench's.


def kept_by(script: str) -> str | None:
    """The first such statement, without its values."""
    plain = (without_values(each) for each in statements(META_COMMAND.sub(";", script)))
    return next((each[:100] for each in plain if LASTING.search(each)), None)
