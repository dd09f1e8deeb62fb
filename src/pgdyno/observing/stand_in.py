"""A load for the lab at an observed server's rate and size, and the matrix that would test its findings."""

import math

from pgdyno.matrix import drafts
from pgdyno.matrix.surroundings import machine_like
from pgdyno.model.records import Json
from pgdyno.model.risks import risk_of_setting
from pgdyno.model.words import size
from pgdyno.observing.figures import Observed
from pgdyno.observing.records import Finding
from pgdyno.settings.notes import PATCHED_DEFAULTS, PERFORMANCE_SETTINGS
from pgdyno.workloads.pgbench import BYTES_PER_SCALE

SPARE_CONNECTIONS = 8
BYTES_PER_SORTED_ROW = 100
SPILL = (
    "SELECT count(*) FROM (SELECT * FROM (TABLE pgbench_accounts LIMIT {rows}) a ORDER BY abalance, filler, aid "
    "DESC OFFSET 0) s;"
)


def writing_share(seen: Observed) -> float:
    """A standby's transactions only read, whatever it replays."""
    commits, writing = seen.rate("commits"), seen.rate("writing_transactions") or 0
    return 0 if seen.observation["server"]["standby"] else min(1, writing / commits) if commits else 1


def workload(seen: Observed) -> Json:
    commits, scale = seen.rate("commits") or 0, min(100_000, max(1, math.ceil(seen.data_bytes / BYTES_PER_SCALE)))
    weights = {"simple-update": writing_share(seen), "select-only": 1 - writing_share(seen)}
    scripts: list[Json] = [
        {"builtin": name, "weight": round(1000 * share)} for name, share in weights.items() if round(1000 * share)
    ]
    if commits and seen.total("temp_files"):
        rows = math.ceil(seen.total("temp_bytes") / seen.total("temp_files") / BYTES_PER_SORTED_ROW)
        weight = max(1, min(1000, round(1000 * (seen.rate("temp_files") or 0) / commits)))
        scripts.append({"name": "sort", "sql": SPILL.format(rows=rows), "weight": weight})
    clients = min(
        max(4, 2 * seen.observation["activity"]["most_active"]),
        max(1, int(seen.number("max_connections")) - SPARE_CONNECTIONS),
    )
    return {"script": scripts, "scale": scale, "clients": clients, "rate": max(1, round(commits))}


def carried(seen: Observed) -> dict[str, str]:
    """The server's own settings, as far as they bear on speed and run no risk."""
    return {
        name: row["value"]
        for name, row in seen.observation["settings"].items()
        if not row["is_default"]
        and "." not in name
        and PERFORMANCE_SETTINGS.fullmatch(name)
        and not risk_of_setting(name, row["value"])
        and (name, row["value"]) != ("max_wal_senders", "0")
    }


def matrix_for(name: str, seen: Observed, findings: list[Finding]) -> str:
    changes = {key: value for each in findings if each["code"] != "risk" for key, value in each["settings"].items()}
    settings, load, version = carried(seen), workload(seen), seen.observation["server"]["version"]
    now = {key: seen.value(key) for key in changes}
    keys = {
        "engine": "patched" if settings.keys() & PATCHED_DEFAULTS.keys() else "stock",
        "workload": load | drafts.timing(changes, seen.number("checkpoint_timeout", "s")),
        "machine": machine_like(seen.observation["hardware"]),
        "settings": {key: value for key, value in settings.items() if key not in changes},
    }
    preface = [
        "Tests advice that has not been measured." if changes else "No finding has a setting to test: add one to vary.",
        f"pgbench imitates the server's {load['rate']:,} commits a second, {writing_share(seen):.0%} of which write, "
        f"on {size(seen.data_bytes)}. Your own dump under database, with your scripts or a replay, is a better test.",
        *drafts.other_version(version),
    ]
    return drafts.testing(f"{name[:90]}-test", preface, keys, {"current": now, "advised": changes} if changes else {})
