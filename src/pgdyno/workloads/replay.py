"""A server's statement log, played against the user's own database."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Annotated

import cachetools.func
from pydantic import BeforeValidator, Field

from pgdyno.errors import BadInput
from pgdyno.inputs import carried_logs
from pgdyno.inputs.validation import File, Seconds
from pgdyno.model.metrics import Metric
from pgdyno.model.records import Caveat, Json
from pgdyno.model.words import plural
from pgdyno.workloads.descriptor import Workload
from pgdyno_agent.formats import dumps, log_files, server_log
from pgdyno_agent.formats.bundle import MOST_UNLIKE_THE_LOG, Replayed, Transactions
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.log_times import Clock
from pgdyno_agent.formats.spec import InputSpec, WorkloadSpec

PEEK_BYTES, MOST_FILES, MOST_BYTES = 1 << 20, 10_000, 100 << 30
GUESSED_BYTES_PER_S, GUESSED_PACKING = 2 << 20, 10
MOST_TIME_BEHIND, BUSY_PLAYER = 0.1, 0.8


def _speed(value: object) -> float | str:
    word = str(value).strip().lower()
    with contextlib.suppress(ValueError):
        if word == "max" or 0.001 <= float(word.removesuffix("x")) <= 10_000:
            return word if word == "max" else float(word.removesuffix("x"))
    raise ValueError(f"expected max, or a number from 0.001 to 10,000, not {str(value)[:60]!r}")


class Replay(Workload):
    data_keys, is_steady = (), False
    own_metrics = (
        Metric("statements_per_s", "statement rate", "a second", higher_is_better=True, is_detail=True),
        Metric("statements_skipped", "statements that were skipped", "", is_detail=True),
        Metric("statements_failed", "statements that failed, unlike in the log", "", is_detail=True),
        Metric("statements_succeeded", "statements that succeeded, unlike in the log", "", is_detail=True),
        Metric("worst_lag_s", "worst lag behind the log", "s", is_detail=True),
    )

    log: File  #: A server's log in any form that `import` reads, or a directory of rotated ones. Required.
    #: Whose statements to play. Default: `database.name`, or the one with 90% of them.
    log_database: str | None = Field(None, max_length=63)
    speed: Annotated[float | str, BeforeValidator(_speed)] = 1.0  #: Times the log's pace. `max` has no pauses.
    #: Seconds beyond the log's time before a wait for a lock is cancelled.
    lock_patience: Annotated[Seconds, Field(ge=1)] = 10

    def for_hosts(self) -> Json:
        path = Path(os.path.realpath(self.log))
        try:
            log_s, size, made_by = _survey(path)
        except (Refused, EOFError) as error:
            raise BadInput(f"{error}", "workload.log") from None
        key = f"log-{fingerprint([str(path), self.log_database])}"
        log = InputSpec(key=key, kind="log", path=str(path), database=self.log_database)
        resolved = {k: v for k, v in super().for_hosts().items() if k not in ("log", "log_database", "lock_patience")}
        return resolved | {
            "inputs": [log | {"made_by": made_by} if made_by else log],
            "lock_patience_s": self.lock_patience,
            "expected_s": round(
                log_s / self.speed if isinstance(self.speed, float) else min(log_s, size / GUESSED_BYTES_PER_S)
            )
            + 1,
        }

    @staticmethod
    def on_own_database(workload: WorkloadSpec, given: Container[str]) -> WorkloadSpec:
        return workload

    @staticmethod
    def expected_seconds(workload: WorkloadSpec) -> float:
        return float(
            workload["warmup_s"] + workload["duration_s"] if workload["duration_s"] else workload["expected_s"]
        )

    @staticmethod
    def read_own_metrics(log: Transactions) -> dict[str, float]:
        if not (replay := log.get("replay")):
            return {}
        return {
            "statements_per_s": replay["played"] / max(replay["seconds"], 1e-6),
            "statements_skipped": sum(replay["skipped"].values()),
            "statements_failed": sum(replay["failed"].values()),
            "statements_succeeded": replay["succeeded"],
            "worst_lag_s": replay["worst_lag_s"],
        }

    @staticmethod
    def own_caveats(log: Transactions) -> Iterator[Caveat]:
        if not (replay := log.get("replay")):
            return
        if replay["behind_s"] > MOST_TIME_BEHIND * replay["seconds"] > 0:
            busy = replay["behind_cpu_s"] / replay["behind_s"]
            limit = "the replayer" if busy > BUSY_PLAYER else "the server"
            yield Caveat(
                "rate_not_kept",
                f"the replay fell up to {replay['worst_lag_s']:.1f} s behind the log, and {limit} was the limit: "
                f"the replayer was busy for {min(1, busy):.0%} of that time",
            )
        if differences := list(_differences(replay)):
            yield Caveat("unlike_the_log", f"the replay differed from the log: {'; '.join(differences)}")
        otherwise = sum(replay["failed"].values()) + replay["succeeded"]
        if (share := replay.get("lost_share", 0) + otherwise / max(1, replay["played"])) > MOST_UNLIKE_THE_LOG:
            yield Caveat("far_from_the_log", f"{min(1, share):.0%} of the log was not played as it had run")


def _condition_name(state: str) -> str:
    from psycopg import errors  # Slow to import.

    with contextlib.suppress(KeyError):
        return f" ({re.sub('(?<=[a-z])(?=[A-Z])', '_', errors.lookup(state).__name__).lower().strip('_')})"
    return ""


def _differences(replay: Replayed) -> Iterator[str]:
    for state, count in sorted(replay["failed"].items(), key=lambda pair: -pair[1])[:5]:
        yield f"{plural(count, 'statement')} failed with SQLSTATE {state}{_condition_name(state)}"
    if replay["cancelled"]:
        yield f"{plural(replay['cancelled'], 'wait')} for a lock had to be cancelled"
    if replay["succeeded"]:
        yield f"{plural(replay['succeeded'], 'statement')} succeeded that had failed"
    if unread := replay.get("unread"):
        yield f"{plural(unread, 'line')} of the log could not be read"
    if cut := replay.get("cut"):
        yield f"{plural(cut, 'statement')} had a parameter that looks cut short by log_parameter_max_length"
    yield from (f"{count:,} skipped as {reason}" for reason, count in replay["skipped"].items())


@cachetools.func.ttl_cache(ttl=2)  # A matrix may have thousands of workloads on one log.
def _survey(path: Path) -> tuple[float, float, list[str] | None]:
    """The seconds and bytes of a log, going by its two ends, and for one that a carrier has changed the command that
    restores it. Refuses one whose start shows that it will not do.
    """
    files = [file for file in sorted(path.rglob("*"))[: MOST_FILES + 1] if file.is_file()] if path.is_dir() else [path]
    if len(files) > MOST_FILES:
        raise Refused(f"{path} has more than {MOST_FILES:,} files")
    if not (files := [file for file in files if not path.is_dir() or (file.stat().st_size and file.name[0] != ".")]):
        raise Refused(f"{path} has no log in it")
    if sum(file.stat().st_size for file in files if file.exists()) > MOST_BYTES:
        raise Refused(f"{path} is larger than the limit of {MOST_BYTES >> 30} GB")
    if carried_logs.is_carried(files[0]):
        return _of_a_carried(files)
    dumps.text_head(files[0])
    clock = Clock()
    files = log_files.in_order(files, clock) if path.is_dir() else files
    with dumps.opened(files[0]) as stream:
        head = stream.read(PEEK_BYTES)
    early, size = (
        _entries(head, clock),
        sum(f.stat().st_size * (GUESSED_PACKING if dumps.is_gzipped(f) else 1) for f in files),
    )
    is_whole = len(files) == 1 and len(head) < PEEK_BYTES
    if (is_whole or not early) and not any(server_log.STATEMENT.match(entry.message) for entry in early):
        raise Refused(server_log.NO_STATEMENTS)
    with files[-1].open("rb") as stream:
        stream.seek(max(0, files[-1].stat().st_size - PEEK_BYTES))
        late = [] if dumps.is_gzipped(files[-1]) else _entries(stream.read(), clock)
    seconds = late[-1].time - early[0].time if late else (early[-1].time - early[0].time) * max(1, size / len(head))
    return max(0, seconds), size, None


def _of_a_carried(files: list[Path]) -> tuple[float, float, list[str]]:
    head, states = carried_logs.peek(files[0]).encode(errors="replace"), [file.stat() for file in files]
    if not (early := _entries(head, Clock())):
        raise Refused(server_log.NO_STATEMENTS)
    size, edition = sum(each.st_size for each in states), fingerprint([(s.st_size, s.st_mtime_ns) for s in states])
    command = [sys.executable, "-m", carried_logs.__name__, edition, *map(str, files)]
    return abs(early[-1].time - early[0].time) * max(1, size / len(head)), size, command


def _entries(content: bytes, clock: Clock) -> list[server_log.Entry]:
    lines = io.StringIO(content.decode(errors="replace"), newline="\n")
    return [entry for entry in server_log.entries(lines, clock) if entry is not server_log.UNREAD]
