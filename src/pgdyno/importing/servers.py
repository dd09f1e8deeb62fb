"""What an import says of a server's configuration."""

import re
from collections import defaultdict
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.importing.gathered import Gathered
from pgdyno.importing.readers.conf import AUTO, WHOLE, Conf, read_conf
from pgdyno.importing.readers.runs import Findings
from pgdyno.importing.readers.shown_settings import read_shown
from pgdyno.inputs.source import Source
from pgdyno.settings.notes import RESERVED
from pgdyno_agent.formats import conf as syntax

# These tie a file to its machine or may hold a password, and say nothing of performance.
PRIVATE = re.compile(
    r".*(conninfo|password|passphrase|secret|token|_key|_command|_file|_dir|_directory|_directories).*"
    r"|(ssl|krb|unix_socket|syslog|recovery_target|primary|lc)(_.*)?|cluster_name|log_filename|.*\..*"
)
HARMLESS = ("log_temp_files", "temp_file_limit", "max_files_per_process")
AUTO_NAME = re.compile(r"(?<![a-z])auto(?![a-z])", re.IGNORECASE)


def portable(settings: dict[str, str]) -> dict[str, str]:
    """The settings that are stored: those that could be in force on another machine."""
    return {
        name: value
        for name, value in settings.items()
        if syntax.NAME.fullmatch(name) and name not in RESERVED and (name in HARMLESS or not PRIVATE.fullmatch(name))
    }


def read_confs(gathered: Gathered, sources: list[Source], root: Path | None) -> set[Path]:
    """One configuration for each folder. Returns the real paths of the files that they include."""
    read = {source: read_shown(source) or read_conf(source.path, root) for source in sources}
    for source, conf in read.items():
        conf.layer = AUTO if conf.layer == WHOLE and AUTO_NAME.search(source.plain_name) else conf.layer
    included = {file for conf in read.values() for file in conf.files[1:]}
    folders = defaultdict(list)
    for source, conf in read.items():
        if conf.files[0] not in included:
            folders[source.path.parent].append(source)
    mains = [s for own in folders.values() for s in own if s.plain_name.lower() == "postgresql.conf"]
    autos = [s for own in folders.values() for s in own if read[s].layer != WHOLE]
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
    gathered.confs[folder], gathered.conf_layer = portable(settings), parts[0].layer
    warnings = [warning for part in parts for warning in part.warnings]
    gathered.add(Findings([], {"settings": settings}, warnings, sum(part.unreadable for part in parts)))
