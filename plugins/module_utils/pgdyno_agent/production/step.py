"""Works out what one run would do to a server: its files, its sysctls, and whether that takes a restart."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path

from ..formats.applied import Change, Values
from ..formats.errors import LabError
from ..formats.files import fingerprint
from ..system import processes, sysctl
from ..system.edits import Edit
from . import checks, kernel, others, replication
from . import launch as launches
from .live_server import ALTER_SYSTEM, OF_THE_SESSION, LiveServer, Row
from .record import RECORD, Record, new_change
from .rehearsal import Rehearsal

REPLAY_PATIENCE_S = 60


class Step:
    """It changes nothing. It starts as the step that leaves the record as it is."""

    def __init__(self, server: LiveServer) -> None:
        self.server, self.rows, self._lines = server, server.rows(), server.lines()
        self.launch = launches.of(server)
        self.rehearsal = Rehearsal(server, self.launch)
        self.old = self.new = Record.read(server.config_file, self._lines)
        self.is_idle = True
        self.names: list[str] = []
        self.held: dict[str, str] = {}
        self.sysctls: dict[str, int] = {}
        self.warnings: list[str] = []
        self._kernel_edits: list[Edit] = []

    def add(self, settings: dict[str, str], sysctls: dict[str, int], evidence: list[str]) -> None:
        self.names, self.is_idle = list(settings), False
        self.warnings += checks.unlike(
            self.server, self.server.params.get("measured_on") or {}, self.rows, self.rehearsal
        )
        checks.refuse_if_unsafe(self.server, settings, self.rows, self._lines)
        self.rehearsal.check_values(settings)
        change = new_change({**settings}, sysctls, evidence) | {"author": self.server.params.get("author") or ""}
        change["before"] = {name: self.rows[name]["value"] if name in self.rows else None for name in settings}
        if sysctls:
            file = Path(self.server.params["sysctl_file"])
            change["sysctl_file_before"], change["sysctls_before"] = kernel.kept_in(file), kernel.ways_back(sysctls)
            self._set_kernel(sysctls, kernel.laid_over(kernel.kept_in(file), sysctls))
            self.warnings += kernel.overridden_at_boot(file, sysctls)
        if not (
            settings.items() <= self.old.settings.items() and sysctls.items() <= change["sysctl_file_before"].items()
        ):
            self.new = self.old.plus(change)
        self.warnings += checks.without_effect(self.server, settings, self.rows)

    def undo_waits(self) -> bool:
        return any(self.waiting().keys() & change["settings"] for change in self.old.last_undone)

    def to_undo(self, requests: Collection[str]) -> Change | None:
        """The last change, unless one of these requests has taken one back already, or a restart can finish an undo."""
        for latest in self.old.last_undone[-1:]:
            if latest.get("undone_by") in requests or (self.server.params["restart"] and self.undo_waits()):
                return latest
        return self.old.standing[-1] if self.old.standing else None

    def undo(self, change: Change, request: str) -> None:
        """For one that is undone already, there is at most a restart left to do."""
        self.names, self.is_idle = list(change["settings"]), False
        checks.refuse_if_unsafe(self.server, [], self.rows, self._lines)
        if not change["undone"] or (self.server.params["restart"] and self.undo_waits()):
            self.new = self.old.without(change, request, self.server.params.get("author") or "")
        if change["sysctls"] and not change["undone"]:
            self._set_kernel(kernel.checked(change["sysctls_before"]), kernel.checked(change["sysctl_file_before"]))

    def fingerprint(self, asked: object, names: Collection[str]) -> str:
        """Of all that decides what a run does: what is asked, the record, the files, and the values in force."""
        running = {name: self.rows[name]["setting"] for name in {*names, *self.old.names} if name in self.rows}
        filed = [(line["name"], line["value"], line["file"]) for line in self._lines]
        return fingerprint([asked, self.old.changes, filed, running, self.server.places["standby"]])[:8]

    def _set_kernel(self, values: dict[str, int], kept: dict[str, int]) -> None:
        self.sysctls = {name: value for name, value in values.items() if sysctl.read_all().get(name) != value}
        self._kernel_edits = [kernel.edit(Path(self.server.params["sysctl_file"]), kept)]

    def hold_back(self, follows_primary: bool) -> None:
        """What a standby cannot lower yet."""
        if not self.server.places["standby"]:
            return
        if follows_primary:
            processes.wait_until(lambda: not replication.too_low(self.launch, self._shared()), REPLAY_PATIENCE_S, 0.2)
        self.held = replication.too_low(self.launch, self._shared())

    def refuse_if_harmful(self, restarting: bool) -> None:
        """Every change must leave a server that would start again, whether or not it restarts the server itself."""
        server, own_file, filed = self.server, str(self.old.file), self._filed()
        others.refuse_errors(self._lines, own_file)
        pending = others.not_in_force(server, self.rehearsal, self.rows, self._lines, own_file, self.new.settings)
        # An undo may be urgent, and a reload leaves alone what waits for a restart.
        is_urgent = server.params.get("action") == "undo" and not restarting
        others.refuse_pending([each for each in pending if not (is_urgent and each[1])])
        waiting = {name: value for name, value in self.waiting().items() if restarting or name in self.names}
        read = {name: self.rehearsal.as_read(name, value) for name, value in waiting.items()}
        if changed := {name: value for name, value in read.items() if value is not None}:
            checks.refuse_too_low(server, self.rows, filed, changed)
        self.rehearsal.check_start(filed, self.rows)
        self.warnings += [*others.unloaded_rules(server, self.rows), *self._brought_back()]

    def _brought_back(self) -> Iterator[str]:
        """The include moves to the end of postgresql.conf, past any line that was added since."""
        last = {line["name"]: line for line in self._lines}
        for name, value in self.new.settings.items():
            line = last.get(name)
            if line and name not in self.names and line["value"] != value == self.by_the_files()[name]:
                yield f"pgdyno's {name} = {value} comes back into force, over {line['file']}:{line['line']}."

    def hold_as_the_file_does(self) -> None:
        own = {str(line["name"]): line["value"] or "" for line in self._lines if line["file"] == str(self.old.file)}
        self.held = {name: value for name, value in own.items() if self.old.settings.get(name) != value}

    def out_of_force(self) -> Iterator[str]:
        """What has come to override the record since it was written."""
        last = {line["name"]: line for line in self._lines}
        for name, value in self.held.items():
            yield (
                f"{name} is held at {value} for now, as {self.old.file} explains. "
                "The next run with --restart ends that."
            )
        for name in self.old.settings:
            if name not in last or last[name]["file"] != str(self.old.file):
                why = f"{last[name]['file']} sets it instead" if name in last else f"{self.old.file} is not included"
                yield f"pgdyno's {name} is not in force: {why}."

    def _shared(self) -> dict[str, int]:
        values = {
            name: value for name, value in self.by_the_files().items() if name in replication.AT_LEAST_THE_PRIMARYS
        }
        return {name: int(self.rehearsal.as_read(name, value or "") or 0) for name, value in values.items()}

    def raises(self) -> dict[str, int]:
        waiting = self.waiting()
        return {
            name: value
            for name, value in self._shared().items()
            if name in waiting and value > int(self.rows[name]["value"])
        }

    def _filed(self) -> dict[str, str]:
        """All that the server's files will hold."""
        theirs = {line["name"] or "": line["value"] for line in self._lines if line["file"] != str(self.old.file)}
        return {name: value for name, value in {**theirs, **self.by_the_files()}.items() if name and value is not None}

    def by_the_files(self) -> Values:
        """The value that each of pgdyno's settings, past or present, will have once the files are written."""
        theirs = [line for line in self._lines if line["name"] and line["file"] != str(self.old.file)]
        filed = {str(line["name"]): line["value"] for line in theirs}
        last = {str(line["name"]): line["value"] for line in theirs if line["file"].endswith(ALTER_SYSTEM)}
        values = {**filed, **self.new.settings, **self.held, **last}
        defaults = {name: row["default"] or "" for name, row in self.rows.items()}
        return {name: values.get(name, defaults.get(name)) for name in self.new.names}

    def waiting(self, rows: dict[str, Row] | None = None) -> dict[str, str]:
        """What only a restart would bring in. The server's own pending_restart can stay set after an undo."""
        rows = rows or self.rows
        fixed = {
            name: row
            for name, row in rows.items()
            if row["context"] == "postmaster" and row["source"] != "command line"
        }
        values = {name: value or "" for name, value in self.by_the_files().items() if name in fixed}
        return {name: value for name, value in values.items() if self.rehearsal.differs(name, value, fixed[name])}

    def edits(self) -> list[Edit]:
        edits = [*(self.new.edits(self.held) if self.new.changes else []), *self._kernel_edits]
        return [edit for edit in edits if edit.before != edit.after]

    def shown_edits(self) -> list[Edit]:
        return [edit for edit in self.edits() if edit.path.name != RECORD]

    def verify(self, restarted: bool) -> None:
        """Reads back each value that the step sets, and each that it takes away."""
        rows, own = self.server.rows(), {**self.new.settings, **self.held}
        waiting = self.waiting(rows)
        for name, value in self.by_the_files().items():
            row = rows.get(name)
            if name not in self.names or row is None or value is None or (name in waiting and not restarted):
                continue
            is_ours = row["file"] == str(self.new.file)
            if row["source"] in OF_THE_SESSION:
                continue  # This session has a value of its own, and there was a warning about that.
            is_wrong = self.rehearsal.differs(name, value, row) and not (is_ours and row["type"] == "string")
            if name in waiting or (is_wrong if name in own else is_ours and row["context"] != "postmaster"):
                where = row["file"] or f"the {row['source']}"
                raise LabError(f"{name} = {value} did not take effect: the server has {row['value']}, from {where}")
