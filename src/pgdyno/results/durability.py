"""Whether a volume's flushes can be believed, and what a crash test has shown."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from pgdyno.model.records import ProbeVerdict
from pgdyno.model.risks import RISKS
from pgdyno.model.volumes import barriers_are_off, cache_may_be_volatile, cache_state, ignores_fsync
from pgdyno.results.pg_test_fsync import Tables
from pgdyno_agent.formats.bundle import Crash, CrashKind, VolumeFacts

# Timing noise, and a write that now and then catches the same turn as the one before.
ROTATION_ALLOWANCE = 1.25
WORTH_LEAVING_THE_DEFAULT = 1.1
DEFAULT_METHOD = "fdatasync"
FASTEST_RPM = 15_000
# On macOS and Windows, a method this much faster than fsync_writethrough has stopped at the drive's cache.
TRUE_FLUSH, TRUE_FLUSH_RATIO = "fsync_writethrough", 5
PROOFS: dict[CrashKind, str] = {
    "filesystem_shutdown": (
        "The lab's filesystem was shut down under load. That tests PostgreSQL, its settings and the "
        "filesystem, and says nothing about a drive's write cache."
    ),
    "failover": (
        "The primary was stopped dead under load, and its standby was promoted. That tests which commits had reached "
        "the standby, and says nothing about either one's disk."
    ),
    "power_cut": (
        "The host's power was cut under load, with acknowledgements kept on the controller. That tests "
        "everything that lost power, the drive's write cache included."
    ),
}


@dataclass(frozen=True)
class Verdict:
    verdict: ProbeVerdict
    reason: str
    wal_sync_method: str | None


def survived(crash: Crash) -> bool:
    return bool(crash["lost_commits"] == 0 and crash["consistent"] is not False)


def judge(volume: VolumeFacts, tables: Tables, flushes: int | None, passed_power_cut: bool = False) -> Verdict:
    """`tables` is pg_test_fsync's output; `flushes` is how many the kernel sent while it ran."""
    verdict: ProbeVerdict
    if ignores_fsync(volume):
        return Verdict("suspect", RISKS["zfs_sync"], None)
    if volume.get("battery"):
        verdict, reason = ("honoured", "the inventory declares a battery-backed cache, which is legitimately fast")
    elif suspicions := list(_suspicions(volume, tables["one_write_ops_per_s"], flushes)):
        return Verdict("suspect", "; ".join(suspicions), None)
    elif cached := _outrun_the_true_flush(tables["one_write_ops_per_s"]):
        return Verdict("suspect", cached, TRUE_FLUSH)
    else:
        verdict, reason = _without_suspicion(volume, passed_power_cut)
    return Verdict(verdict, reason, _fastest_method(volume, tables))


def _turns_per_second(volume: VolumeFacts) -> float | None:
    return rpm / 60 if (rpm := volume.get("rpm")) and not volume.get("battery") else None


def _suspicions(volume: VolumeFacts, rates: dict[str, float], flushes: int | None) -> Iterator[str]:
    kernel = volume.get("write_cache", {}).get("kernel")
    if volume["filesystem"] in ("tmpfs", "ramfs"):
        yield f"{volume['filesystem']} is memory, and keeps nothing"
    if barriers_are_off(volume) and cache_may_be_volatile(volume):
        yield "barriers are off, and the write cache is not known to be off"
    elif cache_state(volume) == "on" and kernel not in ("write back", "unknown"):
        yield "the drive's write cache is on, and the kernel does not flush it"
    elif kernel == "write back" and flushes == 0 and cache_may_be_volatile(volume):
        yield "the device has a write cache, and the kernel sent it no flush during the test"
    turns = _turns_per_second(volume) or (FASTEST_RPM / 60 if volume.get("spins") else None)
    rate = next(
        (rates[method] for method in (TRUE_FLUSH, DEFAULT_METHOD) if method in rates), min(rates.values(), default=0)
    )
    if turns and rate > ROTATION_ALLOWANCE * turns:
        disk = "the disk" if volume.get("rpm") else "any disk"
        yield f"{rate:,.0f} flushes a second is faster than {disk} rotates ({turns:.0f} times a second)"


def _outrun_the_true_flush(rates: dict[str, float]) -> str | None:
    true_rate = rates.get(TRUE_FLUSH, math.inf)
    cached = [method for method, rate in rates.items() if rate > TRUE_FLUSH_RATIO * true_rate]
    reason = f"only {TRUE_FLUSH} ({true_rate:,.0f} a second) is sure to pass the drive's cache"
    return f"{reason}, and these are over {TRUE_FLUSH_RATIO} times as fast: {', '.join(cached)}" if cached else None


def _without_suspicion(volume: VolumeFacts, passed_power_cut: bool) -> tuple[ProbeVerdict, str]:
    proof = "A crash_test with a power cut would settle it"
    if passed_power_cut:
        return "honoured", "a power cut under load lost nothing with this drive, filesystem and cache state"
    if volume.get("virtual"):
        return ("unknown", f"nothing is suspect, but a virtual disk's speed says nothing of what is under it. {proof}")
    if turns := _turns_per_second(volume):
        return "honoured", f"flushes are no faster than the disk rotates ({turns:.0f} times a second)"
    return ("unknown", f"nothing is suspect, but no speed of rotation is known to hold the rate against. {proof}")


def _fastest_method(volume: VolumeFacts, tables: Tables) -> str | None:
    """By both tables, since a commit often writes more than one page."""
    one, two = tables["one_write_ops_per_s"], tables["two_writes_ops_per_s"]
    ceiling = ROTATION_ALLOWANCE * (_turns_per_second(volume) or math.inf)

    def speed(method: str) -> float:
        bonus = WORTH_LEAVING_THE_DEFAULT if method == DEFAULT_METHOD else 1
        return bonus * math.sqrt(one[method] * two.get(method, one[method]))

    return max((method for method, rate in one.items() if rate <= ceiling), key=speed, default=None)
