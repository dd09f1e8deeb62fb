"""The reasons why a trial's result should not be believed."""

import itertools
import math
import statistics
from collections.abc import Iterator

from pgdyno.model.records import Caveat
from pgdyno.results.figures import Measurement
from pgdyno.results.time_series import cpu_shares
from pgdyno_agent.formats.bundle import Crash, DatabaseFacts, Neighbours, VolumeFacts

LEAST_WAL_PER_WRITE = 20
BUSY_CLIENT = 0.85
SATURATED_HOST, CLIENT_SHARE_OF_HOST = 0.95, 0.4
RATE_TOLERANCE = 0.05
DRIFT, DRIFT_STANDARD_ERRORS = 0.1, 3
MOST_STEAL, MOST_FOREIGN_CPU, MOST_FOREIGN_BYTES_PER_S = 0.05, 0.1, 5 << 20


def caveats_of(measurement: Measurement, metrics: dict[str, float], tps: list[float]) -> list[Caveat]:
    """`tps` has one value for each measured second."""
    log = measurement.bundle.parts["transactions"]
    return [
        *_clients(measurement, metrics),
        *_checkpoints(metrics),
        *_client_bound(measurement),
        *_rate(measurement, metrics),
        *measurement.tool.own_caveats(log),
        *_no_rate(metrics),
        *_drift(tps if measurement.tool.is_steady else []),
        *_disturbed(measurement.bundle.parts.get("neighbours")),
        *_new_segments(measurement),
        *_shared_disks(measurement.bundle.parts["storage"]),
        *_not_collected(measurement),
        *_left_out(measurement.bundle.parts.get("database")),
        *_crash(measurement.bundle.parts.get("crash")),
    ]


def _left_out(database: DatabaseFacts | None) -> Iterator[Caveat]:
    if database and (names := ", ".join(database.get("left_out_extensions", []))):
        yield Caveat("left_out", f"the copy was restored without {names}, which only the database's provider has")


def _not_collected(measurement: Measurement) -> Iterator[Caveat]:
    for name, why in measurement.bundle.parts.get("collected", {}).get("missing", {}).items():
        yield Caveat("not_collected", f"{name} could not be collected: {why}")


def _clients(measurement: Measurement, metrics: dict[str, float]) -> Iterator[Caveat]:
    if measurement.window["exit_status"] != 0:
        yield Caveat("aborted", "clients aborted, so the load was lighter than asked for; see load.log")
    if metrics["failed"]:
        share = metrics["failed"] / (metrics["failed"] + metrics["transactions"])
        yield Caveat("failed", f"{metrics['failed']:,.0f} transactions ({share:.1%}) failed")
    # The kit logs SQL errors as rollbacks. TPC-C has 1% of New Orders roll back, and nothing else.
    expected = 0.01 * metrics.get("new_order_count", 0)
    rollbacks = sum(value for name, value in metrics.items() if name.endswith("_rollbacks"))
    if rollbacks > 2 * expected + 4 * math.sqrt(expected + 1):
        yield Caveat(
            "failed", f"{rollbacks:,.0f} transactions rolled back, where about {expected:,.0f} should; see server.log"
        )
    if unreadable := measurement.bundle.parts["transactions"]["unreadable"]:
        yield Caveat("unreadable", f"{unreadable:,} lines of the transaction log could not be read")


def _checkpoints(metrics: dict[str, float]) -> Iterator[Caveat]:
    writes = metrics["wal_bytes"] > LEAST_WAL_PER_WRITE * max(metrics["transactions"], 1000)
    if writes and not metrics["checkpoints"]:
        yield Caveat("no_checkpoint", "no checkpoint finished in this write test, so it leaves out their cost")


def _client_bound(measurement: Measurement) -> Iterator[Caveat]:
    client = measurement.window["client"]
    cores, share_of_host = client["cores_used"], client["cores_used"] / client["cpus"]
    if measurement.seconds < 0.5:  # Most of its CPU time went on starting.
        return
    if cores > BUSY_CLIENT * measurement.window["threads"]:
        is_replay = "replay" in measurement.bundle.parts["transactions"]
        cause = (
            "the replayer was the limit"
            if is_replay
            else "the load generator's threads had no idle time; raise workload.threads"
        )
        yield Caveat("client_bound", f"client-bound: {cause}")
    elif (
        cpu_shares(client["before"], client["after"])["busy"] > SATURATED_HOST and share_of_host > CLIENT_SHARE_OF_HOST
    ):
        yield Caveat("client_bound", f"client-bound: the load generator took {share_of_host:.0%} of a saturated host")


