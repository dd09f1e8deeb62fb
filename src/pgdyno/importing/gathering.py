"""Sorts an import's files by kind, and reads them."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.importing import joining, probes, servers
from pgdyno.importing.files import list_files
from pgdyno.importing.gathered import Gathered
from pgdyno.importing.options import Options
from pgdyno.importing.readers import dbt2, kinds, pgbench_files, pgbench_logs, pgbench_summary
from pgdyno.importing.readers.results_table import read_results
from pgdyno.importing.readers.runs import Findings, Run, known
from pgdyno.importing.readers.source import NothingToImport, Source
from pgdyno.matrix import goal
from pgdyno.model.records import Json

MAX_RUNS = 50_000
REFUSALS_SHOWN = 10


def gather(paths: list[Path], options: Options) -> Gathered:
    listing = list_files(paths, options.root)
    reading = _Reading(options)
    gathered = reading.gathered
    gathered.bundles, gathered.kinds = listing.bundles, [kinds.BUNDLE] * bool(listing.bundles)
    for source in listing.sources:
        with reading.noting_refusal(source):
            for kind in kinds.kinds_of(source):
                with reading.noting_refusal(source):
                    reading.read(kind, source)
    reading.finish()
    refusals = {source: error for source, error in reading.refusals.items() if source not in reading.used}
    for source in (source for source in refusals if source in listing.named):
        raise refusals[source]
    messages = [str(error) for error in refusals.values()]
    if len(messages) > REFUSALS_SHOWN:
        messages[REFUSALS_SHOWN:] = [f"{len(messages) - REFUSALS_SHOWN:,} more files hold no results"]
    if not gathered.kinds:
        raise BadInput("\n".join(messages if len(messages) == 1 else ["no file holds results:", *messages]))
    if not listing.bundles:  # The lab's own logs and plans lie beside its bundles.
        gathered.warnings += [f"passed over: {message}" for message in messages]
    gathered.title = paths[0].resolve().name if paths[0].is_dir() else paths[0].name.removesuffix(".gz")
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
        self._server_logs = servers.ServerLogs()

    @contextlib.contextmanager
    def noting_refusal(self, source: Source) -> Iterator[None]:
        try:
            yield
        except NothingToImport as error:
            self.refusals.setdefault(source, error)

    def read(self, kind: str, source: Source) -> None:
        gathered, options = self.gathered, self._options
        if kind in (kinds.SUMMARY, kinds.DBT2):
            reader = pgbench_summary if kind == kinds.SUMMARY else dbt2
            found = reader.read_summaries(source, options.markers)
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
        self._files[kind].append(source)
        self.used.add(source)
        gathered.kinds.append(kinds.DBT2 if kind == kinds.MIX_LOG else kind)

    def finish(self) -> None:
        gathered, options = self.gathered, self._options
        included = servers.read_confs(gathered, self._files[kinds.CONF], options.root)
        self.used |= {source for source in self.refusals if source.path.resolve() in included}
        self.used |= self._server_logs.add_to(gathered)
        self.used |= joining.mark_aborts(self._summaries[kinds.SUMMARY], self.refusals)
        shapes = [(s, pgbench_files.shape_of(s.head(pgbench_files.HEAD_BYTES))) for s in self._files[kinds.LOG]]
        if files := [(source, shape) for source, shape in shapes if shape]:
            logs = pgbench_logs.read_logs(files, options.extra_column, options.sampling_rate)
            logs.runs = joining.join_pgbench(self._summaries[kinds.SUMMARY], logs.runs)
            gathered.add(logs)
        for found in joining.join_dbt2(self._summaries[kinds.DBT2], self._files[kinds.MIX_LOG]):
            gathered.add(found)
        if stated := [run.stated for run in gathered.runs if "notpm" in run.stated]:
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
    # A table's warnings are stored with its trials; they are no news.
    caveats = Counter(
        (run.source.name, each.message) for run in gathered.runs if run.repeat is None for each in run.warnings
    )
    gathered.warnings += [f"{name}: {message}{f' ({n} runs)' * (n > 1)}" for (name, message), n in caveats.items()]
