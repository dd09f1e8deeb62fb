"""Runs a change on an inventory's servers, and finds out how each of them is afterwards, whatever has happened."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from pgdyno.errors import BadInput
from pgdyno.execution.playbook import Event, Outcome, check_inventory, run_playbook
from pgdyno.store.home import DATABASE, make_private, require_room
from pgdyno.store.store import Store
from pgdyno_agent.formats.applied import Change, RunsWith, ServerReport, blank_report, summed_up, which_settings

LOG = "apply.log"
PLAN = re.compile(r"\s*[0-9a-f]{8}(-[0-9a-f]{8})*\s*", re.IGNORECASE)


class NamedServer(ServerReport):
    host: str


class Rollout(TypedDict):
    """`servers` are in the order in which they were last changed. `summary` says how all of them are now.

    A check that passed has a `plan`, to which the real run can be held. `warnings` are the advice's.
    """

    check: bool
    error: str | None
    plan: str | None
    notes: list[str]
    warnings: list[str]
    servers: list[NamedServer]
    summary: str


@dataclass(frozen=True)
class Servers:
    """Which servers, and how. Only `restart` can allow one, whatever an export or the inventory says."""

    home: Path
    inventory: Path
    limit: str | None = None
    on_progress: Callable[[str], None] = lambda _: None
    should_stop: Callable[[], bool] = lambda: False
    check: bool = False
    restart: bool = False
    plan: str | None = None
    author: str = ""

    def change(self, variables: Mapping[str, object], export: Path | None = None) -> Rollout:
        if self.plan is not None and not PLAN.fullmatch(self.plan):
            raise BadInput(f"{self.plan[:60]!r} is not one that a check gives, such as 3fa2c1d9", "plan")
        hosts = check_inventory(self.inventory, self.limit)
        make_private(self.home)
        require_room(self.home)
        plans: dict[str, str] = {}
        diffs: dict[str, str] = {}
        surveys: dict[str, ServerReport] = {}
        reports: dict[str, ServerReport] = {}

        def note(event: Event) -> None:
            if event["event"] == "report":
                reports.pop(event["host"], None)
                reports[event["host"]] = event["report"]["server"]
                surveys.setdefault(event["host"], event["report"]["server"])
                plans.setdefault(event["host"], event["report"]["plan"])
                if not (event["report"]["survey"] or diffs.get(event["host"])):
                    diffs[event["host"]] = reports[event["host"]]["diff"]
                if not (event["report"]["survey"] or self.check):
                    self.on_progress(
                        f"{event['host']}: {'restarted' if reports[event['host']]['restarted'] else 'done'}"
                    )

        options = [f"--extra-vars=@{export.absolute()}"] if export else []
        variables = {**variables, "pgdyno_apply_restart": self.restart, "pgdyno_apply_plan": self.plan or ""}
        variables |= {"pgdyno_apply_author": self.author}
        checking = ["--check"] * self.check
        outcome = run_playbook(
            "apply",
            self.inventory,
            variables,
            self.home / LOG,
            self.limit,
            note,
            self.should_stop,
            [*options, "--diff", *checking],
        )
        silent = [host for host in outcome.failures if not (host in reports and reports[host]["error"])]
        error = self._error(outcome)
        if outcome.stopped or (error and (silent or not outcome.failures)):
            self.on_progress(
                "Finding out how the servers are. A change that has begun is finished or rolled back first."
            )
            made: RunsWith = "undone" if variables.get("pgdyno_apply_action") == "undo" else "new"
            for host, now in self._states(hosts, [*options, *checking]).items():
                is_new = host in surveys and now["changes"] != surveys[host]["changes"]
                reports[host] = summed_up({**now, "runs_with": made if is_new else "old"}) if now["up"] else now
        # A survey's diff is of the server's own last change, which an undo may leave alone.
        shown = {host: reports[host] | {"diff": diffs.get(host, "")} for host in [*reports, *hosts]}
        plan = "-".join(plans[host] for host in hosts) if self.check and not error else None
        return self._document(shown, error, surveys) | {"plan": plan}

    def report(self) -> Rollout:
        hosts = check_inventory(self.inventory, self.limit)
        make_private(self.home)
        require_room(self.home)
        states = self._states(hosts, ["--check"])
        faults = [
            f"{host}: {each['error'] or 'its record cannot be read'}" for host, each in states.items() if not each["up"]
        ]
        return self._document(states, "\n".join(faults) or None, {})

    def _states(self, hosts: list[str], options: list[str]) -> dict[str, ServerReport]:
        outcome = run_playbook("applied", self.inventory, {}, self.home / LOG, self.limit, options=options)

        def state(host: str) -> ServerReport:
            why = " ".join(outcome.failures.get(host, {}).get("message", f"see {self.home / LOG}").split())
            unknown = blank_report(None, "It is not known whether the server is up, since it could not be asked.", why)
            return next(iter(outcome.reported(host, "server")), unknown)

        return {host: state(host) for host in hosts}

    def _error(self, outcome: Outcome) -> str | None:
        if outcome.stopped:
            return "It was interrupted, and the servers that it had not come to are unchanged."

        def cause(host: str) -> str:
            own = [report["error"] for report in outcome.reported(host, "server") if report["error"]]
            return f"{host}: {own[-1] if own else outcome.failures[host]['message']}"

        if outcome.failures or not outcome.status:
            return "\n".join(map(cause, outcome.failures)) or None
        return f"ansible-playbook exited with status {outcome.status}; see {self.home / LOG}"

    def _document(
        self, reports: dict[str, ServerReport], error: str | None, surveys: dict[str, ServerReport]
    ) -> Rollout:
        servers: list[NamedServer] = []
        for host, report in reports.items():
            first = surveys.get(host, report)
            warnings = list(dict.fromkeys([*first["warnings"], *report["warnings"]]))
            servers.append({"host": host, **report, "warnings": warnings})
        note_citations(self.home, self.inventory, {each["host"]: each["changes"] for each in servers})
        return {
            "check": self.check,
            "error": error,
            "plan": None,
            "notes": [],
            "warnings": [],
            "servers": servers,
            "summary": _summary(servers),
        }


def _summary(servers: list[NamedServer]) -> str:
    if len(servers) == 1:
        return f"{servers[0]['host']}: {servers[0]['summary']}"
    groups: dict[str, list[str]] = {}
    for each in servers:
        state = {True: f"Up, with {which_settings(each)}", False: "DOWN", None: "Not known"}[each["up"]]
        groups.setdefault(state + ", and waiting for a restart" * bool(each["waiting"]), []).append(each["host"])
    return " ".join(f"{state}: {', '.join(sorted(hosts))}." for state, hosts in groups.items())


def note_citations(home: Path, inventory: Path, changes: Mapping[str, list[Change]]) -> None:
    """`changes` are by host. An id counts only with its name, since another lab has the same ids."""
    if not any(changes.values()) or not (home / DATABASE).exists():
        return
    with Store(home) as store, store.transaction():
        names = dict(store.catalogue.newest(-1))
        for host, change in ((host, change) for host, own in changes.items() for change in own):
            source = " ".join(" ".join(change["evidence"][:1]).split())
            if change["undone"]:
                store.citations.remove(host, change["id"])
                continue
            for number in map(int, re.findall(r"\(id (\d{1,18})\)", source)):
                if number in names and f"{' '.join(names[number].split())} (id {number})" in source:
                    place = str(inventory.absolute())
                    store.citations.add(
                        number, {"inventory": place, "host": host, "change": change["id"], "applied": change["at"]}
                    )
