"""Joins pgbench's log files, one for each thread, into runs."""

import os
import re
from collections.abc import Iterator

from pgdyno.errors import BadInput, option
from pgdyno.importing.readers.pgbench_files import AGGREGATE, LAG_TOTAL, RETRIES, SKIPPED, Shape, Thread, read_thread
from pgdyno.importing.readers.runs import UNKNOWN_RATE, Findings, Run, known, losses
from pgdyno.inputs.source import Source, unreadable_lines
from pgdyno.model.records import Caveat, Json
from pgdyno_agent.formats.files import fingerprint

# pgbench adds its process id to the prefix, and then each later thread's number.
FILE_NAME = re.compile(r"(.*?\.\d+)(?:\.(\d{1,4}))?(?:\.txt|\.log)?")
EXTRA_COLUMNS = ("lag", "retries")
THREADS_APART_US = 60_000_000
PAUSE_S = 3


def read_logs(files: list[tuple[Source, Shape]], extra_column: str | None, sampling_rate: float | None) -> Findings:
    joined: list[Thread] = []
    found, seen = Findings(), set()
    for source, shape in files:
        thread = read_thread(source, shape)
        if (key := (_key(thread), _thread_number(source) or 0)) in seen:
            found.warnings.append(f"{source.name} is a copy of another log, and was left out")
        elif run := next((run for run in reversed(joined) if _is_same_run(run, thread)), None):
            run.log.merge(thread.log)
            run.sources += thread.sources
            run.sampled |= thread.sampled
            run.tps = None if run.tps is None or thread.tps is None else run.tps + thread.tps
        else:
            joined.append(thread)
        seen.add(key)
    found.runs = [_run(thread, extra_column, sampling_rate) for thread in joined]
    found.unreadable = sum(thread.log.unreadable for thread in joined)
    logs = [run.stated for run in found.runs]
    found.facts = {**logs[0], "logs": logs} if len(logs) == 1 else {"logs": logs}
    return found


def _key(thread: Thread) -> str:
    log = thread.log
    return fingerprint([log.first_us, log.last_us, log.histogram.count, log.histogram.total, sorted(log.clients)])


def _thread_number(source: Source) -> int | None:
    name = FILE_NAME.fullmatch(source.plain_name)
    return int(name[2] or 0) if name else None


def _is_same_run(run: Thread, thread: Thread) -> bool:
    """Renamed files are one run's if they cover the same time with other clients."""
    one, other = run.sources[0], thread.sources[0]
    if one.path.parent != other.path.parent or run.shape != thread.shape:
        return False
    apart_us = max(run.log.first_us, thread.log.first_us) - min(run.log.last_us, thread.log.last_us)
    first, second = FILE_NAME.fullmatch(one.plain_name), FILE_NAME.fullmatch(other.plain_name)
    if first and second:
        return first[1] == second[1] and (apart_us < THREADS_APART_US or not run.log.seconds)
    shorter_us = min(each.log.last_us - each.log.first_us for each in (run, thread))
    return -apart_us > shorter_us / 2 and not run.log.clients & thread.log.clients


