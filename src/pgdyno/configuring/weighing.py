"""Puts measurements and observed rates in the place of rules, where they hold for the machine."""

from pgdyno.configuring import rules
from pgdyno.configuring.evidence import Evidence, can_scale, essence, evidence_in, is_alike, kind_of
from pgdyno.configuring.machine import Choice, Choices, Machine
from pgdyno.history.checkpoint_settings import DEFAULT_SIZES, SIZE, TIMEOUT, size_text
from pgdyno.model.conditions import conditions_of
from pgdyno.model.factors import describe_factors, within
from pgdyno.model.records import Experiment
from pgdyno.model.words import size
from pgdyno.observing import sizing
from pgdyno.observing.figures import Observed
from pgdyno.observing.findings import findings_of
from pgdyno.settings import refusals
from pgdyno.settings.memory import MB
from pgdyno.settings.spellings import bytes_of
from pgdyno.store.store import Store
from pgdyno.views.history import HistoryDocument

SHARES_OF_MEMORY = ("shared_buffers", "effective_cache_size", "maintenance_work_mem")
# How much of these is enough depends on the data, which another workload of the same kind does not share.
CAPACITIES = (*SHARES_OF_MEMORY, "work_mem", "wal_buffers", "max_wal_size", "min_wal_size")
IN_WORDS = {"ssd": "an SSD", "hdd": "an HDD", "cloud": "a cloud volume"}
NAMED_WORKLOAD = ("tool", "script", "database", "scale", "clients", "rate")
# The rules know the machine's memory, and the first is worked out below even if it made no finding.
LEFT_TO_OTHERS = (SIZE, "shared_buffers")


class Weighing:
    """`unused` says why each result for a like workload was not taken."""

    def __init__(self, store: Store, machine: Machine) -> None:
        self._store, self._machine = store, machine
        self._chosen = rules.first_rules(machine)
        self.unused: list[str] = []
        alike, scalable = self._sorted_evidence()
        for evidence in reversed(scalable):
            self._take(self._scaled(evidence), evidence.title)
        for name, choice in from_observation(*machine.observed).items() if machine.observed else ():
            if name not in ("work_mem", "wal_buffers") or _is_more(name, choice, self.choices.get(name)):
                self._take({name: choice}, "The observation")
        if machine.logged:
            self._take(from_log(machine.logged), "The log")
        for evidence in sorted(alike, key=lambda each: each.refutes):
            self._take(self._measured(evidence), evidence.title)

    @property
    def choices(self) -> Choices:
        last = rules.last_rules(self._machine, self._chosen)
        return self._chosen | {name: rule for name, rule in last.items() if name not in self._chosen}

    def _take(self, new: Choices, source: str) -> None:
        total, trial = self._machine.hardware.get("memory_bytes"), self._chosen | new
        wal = [bytes_of(name, each.value) for name, each in trial.items() if name.endswith("_wal_size")]
        if refused := next(
            filter(None, (refusals.of_version(n, c.value, self._machine.version) for n, c in new.items())), ""
        ):
            why = f"cannot be set: {refused}"
        elif total and not self._machine.budget(trial).adds_up:
            why = f"would not fit in the memory with {trial['max_connections'].value} connections"
        elif max(wal) > self._machine.hardware.get("disk_bytes", 1 << 60) / 2:
            why = "would take over half of the disk"
        else:
            self._chosen = trial
            return
        self.unused.append(f"{source} gives {describe_factors({n: c.value for n, c in new.items()})}, which {why}.")

    def _sorted_evidence(self) -> tuple[list[Evidence], list[Evidence]]:
        """From like hardware, and from hardware near enough to scale from. The most telling comes first."""
        machine, alike, scalable = self._machine, [], []
        for evidence in self._for_this_workload():
            if why := self._obstacle(evidence):
                self.unused.append(f"{evidence.title} {why}.")
            elif is_alike(evidence.hardware, machine.hardware):
                alike.append(evidence)
            elif evidence.refutes or not evidence.better.keys() & set(SHARES_OF_MEMORY):
                self.unused.append(f"{evidence.title} {_ran_on(evidence)}.")
            else:
                scalable.append(evidence)
        return alike, scalable

    def _obstacle(self, evidence: Evidence) -> str | None:
        machine = self._machine
        if evidence.stand_in and not (evidence.imitates and evidence.imitates == machine.hardware.get("disk")):
            return f"did not run on a real disk ({evidence.stand_in})"
        if not evidence.hardware:
            return "does not say what machine it ran on"
        if evidence.version != machine.version:
            return f"ran on PostgreSQL {evidence.version}"
        if not {"cpus", "memory_bytes"} <= machine.hardware.keys():
            return f"{_ran_on(evidence)}, and this machine's are not known"
        return None if can_scale(evidence.hardware, machine.hardware) else _ran_on(evidence)

    def _for_this_workload(self) -> list[Evidence]:
        machine, store = self._machine, self._store
        own = (
            {essence(each.workload) for each in conditions_of(store.trials.of(machine.runs.id))}
            if machine.runs
            else set()
        )

        def fits(evidence: Evidence) -> bool:
            if machine.runs:
                return machine.is_named(evidence.experiment) or essence(evidence.workload) in own - {frozenset()}
            return kind_of(evidence.workload) == machine.kind

        def order(evidence: Evidence) -> tuple[int, float]:
            """The newest, and in it the load that comes nearest to using the connections."""
            return -evidence.experiment.id, abs(
                float(evidence.workload.get("workload.clients", 1)) - machine.connections
            )

        found = (each for one in store.experiments.newest_first() for each in evidence_in(store, one, machine.patched))
        return sorted(filter(fits, found), key=order)

    def _is_outgrown(self, evidence: Evidence, name: str, value: float) -> bool:
        """More was better there, and as much as would be given here was never tried."""
        if self._machine.runs or name not in CAPACITIES or name not in (chosen := self.choices):
            return False
        times = (
            self._machine.hardware["memory_bytes"] / evidence.hardware["memory_bytes"]
            if name in SHARES_OF_MEMORY
            else 1
        )
        most_tried = times * max(bytes_of(name, each) for each in evidence.tried[name])
        was_raised = bytes_of(name, evidence.better[name]) > bytes_of(name, evidence.worse[name])
        return was_raised and bytes_of(name, chosen[name].value) > 1.1 * max(value, most_tried)

    def _measured(self, evidence: Evidence) -> Choices:
        chosen, taken = self.choices, {}
        settled = [name for name in evidence.better if name in chosen and chosen[name].basis == "measured"]
        if evidence.refutes and not all(
            name in chosen and evidence.speaks_against(name, chosen[name].value) for name in evidence.better
        ):
            return {}
        if settled:
            if any(chosen[name].value != evidence.better[name] for name in settled):
                self.unused.append(
                    f"{evidence.title} has another value for {', '.join(settled)} than a newer or nearer result."
                )
            return {}
        named = {key: value for key, value in within("workload", evidence.workload).items() if key in NAMED_WORKLOAD}
        reason = f"{evidence.title}: {evidence.in_words}.{f' It ran {describe_factors(named)}.' * bool(named)}"
        reason += f" Its disk was an {evidence.stand_in}." if evidence.stand_in else ""
        for name, value in evidence.better.items():
            if self._is_outgrown(evidence, name, bytes_of(name, value)):
                further = (
                    f" {evidence.title} found {value} better than {evidence.worse[name]}, and did not try this much."
                )
                taken[name] = Choice(
                    chosen[name].value, chosen[name].basis, chosen[name].reason + further, chosen[name].experiment
                )
            elif name not in ("max_connections", "max_worker_processes"):
                taken[name] = Choice(value, "measured", reason, evidence.experiment.id)
        return taken

    def _scaled(self, evidence: Evidence) -> Choices:
        here, there = self._machine.hardware["memory_bytes"], evidence.hardware["memory_bytes"]
        taken = {}
        for name in evidence.better.keys() & set(SHARES_OF_MEMORY):
            amount = bytes_of(name, evidence.better[name]) * here / there
            if amount >= 16 * MB and amount <= 1 << 40 and not self._is_outgrown(evidence, name, amount):
                working = f"{evidence.better[name]} x {size(here)} / {size(there)} = {rules.whole(amount)}"
                reason = f"{evidence.title} {_ran_on(evidence)}: {evidence.in_words}. Here that is {working}."
                taken[name] = Choice(rules.whole(amount), "scaled", reason, evidence.experiment.id)
        return taken


