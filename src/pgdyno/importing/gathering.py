"""Sorts an import's files by kind, and reads them."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.importing import joining, probes, server_logs, servers
from pgdyno.importing.files import list_files
from pgdyno.importing.gathered import Gathered
from pgdyno.importing.options import Options
from pgdyno.importing.readers import (
    checkpoint_counts,
    dbt2,
    kinds,
    other_tools,
    pgbench_files,
    pgbench_logs,
    pgbench_summary,
    workbooks,
)
from pgdyno.importing.readers.results_table import read_results
from pgdyno.importing.readers.runs import Findings, Run, known
from pgdyno.importing.readers.server_log import Counted
from pgdyno.inputs.source import COMPRESSED, NothingToImport, Source
from pgdyno.matrix import goal
from pgdyno.model.records import Json

MAX_RUNS = 50_000
REFUSALS_SHOWN = 10
SUMMARY_READERS: dict[str, Callable[[Source, list[str]], Findings]] = {
    kinds.SUMMARY: pgbench_summary.read_summaries,
    kinds.DBT2: dbt2.read_summaries,
    kinds.SYSBENCH: other_tools.read_sysbench,
    kinds.HAMMERDB: other_tools.read_hammerdb,
}


def gather(paths: list[Path], options: Options, root: Path | None) -> Gathered:
    listing = list_files(paths, root)
    reading = _Reading(options)
    gathered = reading.gathered
    gathered.bundles, gathered.kinds = listing.bundles, [kinds.BUNDLE] * bool(listing.bundles)
    gathered.is_ordered_by_name = not listing.named
    for source in (sheet for file in listing.sources for sheet in workbooks.sheets_of(file)):
        with reading.noting_refusal(source):
            for kind in kinds.kinds_of(source):
                with reading.noting_refusal(source):
                    reading.read(kind, source)
    reading.finish(root)
    refusals = {source: error for source, error in reading.refusals.items() if source not in reading.used}
    # A workbook may have sheets of notes beside its results.
    named = {source.path for source in listing.named} - {source.path for source in reading.used}
    for source in (source for source in refusals if source.path in named):
        raise refusals[source]
    messages = [str(error) for error in refusals.values()]
    if len(messages) > REFUSALS_SHOWN:
        messages[REFUSALS_SHOWN:] = [f"{len(messages) - REFUSALS_SHOWN:,} more files hold no results"]
    if not gathered.kinds:
        raise BadInput("\n".join(messages if len(messages) == 1 else ["no file holds results:", *messages]))
    if not listing.bundles:  # The lab's own logs and plans lie beside its bundles.
        gathered.warnings += [f"passed over: {message}" for message in messages]
    gathered.title = paths[0].resolve().name if paths[0].is_dir() else COMPRESSED.sub("", paths[0].name)
    _check_runs(gathered, options)
    return gathered


class _Reading:
    """Some kinds are read a file at a time, and the others once all their files are known."""

    def __init__(self, options: Options) -> None:
        self.gathered, self._options = Gathered(), options
        self.used: set[Source] = set()
        self.refusals: dict[Source, NothingToImport] = {}
        self._files: dict[str, list[Source]] = defaultdict(list)
        self._summaries: dict[str, list[Run]] = defaultdict(list)
        self._counted: Counted | None = None
        self._server_logs = server_logs.ServerLogs(options.labels.get("host"))

    @contextlib.contextmanager
    def noting_refusal(self, source: Source) -> Iterator[None]:
        try:
            yield
        except NothingToImport as error:
            self.refusals.setdefault(source, error)

    def read(self, kind: str, source: Source) -> None:
        gathered, options = self.gathered, self._options
        if kind in SUMMARY_READERS:
            found = SUMMARY_READERS[kind](source, options.markers)
            self._summaries[kind] += found.runs
            gathered.add(found, source)
        elif kind == kinds.TABLE:
            table = read_results(source, options.decimal)
            gathered.add(table, source)
            gathered.goal = gathered.goal or _checked_goal(source, table.goal)
        elif kind == kinds.FSYNC:
            probes.read_probes(gathered, source, options.labels)
        elif kind == kinds.SERVER_LOG:
            self._server_logs.read(source)
        elif kind == kinds.COUNTS:
            self._counted = checkpoint_counts.read_counts(source)
        self._files[kind].append(source)
        self.used.add(source)
        gathered.kinds.append(kinds.DBT2 if kind == kinds.MIX_LOG else kind)

    def finish(self, root: Path | None) -> None:
        gathered, options = self.gathered, self._options
        included = servers.read_confs(gathered, self._files[kinds.CONF], root)
        self.used |= {source for source in self.refusals if source.path.resolve() in included}
        self.used |= self._server_logs.add_to(gathered)
        if self._counted:
            server_logs.add_counts(gathered, self._counted)
        self.used |= joining.mark_aborts(self._summaries[kinds.SUMMARY], self.refusals)
        shapes = [(s, pgbench_files.shape_of(s.head(pgbench_files.HEAD_BYTES))) for s in self._files[kinds.LOG]]
        if files := [(source, shape) for source, shape in shapes if shape]:
            logs = pgbench_logs.read_logs(files, options.extra_column, options.sampling_rate)
            logs.runs = joining.join_pgbench(self._summaries[kinds.SUMMARY], logs.runs)
            gathered.add(logs)
        for found in joining.join_dbt2(self._summaries[kinds.DBT2], self._files[kinds.MIX_LOG]):
            gathered.add(found)
        if stated := [
            run.stated for run in gathered.runs if "notpm" in run.stated and run not in self._summaries[kinds.HAMMERDB]
        ]:
            gathered.add(Findings(facts={**(stated[0] if len(stated) == 1 else {}), "dbt2_runs": stated}))
        if rows := [run for run in gathered.runs if run.repeat is not None]:
            names = {
                part: list(dict.fromkeys(n for run in rows for n in getattr(run, part)))
                for part in ("factors", "metrics")
            }
            table = [
                {key: getattr(run, key) for key in ("repeat", "host", "state", "factors", "metrics")} for run in rows
            ]
            gathered.add(Findings(facts={"trials": len(rows), **names, "rows": table}))
        joining.add_checkpoints(gathered.runs, gathered.server_log)


def _checked_goal(source: Source, keys: Json) -> Json:
    try:
        goal.resolve(keys)
    except BadInput as error:
        raise BadInput(f"{source.name}: {error}") from None
    return keys


def _check_runs(gathered: Gathered, options: Options) -> None:
    if len(gathered.runs) > MAX_RUNS:
        raise BadInput(f"an import may have at most {MAX_RUNS:,} runs")
    first: dict[str, Run] = {}
    for run in gathered.runs:
        labels = options.labels_of(run)
        if first.setdefault(run.key, run) is not run:
            gathered.warnings.append(f"{run.source.name}: a run is there twice, as in a quoted reply, and counts once")
        for key, value in labels.items():
            if str(stated := (run.factors | known({"host": run.host})).get(key, value)) != str(value):
                raise BadInput(f"label {key}: {run.source.name} states it already, as {stated}")
    gathered.runs = list(first.values())
    _refuse_twin_sheets(gathered.runs, options)
    # A table's warnings are stored with its trials; they are no news.
    caveats = Counter(
        (run.source.name, each.message) for run in gathered.runs if run.repeat is None for each in run.warnings
    )
    gathered.warnings += [f"{name}: {message}{f' ({n} runs)' * (n > 1)}" for (name, message), n in caveats.items()]


def _refuse_twin_sheets(runs: list[Run], options: Options) -> None:
    """Sheets such as `before` and `after` would pass for repeats of one configuration."""
    sheets: dict[object, Source] = {}
    for run in (run for run in runs if run.source.sheet and run.repeat is not None):
        place = run.source.path, run.host, run.repeat, str(run.factors | options.labels_of(run))
        if (other := sheets.setdefault(place, run.source)) != run.source:
            raise BadInput(
                f"{other.name} and sheet {run.source.sheet} have the same repeats and factors. "
                "If each is a configuration, give the label variant={file}, which takes the sheet's name"
            )