def _run(thread: Thread, extra_column: str | None, sampling_rate: float | None) -> Run:
    log, source, is_aggregate = thread.log, thread.sources[0], thread.shape.format == AGGREGATE
    count, scale = log.histogram.count, 1 if is_aggregate else 1 / (sampling_rate or 1)
    if not count + log.failed + log.skipped + len(log.seconds):
        raise BadInput(f"{source.name} looks like a pgbench log, but {unreadable_lines(log.unreadable)}")
    seconds = (log.last_us - log.first_us) / 1e6 if log.seconds else None
    # An aggregate log counts failures only with --failures-detailed, so there 0 says nothing.
    failed = (log.failed or None) if is_aggregate else log.failed
    skipped = None if is_aggregate and thread.shape.columns <= SKIPPED else log.skipped
    counts = known({"transactions": count, "failed": failed, "skipped": skipped})
    run = Run(_key(thread), source, log.histogram.metrics(), {"tool": "pgbench"})
    run.warnings = list(_gaps(thread))
    if thread.sampled or scale != 1:
        # The worst of a sample is not the run's.
        run.metrics = {name: value for name, value in run.metrics.items() if name not in ("max_ms", "tenth_worst_ms")}
    if thread.sampled and not sampling_rate:
        run.warnings.append(
            Caveat("sampled", "the log is only a sample: no worst latency, and no tps without its sampling rate")
        )
    else:
        run.metrics |= {name: round(value * scale) for name, value in counts.items()}
        tps = thread.tps if is_aggregate else count * scale / seconds if seconds else None
        if tps is None:
            run.warnings.append(Caveat("no_times", "the log does not show how long it ran, so its tps is unknown"))
        elif _is_several_runs(thread):
            pause = f"nothing ran for {log.longest_silence_s():,} s, as if the file held several runs"
            run.warnings.append(Caveat("several_runs", f"{pause}, so its tps is unknown"))
        else:
            run.metrics["tps"], run.details["series"] = tps, log.series(scale)
    if not count:
        run.warnings.append(Caveat("aborted", "the run finished no transaction"))
    if log.histogram.buckets:
        run.details["histogram"] = log.histogram.to_json()
    if seconds:
        run.started, run.finished = log.first_us / 1e6, log.last_us / 1e6
    if log.clients == set(range(len(log.clients) or 1)):
        run.workload["clients"] = len(log.clients)
    run.stated = {"format": thread.shape.format, "files": [each.name for each in thread.sources], "transactions": count}
    run.stated |= {"failed": failed, "skipped": skipped, "tps": run.metrics.get("tps"), "duration_s": seconds}
    run.stated |= {"max_latency_us": log.histogram.worst[0] if count else None, **log.histogram.metrics()}
    run.stated |= _extras(thread, extra_column, run)
    run.warnings += losses(counts)
    return run


def _is_several_runs(thread: Thread) -> bool:
    """A stall would show as a latency, and a low rate as many such gaps."""
    log = thread.log
    usual_s = (log.last_us - log.first_us) / 1e6 / max(1, log.histogram.count)
    silence_s = log.longest_silence_s()
    return silence_s > max(log.histogram.worst, default=0) / 1e6 + PAUSE_S and silence_s > 30 * usual_s


def _gaps(thread: Thread) -> Iterator[Caveat]:
    threads = {number for source in thread.sources if (number := _thread_number(source)) is not None}
    first = thread.sources[0]
    name = FILE_NAME.fullmatch(first.plain_name)
    following = [first.path.with_name(f"{name[1]}.{len(threads)}{end}") for end in ("", ".gz")] if name else []
    if any(map(os.path.exists, following)) or any(
        numbers and len(numbers) <= max(numbers) for numbers in (threads, thread.log.clients)
    ):
        yield Caveat("partial", "some threads' files are missing, so it counts only part of the load")
    if thread.log.unreadable:
        yield Caveat("unreadable", unreadable_lines(thread.log.unreadable))


def _extras(thread: Thread, extra_column: str | None, run: Run) -> Json:
    """--rate adds a column of lag and --max-tries one of retries. With only one of them, a row does not say which."""
    log, totals = thread.log, thread.log.totals_after_sixth
    if thread.shape.format == AGGREGATE:
        lag, retries = totals.get(LAG_TOTAL) or None, totals.get(RETRIES)
    elif len(totals) == 1:
        meaning = "lag" if log.skipped else extra_column
        if meaning is None:
            problem = "its seventh column is either the lag of --rate or the retries of --max-tries, and was left out"
            run.warnings.append(
                Caveat(
                    "ambiguous",
                    f"{problem}; give {option('extra_column', 'lag')} or {option('extra_column', 'retries')}",
                )
            )
            return {"lag_ms": None, "retries": None}
        lag, retries = (totals[6], None) if meaning == "lag" else (None, totals[6])
    else:
        lag, retries = totals.get(6), totals.get(7)
    run.workload["rate"] = "none" if lag is None else UNKNOWN_RATE
    return {"lag_ms": None if lag is None else lag / max(1, log.histogram.count) / 1000, "retries": retries}
