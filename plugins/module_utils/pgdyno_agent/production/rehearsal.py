"""Has a server's own program read settings, and start with them, before any of the server's files is touched.

The start is in a scratch data directory without WAL. So the postmaster loads its libraries, certificates and
pg_hba.conf, opens its sockets and makes its shared memory, and then ends when its startup process finds nothing to run.
"""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from ..cluster.settings import reasons_in
from ..formats import conf
from ..formats.errors import Refused
from ..formats.files import read_optional
from ..host import facts
from ..system import commands
from .launch import Launch, adopt_limits, postmaster
from .live_server import LiveServer, Row

SIZE, SIZE_SINCE = "shared_memory_size", 15
# They would lead the rehearsal to the real server's files.
PLACES = re.compile(r"data_directory|(config|hba|ident|external_pid)_file")
CERTIFICATES = re.compile(r"ssl_\w+_(file|dir)")
# It must not take the running server's memory, nor write to its log.
MODEST = {"shared_buffers": "1MB", "wal_buffers": "64kB", "huge_pages": "off", "min_dynamic_shared_memory": "0"}
LEGIBLE = {"logging_collector": "off", "log_destination": "stderr", "log_min_messages": "warning", "lc_messages": "C"}
HUGE_PAGES, STRICT_OVERCOMMIT = Path("/sys/kernel/mm/hugepages"), "2"

LEGIBLE |= {"log_line_prefix": "", "log_error_verbosity": "default"}
CAME_THROUGH, WORKER_LEFT_OUT = "startup process (PID", "too many background workers"
AUTOMATIC = ("-1", "0")
PATIENCE_S = 120


class Rehearsal:
    def __init__(self, server: LiveServer, launch: Launch) -> None:
        self._server, self._launch, self._data = server, launch, Path(launch["data"])
        adopt_limits(launch)  # max_stack_depth, for one, is checked against them.
        self._known: dict[tuple[str, str], str | None] = {}

    def _run(self, filed: dict[str, str], options: dict[str, str], *words: str) -> subprocess.CompletedProcess[str]:
        owner = self._server.as_owner
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "data")
            for entry in self._data.iterdir():
                if entry.is_dir() and entry.name != "pg_wal":
                    (folder / entry.name).mkdir(parents=True)
            for copied in ("PG_VERSION", "global/pg_control"):
                shutil.copyfile(self._data / copied, folder / copied)
            kept = {name: value for name, value in filed.items() if not PLACES.fullmatch(name)}
            (folder / "postgresql.conf").write_text(conf.render(kept), encoding="utf-8")
            (folder / "postgresql.auto.conf").touch()
            shutil.copymode(self._data, folder)
            for path in [*Path(scratch).rglob("*"), Path(scratch)] if owner else ():
                os.chown(path, owner["user"], owner["group"])
            command = [
                self._launch["program"],
                "-D",
                folder,
                *(f"--{name}={options[name]}" for name in options),
                *words,
            ]
            environment = {**self._launch["environment"], "LC_ALL": "C", "LANGUAGE": ""}
            environment.pop("NOTIFY_SOCKET", None)
            try:
                ran = commands.attempt(command, env=environment, start_new_session=True, timeout=PATIENCE_S, **owner)
            except subprocess.TimeoutExpired:
                raise Refused(f"a rehearsal of the server's start did not end within {PATIENCE_S} s") from None
        ran.stderr = ran.stderr.replace(str(folder), str(self._data))
        return ran

    def check_values(self, settings: dict[str, str]) -> None:
        if places := list(filter(PLACES.fullmatch, settings)):
            raise Refused(f"pgdyno does not move a server's files, as {places[0]} would")
        if (result := self._run(settings, {}, "-C", "port")).returncode != 0:
            raise Refused(f"this server rejects the settings: {reasons_in(result.stderr).strip()}")

    def check_start(self, filed: dict[str, str], rows: dict[str, Row]) -> None:
        """`filed` is all that the server's files will hold."""
        given = {name: row["setting"] or "" for name, row in rows.items() if row["source"] == "command line"}
        then = {**{name: row["setting"] or "" for name, row in rows.items()}, **filed, **given}
        options = {name: value for name, value in given.items() if not PLACES.fullmatch(name)} | LEGIBLE
        options |= {name: str(self._data / then[name]) for name in then if CERTIFICATES.fullmatch(name) and then[name]}
        options |= {name: str(rows[name]["setting"]) for name in ("hba_file", "ident_file")}
        if then.get("ssl_passphrase_command") and not conf.boolean(then["ssl_passphrase_command_supports_reload"]):
            options["ssl"] = "off"  # That command asks a person.
        size = self._shared_bytes(filed, options, then)
        if cause := shortage(self._launch, size, then) or self._obstacle(then):
            raise Refused(f"the server would not start with these settings: {cause}")
        options |= {name: value for name, value in MODEST.items() if name in rows}
        options |= {"port": _free_port()} if then["port"] == rows["port"]["setting"] else {}
        # A library that sessions cannot load would lock everybody out.
        local = [name if "/" in name else f"plugins/{name}" for name in _listed(then["local_preload_libraries"])]
        libraries = [*_listed(then["shared_preload_libraries"]), *_listed(then["session_preload_libraries"])]
        libraries += [re.sub("^plugins/", "$libdir/plugins/", name) for name in local]
        options["shared_preload_libraries"] = ",".join(f'"{name}"' for name in libraries)
        log = self._run(filed, options).stderr
        if CAME_THROUGH not in log:
            raise _would_not_start(log)
        if WORKER_LEFT_OUT in log and then["max_worker_processes"] != rows["max_worker_processes"]["setting"]:
            raise Refused(f"max_worker_processes = {then['max_worker_processes']} leaves out an extension's worker")

    def _shared_bytes(self, filed: dict[str, str], options: dict[str, str], then: dict[str, str]) -> int:
        if self._server.places["version"] < SIZE_SINCE:
            return int(self.as_read("shared_buffers", then["shared_buffers"]) or 0) * int(then["block_size"])
        if (result := self._run(filed, options, "-C", SIZE)).returncode != 0:
            raise _would_not_start(result.stderr)
        return int(result.stdout.split()[-1]) << 20

    def _obstacle(self, then: dict[str, str]) -> str | None:
        """What only the real data directory can show."""
        signals = [name for name in ("standby.signal", "recovery.signal") if (self._data / name).exists()]
        if self._server.places["standby"] != bool(signals):
            return (
                f"{signals[0]} would put it into recovery" if signals else "standby.signal has gone, which promotes it"
            )
        logs = self._data / then["log_directory"]
        writable = ["test", "-w", logs if logs.exists() else logs.parent]
        if conf.boolean(then["logging_collector"]) and commands.attempt(writable, **self._server.as_owner).returncode:
            return f"it could not write to its log_directory, {logs}"
        return None

    def as_read(self, name: str, value: str) -> str | None:
        """The value as pg_settings would have it, or None if the server does not take it."""
        if PLACES.fullmatch(name):
            return os.path.normpath(value) if value else value
        if (name, value) not in self._known:
            result = self._run({name: value}, {}, "-C", name)
            self._known[name, value] = result.stdout.removesuffix("\n") if result.returncode == 0 else None
        return self._known[name, value]

    def differs(self, name: str, value: str, row: Row) -> bool:
        if value in (row["setting"], row["value"]):
            return False
        if "." in name:
            return _differs_for_an_extension(value, row)
        read = self.as_read(name, value)
        if read in AUTOMATIC and row["type"] == "integer" and row["source"] in ("default", "override"):
            return row["default"] != read  # The server has worked one out.
        return read != (row["setting"] or "")