def _is_more(name: str, new: Choice, old: Choice | None) -> bool:
    return not old or bytes_of(name, new.value) > bytes_of(name, old.value)


def _ran_on(evidence: Evidence) -> str:
    disk = f" and {IN_WORDS[evidence.hardware['disk']]}" if "disk" in evidence.hardware else ""
    return f"ran on {evidence.hardware['cpus']} cores with {size(evidence.hardware['memory_bytes'])}{disk}"


def from_observation(experiment: Experiment, seen: Observed) -> Choices:
    title, found = f"Observation {experiment.id} ({experiment.name})", {}
    if needed := sizing.wal_size_needed(seen):
        least = max(DEFAULT_SIZES[SIZE], seen.number(SIZE, "MB"))
        floor = f" It is {size_text(least)} all the same, since a quiet time is no reason to go lower." * (
            least > needed[0]
        )
        found[SIZE] = Choice(
            size_text(max(least, needed[0])), "scaled", f"{title}: {' '.join(needed[1])}{floor}", experiment.id
        )
        found[TIMEOUT] = Choice(
            seen.value(TIMEOUT), "rule", f"As the observed server has it, which {SIZE} is worked out for."
        )
    for finding in findings_of(seen):
        reason = " ".join([f"{title}:", finding["summary"], *finding.get("arithmetic", [])])
        for name in finding["settings"].keys() - LEFT_TO_OTHERS:
            found[name] = Choice(
                finding["settings"][name], "scaled" if "arithmetic" in finding else "rule", reason, experiment.id
            )
    return found


def from_log(history: HistoryDocument) -> Choices:
    """The advice on checkpoints for an imported server log."""
    advice = history["advice"]
    reason = f"The log of {history['name']}: {' '.join(advice['arithmetic'])}"
    values = {name: each["value"] for name, each in history["in_force"].items()} | advice["settings"]
    is_known = advice["verdict"] != "unknown" and SIZE in values
    return {name: Choice(values[name], "scaled", reason, history["id"]) for name in (SIZE, TIMEOUT) if is_known}
