"""Files that tell of the same run make one trial, so that the run is not counted twice."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pgdyno.importing.readers import dbt2
from pgdyno.importing.readers.pgbench_summary import NoSummary
from pgdyno.importing.readers.runs import Findings, Run
from pgdyno.importing.readers.server_log import LoggedHistory
from pgdyno.inputs.source import NothingToImport, Source
from pgdyno.model.records import Caveat
from pgdyno.results.checkpoint_log import as_checkpoint

STREAM = re.compile(r"(?i)std(err|out)|err(ors?)?|out(put)?|\.(txt|log)$|[._-]")
NOTPM_TOLERANCE = 0.02
ANSWERED_BY_A_SUMMARY = ("ambiguous", "no_times", "failed", "rate_not_kept")


def mark_aborts(summaries: list[Run], refusals: dict[Source, NothingToImport]) -> set[Source]:
    """run1.err goes with run1.out. Returns the files of standard error that found their summary."""

    def place(source: Source) -> tuple[Path, str]:
        return source.path.parent, STREAM.sub("", source.plain_name)

    by_place = defaultdict(list)
    for run in summaries:
        by_place[place(run.source)].append(run)
    matched = {s: error for s, error in refusals.items() if isinstance(error, NoSummary) and place(s) in by_place}
    for source, error in matched.items():
        for run in (run for run in by_place[place(source)] if error.aborted and not run.aborted):
            run.warnings.append(Caveat("aborted", f"{source.name} tells of an abort"))
            run.stated["aborted"] = True
    return set(matched)


def join_pgbench(summaries: list[Run], logs: list[Run]) -> list[Run]:
    """A summary takes its log's percentiles and series. Returns the logs that have no summary."""
    alone, free = [], list(summaries)
    for log in logs:
        near = [run for run in free if run.source.path.parent == log.source.path.parent]
        only_pair = len(near) == 1 and sum(each.source.path.parent == log.source.path.parent for each in logs) == 1
        matches = [run for run in near if _is_log_of(log, run, only_pair)]
        if not matches:
            alone.append(log)
            continue
        run = min(matches, key=lambda run: run.metrics["transactions"] - log.stated["transactions"])
        free.remove(run)
        # Without -P, a summary's mean is worked out from its tps. The log's is measured.
        run.metrics = log.metrics | run.metrics | {n: v for n, v in log.metrics.items() if n.endswith("_ms")}
        run.details, run.started, run.finished = run.details | log.details, log.started, log.finished
        run.warnings += [each for each in log.warnings if each.code not in ANSWERED_BY_A_SUMMARY]
    return alone


def _is_log_of(log: Run, summary: Run, only_pair: bool) -> bool:
    """A log lacks what ended after time was up, and an aggregate one its whole last interval."""
    if "transactions" not in summary.metrics:
        return False
    missing = summary.metrics["transactions"] - log.stated["transactions"]
    if any(warning.code == "sampled" for warning in log.warnings):
        return only_pair
    if log.stated["format"] == "aggregate":
        return bool(only_pair and 0 <= missing <= log.stated["transactions"])
    return bool(0 <= missing <= int(summary.workload.get("clients", 0)))


def join_dbt2(summaries: list[Run], mix_logs: list[Source]) -> Iterator[Findings]:
    """The kit writes its summary in or above its logs' folders. The logs' figures are the finer ones."""
    by_folder = defaultdict(list)
    for run in summaries:
        by_folder[run.source.path.parent].append(run)
    runs = defaultdict(list)
    for source in mix_logs:
        runs[next((f for f in source.path.parents if f in by_folder), source.path.parent)].append(source)
    for folder, sources in runs.items():
        for group in dbt2.group_by_time(sources):
            found = dbt2.read_mix_logs(group)
            logged = found.runs[0]
            notpm = logged.metrics["notpm"]
            same = [run for run in by_folder[folder] if abs(run.metrics["notpm"] - notpm) <= NOTPM_TOLERANCE * notpm]
            if same or (len(by_folder[folder]) == 1 and len(group) == len(sources)):
                summary = min(same or by_folder[folder], key=lambda run: abs(run.metrics["notpm"] - notpm))
                found.runs = []
                if not same:
                    problem = (
                        f"its logs give {notpm:,.0f} NOTPM, so some may be missing; the summary's figures are used"
                    )
                    summary.warnings += [
                        Caveat("partial", problem),
                        *(w for w in logged.warnings if w.code == "aborted"),
                    ]
                    summary.stated["aborted"] = summary.aborted
                    continue
                for part in ("metrics", "warnings", "stated", "details", "started", "finished"):
                    setattr(summary, part, getattr(logged, part))
            yield found


def add_checkpoints(runs: list[Run], server_log: LoggedHistory | None) -> None:
    """A run whose log has times shows the server's checkpoints on its timeline."""
    if not server_log or not server_log["exact_times"]:
        return
    timed = [as_checkpoint(each) for each in server_log["checkpoints"] if each["start"] is not None]
    for run in runs:
        if run.started and run.finished:
            run.details["checkpoints"] = [
                each.timed_from(run.started)
                for each in timed
                if each.start <= run.finished and each.start + (each.total_s or 0) >= run.started
            ]
