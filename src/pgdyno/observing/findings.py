"""What stands out in an observation, heaviest first. None of it has been measured."""

from collections.abc import Iterator

from pgdyno.model.risks import RISKS, risk_of_setting
from pgdyno.model.words import duration, plural, size
from pgdyno.observing import sizing
from pgdyno.observing.figures import Observed
from pgdyno.observing.records import Finding

RISK_WEIGHTS = {
    "fsync": 100,
    "full_page_writes": 100,
    "autovacuum": 96,
    "synchronous_commit": 94,
    "developer_options": 92,
    "wal_level": 90,
}
OLD_XIDS = 1_000_000_000  # Half-way to where the server stops.
LONG_TRANSACTION_S, LONG_IDLE_S = 3600, 60


def findings_of(seen: Observed) -> list[Finding]:
    found = [*_risks(seen), *sizing.findings(seen), *_upkeep(seen), *_sessions(seen), *_statements(seen)]
    return sorted(found, key=lambda finding: -finding["weight"])


def _finding(code: str, weight: float, summary: str) -> Finding:
    return {"code": code, "weight": round(weight), "summary": summary, "settings": {}}


def _risks(seen: Observed) -> Iterator[Finding]:
    for name, row in seen.observation["settings"].items():
        if not row["is_default"] and (risk := risk_of_setting(name, row["value"])):
            safe = {"wal_level": {name: "replica"}, "developer_options": {}}.get(risk, {name: "on"})
            why = RISKS[risk] if name == risk else f"{name} is {row['value']}: {RISKS[risk]}"
            yield _finding("risk", RISK_WEIGHTS[risk], f"{why}. It comes from the {row['source']}.") | {
                "settings": safe
            }
    for own in seen.observation["own_settings"]:
        if risk := risk_of_setting(own["name"], own["value"]):
            yield _finding("risk", min(RISK_WEIGHTS.values()), f"For {own['owner']}, {RISKS[risk]}.")


def _upkeep(seen: Observed) -> Iterator[Finding]:
    sizes = seen.observation["sizes"]
    if (age := sizes.get("oldest_xid_age", 0)) > OLD_XIDS:
        yield _finding(
            "wraparound",
            89,
            f"The oldest unfrozen transaction id is {age:,} old, and writes stop near two billion. "
            "Vacuum the oldest tables.",
        )
    cap = seen.number_or("max_slot_wal_keep_size", -1, "B")
    for slot in sizes.get("idle_slots", []):
        weight = 80 if slot["bytes"] > seen.number("max_wal_size", "B") else 25
        yield _finding(
            "idle_slot",
            weight,
            f"The replication slot {slot['name']} is not in use, and holds {size(slot['bytes'])} of WAL. "
            + (f"It may keep up to {size(cap)}." if cap >= 0 else "It can fill the disk."),
        )
    if pending := [name for name, row in seen.observation["settings"].items() if row["pending_restart"]]:
        yield _finding(
            "pending_restart",
            45,
            f"A change of {', '.join(pending)} waits for a restart, so the next start will run with it untried.",
        )
    for table in sizes.get("tables", []):
        if table["dead_rows"] > max(100_000, table["live_rows"] / 2):
            counts = f"{table['dead_rows']:,} dead rows beside {table['live_rows']:,} live ones"
            yield _finding("dead_rows", 35, f"{table['name']} has {counts}, so vacuum is not keeping up.")


def _sessions(seen: Observed) -> Iterator[Finding]:
    reserved = sum(seen.number_or(name, 0) for name in ("superuser_reserved_connections", "reserved_connections"))
    activity, allowed = seen.observation["activity"], seen.number("max_connections") - reserved
    if activity["most_connections"] >= 0.8 * allowed:
        yield _finding(
            "connections",
            70,
            f"{activity['most_connections']:,} of {allowed:,.0f} unreserved connections were in use. "
            "Use a pooler, or raise max_connections.",
        )
    if (idle_s := activity["longest_idle_in_transaction_s"]) >= LONG_IDLE_S:
        yield _finding(
            "idle_in_transaction",
            50,
            f"A session sat idle in a transaction for {duration(idle_s)}, which holds its locks and keeps vacuum "
            "from its work.",
        )
    elif (long_s := activity["longest_transaction_s"]) >= LONG_TRANSACTION_S:
        yield _finding(
            "long_transaction",
            40,
            f"A transaction had been open for {duration(long_s)}, which keeps vacuum from its work.",
        )
    if deadlocks := seen.total("deadlocks"):
        yield _finding(
            "deadlocks", 40, f"The server broke {plural(deadlocks, 'deadlock')}. Its log names the statements."
        )
    shares = seen.wait_shares()
    if (locks := sum(share for wait, share in shares.items() if wait.startswith("Lock:"))) >= 20:
        yield _finding(
            "lock_waits",
            30 + locks / 2,
            f"Sessions at work waited for each other's locks {locks:.0f}% of the time. No setting helps with that.",
        )
    if (
        wal := sum(
            share
            for wait, share in shares.items()
            if wait.lower() in ("io: walsync", "io: walwrite", "lwlock: walwrite")
        )
    ) >= 30:
        yield _finding(
            "wal_waits",
            20 + wal / 3,
            f"Sessions at work waited for the WAL's disk {wal:.0f}% of the time. "
            "Fewer, larger transactions or a disk with quicker flushes would help.",
        )


def _statements(seen: Observed) -> Iterator[Finding]:
    for top in seen.observation["statements"][:1]:
        if top["share_pct"] >= 50 and top["total_ms"] >= 100 * seen.seconds:
            share = f"{top['share_pct']:.0f}% of all statements' time, in {plural(top['calls'], 'call')}"
            yield _finding("heavy_statement", 30, f"One statement took {share}: {top['text'][:120]}")