def _differs_for_an_extension(value: str, row: Row) -> bool:
    """`postgres -C` loads no extension, so it would give the text back as it is."""
    running = row["setting"] or ""
    if row["type"] in ("integer", "real") and (number := conf.in_unit(value, row["unit"])) is not None:
        return float(running) != (round(number) if row["type"] == "integer" else float(f"{number:g}"))
    if row["type"] in ("bool", "enum"):
        return value.lower() != running.lower() and not (None is not conf.boolean(value) == conf.boolean(running))
    return True


def _listed(text: str) -> list[str]:
    return [name for part in text.split(",") if (name := part.strip().strip('"'))]


def _free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return str(probe.getsockname()[1])


def _would_not_start(log: str) -> Refused:
    """The line at fault is in the messages before the FATAL one."""
    routine = r"starting PostgreSQL|listening on|database system is shut down"
    said = re.findall(rf"(?:FATAL|postgres|LOG|CONTEXT): +(?! |{routine})(.*)", log) or [log.strip()]
    return Refused(f"the server would not start with these settings: {'; '.join(said[-4:])}")


def shortage(launch: Launch, size: int, then: dict[str, str]) -> str | None:
    memory, needs = facts.memory(), f"it would need {size >> 20:,} MB of shared memory"
    if size > memory["MemTotal"]:
        return f"{needs}, and the host has {memory['MemTotal'] >> 20:,} MB"
    page = int(conf.in_unit(then.get("huge_page_size", "0"), "kB") or 0) << 10 or memory.get("Hugepagesize", 0)
    in_huge_pages = _free_in_pages_of(page) + _mapped(launch, "/anon_hugepage")
    if conf.boolean(then["huge_pages"]):
        if then["shared_memory_type"].lower() != "mmap":
            return "huge_pages = on takes shared_memory_type = mmap"
        return f"{needs} in huge pages, and {in_huge_pages >> 20:,} MB are to be had" if size > in_huge_pages else None
    if read_optional(Path("/proc/sys/vm/overcommit_memory")) == STRICT_OVERCOMMIT:
        room = max(0, memory["CommitLimit"] - memory["Committed_AS"]) + _mapped(launch, "/dev/zero|/SYSV")
        if size >> 20 > (room >> 20) + 1 and (then["huge_pages"].lower() != "try" or size > in_huge_pages):
            return f"{needs}, and vm.overcommit_memory = 2 leaves {room >> 20:,} MB"
    return None


def _free_in_pages_of(page: int) -> int:
    def count(name: str) -> int:
        return int(read_optional(HUGE_PAGES / f"hugepages-{page >> 10}kB" / f"{name}_hugepages") or 0)

    return page * (count("free") - count("resv") + max(0, count("nr_overcommit") - count("surplus")))


def _mapped(launch: Launch, names: str) -> int:
    found = postmaster(launch["data"])
    maps = (found and read_optional(Path(f"/proc/{found[0]}/maps"))) or ""
    spans = re.findall(rf"^(\w+)-(\w+) ...s .* (?:{names})", maps, re.MULTILINE)
    return sum(int(end, 16) - int(start, 16) for start, end in spans)