def _rate(measurement: Measurement, metrics: dict[str, float]) -> Iterator[Caveat]:
    if not (rate := measurement.bundle.spec["workload"].get("rate")):
        return
    due = rate * measurement.seconds
    # Arrivals are a Poisson process, so a short trial may fall short by chance.
    behind = metrics["transactions"] < due - max(RATE_TOLERANCE * due, 4 * math.sqrt(due))
    if behind or metrics["skipped"]:
        skipped = f", and {metrics['skipped']:,.0f} late transactions were skipped" if metrics["skipped"] else ""
        yield Caveat("rate_not_kept", f"the rate was not kept: {metrics['tps']:,.0f} of {rate:g} tps{skipped}")


def _no_rate(metrics: dict[str, float]) -> Iterator[Caveat]:
    if metrics.get("max_rate") == 0:
        yield Caveat("no_rate", f"the limits were not kept at any rate, down to {metrics['tps']:,.0f} tps")


def _drift(tps: list[float]) -> Iterator[Caveat]:
    """Compares the last third with the first, by medians, so that one stall is not a trend."""
    third = len(tps) // 3
    if third < 2:
        return
    early, late = tps[:third], tps[-third:]
    before, after = statistics.median(early), statistics.median(late)
    standard_error = math.sqrt((statistics.variance(early) + statistics.variance(late)) / third)
    if abs(after - before) > max(DRIFT * before, DRIFT_STANDARD_ERRORS * standard_error):
        yield Caveat(
            "drift", f"throughput was still drifting, from {before:,.0f} to {after:,.0f} tps; warm up or measure longer"
        )


def _disturbed(others: Neighbours | None) -> Iterator[Caveat]:
    if not others:
        return
    steal, cpu, io = others["steal_share"], others["cpu_share"], others["io_bytes_per_s"]
    causes = {
        f"the hypervisor took {steal:.0%} of the CPUs": steal > MOST_STEAL,
        f"other processes used {cpu:.0%} of the CPUs": cpu > MOST_FOREIGN_CPU,
        f"other processes read or wrote {io / 2**20:,.0f} MB a second": io > MOST_FOREIGN_BYTES_PER_S,
    }
    if found := [cause for cause, applies in causes.items() if applies]:
        yield Caveat("disturbed", f"the host was shared: {' and '.join(found)}")


def _new_segments(measurement: Measurement) -> Iterator[Caveat]:
    sizes = [sample["wal_folder_bytes"] for sample in measurement.samples]
    if any(later > earlier for earlier, later in itertools.pairwise(sizes)):
        yield Caveat(
            "new_wal_segments", "the server had to make WAL segments, and zero-filling them adds to device writes"
        )


def _shared_disks(volumes: dict[str, VolumeFacts]) -> Iterator[Caveat]:
    for (role, volume), (other_role, other) in itertools.combinations(volumes.items(), 2):
        if shared := set(volume.get("physical_disks", [])) & set(other.get("physical_disks", [])):
            names = " and ".join(name.replace("wal", "WAL") for name in (role, other_role))
            yield Caveat("shared_device", f"{names} share one physical device ({', '.join(sorted(shared))})")


def _crash(crash: Crash | None) -> Iterator[Caveat]:
    if not crash:
        return
    kind = crash["kind"].replace("_", " ")
    if crash["lost_commits"]:
        yield Caveat(
            "lost_commits",
            f"the {kind} lost {crash['lost_commits']:,} of {crash['acknowledged']:,} acknowledged commits",
        )
    if crash["consistent"] is False:
        yield Caveat("damaged", f"the {kind} left the data damaged: {crash.get('damage')}")
    if "recovery_s" in crash and not crash["worst_point"]:
        yield Caveat(
            "not_worst_point",
            "the crash did not fall at the end of a checkpoint, so recovery could take longer; raise crash_wait",
        )
