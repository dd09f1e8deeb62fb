"""What an import says of a server: its configuration, and the checkpoints in its logs."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Final

from pgdyno.errors import BadInput
from pgdyno.importing.gathered import Gathered
from pgdyno.importing.readers.conf import Conf, read_conf
from pgdyno.importing.readers.kinds import SERVER_LOG
from pgdyno.importing.readers.runs import Findings
from pgdyno.importing.readers.server_log import ServerLog, read_server_log
from pgdyno.importing.readers.source import NothingToImport, Source, unreadable_lines
from pgdyno.matrix.settings import RESERVED
from pgdyno.results.checkpoint_log import Logged, paired
from pgdyno_agent.formats import conf as syntax

# These tie a file to its machine or may hold a password, and say nothing of performance.
PRIVATE = re.compile(
    r".*(conninfo|password|passphrase|secret|token|_key|_command|_file|_dir|_directory|_directories).*"
    r"|(ssl|krb|unix_socket|syslog|recovery_target|primary|lc)(_.*)?|cluster_name|log_filename|.*\..*"
)
HARMLESS = ("log_temp_files", "temp_file_limit", "max_files_per_process")
AUTO_NAME = re.compile(r"auto(?![a-z])", re.IGNORECASE)
FIGURES: Final = ("buffers", "write_s", "sync_s", "total_s")


def portable(settings: dict[str, str]) -> dict[str, str]:
    """The settings that are stored: those that could be in force on another machine."""
    return {
        name: value
        for name, value in settings.items()
        if syntax.NAME.fullmatch(name) and name not in RESERVED and (name in HARMLESS or not PRIVATE.fullmatch(name))
    }


def read_confs(gathered: Gathered, sources: list[Source], root: Path | None) -> set[Path]:
    """One configuration for each folder. Returns the real paths of the files that they include."""
    read = {source: read_conf(source.path, root) for source in sources}
    included = {file for conf in read.values() for file in conf.files[1:]}
    folders = defaultdict(list)
    for source, conf in read.items():
        if conf.files[0] not in included:
            folders[source.path.parent].append(source)
    mains = [s for own in folders.values() for s in own if s.plain_name.lower() == "postgresql.conf"]
    autos = [s for own in folders.values() for s in own if AUTO_NAME.search(s.plain_name)]
    for folder, own in folders.items():
        others = [source for source in own if source not in autos]
        if mains and not set(own) & set(mains):  # Such as a conf.d that nothing includes.
            others = []
        elif len(others) > 1 and not mains:
            names = " and ".join(source.name for source in others[:2])
            raise BadInput(f"{names} are separate configurations; import each under a name of its own")
        chosen = [source for source in others if source in mains or not mains]
        # Debian keeps ALTER SYSTEM's file in another folder.
        chosen += [s for s in autos if (s in own or len(mains) == 1) and (chosen or not mains)]
        if chosen:
            _add_conf(gathered, folder, [read[source] for source in chosen])
        for source in (s for s in own if s not in chosen and (s not in autos or len(mains) > 1)):
            gathered.warnings.append(f"{source.name}: postgresql.conf does not include it, so it was left out")
    return included


def _add_conf(gathered: Gathered, folder: Path, parts: list[Conf]) -> None:
    """ALTER SYSTEM's file has the last word, whether it was found beside the main file or named."""
    settings = {name: value for part in parts for name, value in part.settings.items()}
    gathered.confs[folder] = portable(settings)
    warnings = [warning for part in parts for warning in part.warnings]
    gathered.add(Findings([], {"settings": settings}, warnings, sum(part.unreadable for part in parts)))


class ServerLogs:
    """One server's logs. A checkpoint may start in one file and end in the next."""

    def __init__(self) -> None:
        self._logs: dict[Source, ServerLog] = {}
        self._quiet: set[Source] = set()

    def read(self, source: Source) -> None:
        log = read_server_log(source)
        if log.events:
            self._logs[source] = log
            return
        self._quiet.add(source)
        cause = f"{unreadable_lines(log.unreadable)}" if log.unreadable else "is log_checkpoints on?"
        raise NothingToImport(f"{source.name} is a server log, but no checkpoint was found in it: {cause}")

    def add_to(self, gathered: Gathered) -> set[Source]:
        """Returns the logs that had no checkpoint, which is no fault beside others that have."""
        logs = list(self._logs.values())
        if not logs:
            return set()
        ends = [event for log in logs for event in log.events if "buffers" in event]
        if not ends:
            problem = f"{next(iter(self._logs)).name}: a checkpoint starts in it, but no completion could be read"
            gathered.kinds = [kind for kind in gathered.kinds if kind != SERVER_LOG]
            if not gathered.kinds:
                raise BadInput(problem)
            gathered.warnings.append(problem)
            return set()
        for source, log in self._logs.items():
            warnings = [unreadable_lines(log.unreadable)] if log.unreadable else []
            gathered.add(Findings(warnings=warnings, unreadable=log.unreadable), source)
        events = [event for log in logs for event in _oldest_first(log)]
        if all(event["time"] is not None for event in events):
            events = sorted(_distinct(events), key=lambda event: event["time"] or 0)
        else:
            gathered.warnings.append("some checkpoints have no time; put %m or %t in log_line_prefix")
        checkpoints = paired(events)
        gathered.facts |= {"completed": len(ends), **{name: [end[name] for end in ends] for name in FIGURES}}
        gathered.facts["causes"] = [each["cause"] for each in checkpoints if "buffers" in each]
        gathered.server_log = {
            "checkpoints": checkpoints,
            "changes": [change for log in logs for change in log.changes],
            "versions": max(log.versions for log in logs),
            "exact_times": all(log.exact_times for log in logs),
        }
        return self._quiet


def _oldest_first(log: ServerLog) -> list[Logged]:
    times = [event["time"] for event in log.events if event["time"] is not None]
    return log.events[::-1] if times and times[0] > times[-1] else log.events


def _distinct(events: list[Logged]) -> list[Logged]:
    """A server may write each message to several logs."""
    return list({tuple(event.items()): event for event in events}.values())
