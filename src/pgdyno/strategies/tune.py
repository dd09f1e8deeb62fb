"""A tuning run: the search, one trial at a time, and then the confirmation."""

import math
import random
import statistics

from pgdyno.advice import gates
from pgdyno.advice.blind_spots import LEAST_CHECKPOINTS
from pgdyno.advice.verdicts import advise
from pgdyno.matrix import pairing
from pgdyno.matrix.matrix import Matrix
from pgdyno.matrix.plan import repeat_of
from pgdyno.model.conditions import conditions_of
from pgdyno.model.factors import keyed
from pgdyno.model.plans import Plan
from pgdyno.model.records import ACTIVE_STATES, COMPARE, SEARCH, Trial
from pgdyno.model.risks import risk_of_setting
from pgdyno.model.setups import Details
from pgdyno.model.turns import against_choice
from pgdyno.settings.notes import INTERVALS_IN_A_TRIAL, JUDGED_OVER_CHECKPOINTS, LEVELS
from pgdyno.settings.spellings import meaning, needs_patch
from pgdyno.store.store import Store
from pgdyno.strategies.repeats import USUAL_BUDGET, AutoRepeats
from pgdyno.strategies.strategy import Batch
from pgdyno.tuning import rules, scores, space
from pgdyno.tuning.planning import CONFIRMED, plan_tuning
from pgdyno.tuning.search import Observation, Search
from pgdyno.tuning.space import Point
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.spec import TrialSpec

EARLIER_EXPERIMENTS, EARLIER_RESULTS = 50, 3
# max_wal_size is a soft limit.
SHARE_OF_ROOM_FOR_WAL = 0.5
SHARE_OF_MEMORY_FOR_TURNS = 0.7


class Tuner(AutoRepeats):
    """With automatic repeats, they follow the confirmation's first ones."""

    expects_failures, takes_unlike_hosts = True, False

    @staticmethod
    def is_asked(matrix: Matrix) -> bool:
        return matrix.tune is not None

    @staticmethod
    def plan(matrix: Matrix) -> Plan:
        return plan_tuning(matrix, USUAL_BUDGET)

    def _trials(self) -> list[Trial]:
        current = (trial for trial in self.store.trials.of(self.id) if trial.state != "superseded")
        return sorted(current, key=lambda trial: trial.combination)

    def next_batch(self, host_kind: str) -> Batch | None:
        trials = self._trials()
        if any(trial.stage != SEARCH for trial in trials):
            return super().next_batch(host_kind)
        if trials[0].state != "done" or any(trial.state == "queued" for trial in trials):
            return None
        return _Run(self.store, self.id, trials).advance()

    def still_to_come(self) -> list[float]:
        trials, search = self._trials(), self.store.experiments.tuning(self.id)
        is_searching = all(trial.stage == SEARCH for trial in trials)
        return [trials[0].expected_s] * (search["expected_trials"] - len(trials)) if search and is_searching else []


class _Run:
    """`trials` starts with the baseline's."""

    def __init__(self, store: Store, experiment_id: int, trials: list[Trial]) -> None:
        self.store, self.id, self.trials, self.notes = store, experiment_id, trials, list[str]()
        self.goal = store.experiments.find(experiment_id).goal
        self.plan = store.experiments.plan(experiment_id)["tuning"]
        self.spec = store.trials.spec(trials[0].id)
        details = store.trials.details(trials[0].id)
        self.bounds, self.spins = self._bounds(trials[0], details), bool(details["storage"]["data"].get("rpm"))
        # An unsafe baseline is measured as it is, but nothing is built on it.
        safe = {name: value for name, value in self.spec["settings"].items() if self._allowed(name, value)}
        # What the user's database or role sets for itself is beyond the search.
        self.overridden = trials[0].setup["database"]["own_settings"] if "database" in trials[0].setup else []
        names = [name for name in self.plan["names"] if all(self._allowed(name, v) for v in LEVELS[name])]
        names = [name for name in names if name not in self.overridden]
        own = {name: [v for v in values if self._allowed(name, v)] for name, values in self.plan["own"].items()}
        labs_own = {name: self.spec["settings"][name] for name in self.spec.get("lab_settings", [])}
        self.base = {name: values[0] for name, values in own.items() if values} | safe | labs_own
        self.space = space.build(names, own, self.base, self.bounds)

    def _allowed(self, name: str, value: str) -> bool:
        risk = risk_of_setting(name, value)
        return risk in (None, *self.goal.accept_risks) and not (self.goal.stock_only and needs_patch(name, value))

    def _bounds(self, baseline: Trial, details: Details) -> space.Bounds:
        volume, workload = details["storage"].get("wal", details["storage"]["data"]), self.spec["workload"]
        return space.Bounds(
            details["settings"],
            details["host"]["memory_bytes"],
            SHARE_OF_ROOM_FOR_WAL * volume["room_bytes"],
            workload["warmup_s"] + (workload["duration_s"] or 0),
            baseline.metrics["wal_bytes"],
            baseline.metrics["checkpoints"] >= LEAST_CHECKPOINTS,
            details["host"]["cpus"],
            "--with-llvm" in (details["engine"].get("configure") or "--with-llvm"),
        )

    def advance(self) -> Batch | None:
        is_wanted = gates.checkpoint_settings_among(
            keyed("settings", dict.fromkeys([*self.plan["names"], *self.plan["own"]]))
        )
        if len(self.trials) == 1 and is_wanted and not self.bounds.judges_checkpoints:
            self.notes.append(
                f"The baseline's trial saw {self.trials[0].metrics['checkpoints']:g} of the "
                f"{LEAST_CHECKPOINTS} checkpoints that it takes to judge a checkpoint setting, so the search "
                "and pgtune leave those alone. "
                f"For that, let a trial last {INTERVALS_IN_A_TRIAL} times checkpoint_timeout."
            )
        judged = [scores.score(trial, self.trials[0], self.goal) for trial in self.trials]
        points = [space.project(self.space, self.store.trials.spec(trial.id)["settings"]) for trial in self.trials]
        seen = [Observation(point, score) for point, (score, _) in zip(points, judged, strict=True)]
        search = Search(self.space, self._budget(), self.plan["seed"], self._starts())
        if (point := search.next_point(seen)) is not None:
            fit = [(s, t) for (s, reasons), t in zip(judged, self.trials, strict=True) if s is not None and not reasons]
            drop = scores.drop_rule(min(fit, key=lambda pair: pair[0])[1], self.goal) if fit else None
            number = len(self.trials)
            spec = self.spec | {"stage": SEARCH, "block": number, "combination": number, "drop": drop}
            settings = self.base | space.changes(self.space, point)
            return Batch([spec | {"factors": {"variant": f"search {number + 1}"}, "settings": settings}], self.notes)
        if any(trial.state in ACTIVE_STATES for trial in self.trials):
            return None
        return self._confirm(search.winner(seen, math.log1p(self.goal.min_gain_pct / 100)))

    def _budget(self) -> int:
        """A budget of time is shared by the hosts, and has to leave room for the confirmation."""
        if not self.plan["time_s"]:
            return int(self.plan["budget"])
        taken = {trial.id: trial.finished - trial.started for trial in self.trials if trial.finished and trial.started}
        whole_s = statistics.fmean(taken[trial.id] for trial in self.trials if trial.state == "done")
        left_s = self.plan["time_s"] * len(self.store.experiments.hosts(self.id)) - sum(taken.values())
        confirming = max(
            len(CONFIRMED) * self.plan["repeats"], (self.store.experiments.budget_s(self.id) or 0) / whole_s
        )
        return int(min(self.plan["budget"], len(taken) + left_s // whole_s - confirming))

    def _pgtune(self) -> Point:
        """A value that the baseline has too is no change, and must not be held against it."""
        bounds = self.bounds
        now = {name: row["value"] for name, row in bounds.catalogue.items()}
        ruled = rules.pgtune(
            bounds.memory_bytes, bounds.wal_room_bytes, bounds.cpus, int(now["max_connections"]), self.spins
        )
        fixed = [*self.plan["pinned"], *self.overridden]
        fixed += [name for name in ruled if self.plan.get("paired") and against_choice(f"settings.{name}")]
        # With too few checkpoints in its trials, the advice would exclude the whole rival.
        timing = filter(JUDGED_OVER_CHECKPOINTS.fullmatch, ruled)
        fixed += [name for name in timing if not (bounds.judges_checkpoints and bounds.can_judge(name, ruled[name]))]
        return {
            name: value
            for name, value in ruled.items()
            if name not in fixed
            and bounds.takes(name, value)
            and meaning(f"settings.{name}", value) != meaning(f"settings.{name}", now[name])
        }

    def _starts(self) -> list[Point]:
        ruled = [rules.STEADY_CHECKPOINTS, self._pgtune(), self._pgtune() | rules.STEADY_CHECKPOINTS]
        earlier = self._earlier_results() if len(self.trials) <= EARLIER_RESULTS + len(ruled) else []
        return [space.project(self.space, settings) for settings in (*ruled, *earlier)]

    def _earlier_results(self) -> list[Point]:
        """The best allowed settings of earlier experiments on this kind of host, those of this workload first."""
        own, found = self.trials[0], []
        better = max if METRICS[self.goal.objective].higher_is_better else min
        for experiment in [e for e in self.store.experiments.newest_first() if e.id < self.id][:EARLIER_EXPERIMENTS]:
            for condition in conditions_of(self.store.trials.of(experiment.id)):
                if (condition.host_kind, condition.stand_in) == (own.host_kind, own.stand_in):
                    rows = [row for row in advise(condition, self.goal).rows if row.mean and not row.ruled_out]
                    best = better(rows, key=lambda row: row.mean or 0, default=None)
                    elsewhere = rows and rows[0].configuration.setup.get("workload") != own.setup["workload"]
                    found += [(elsewhere, best.configuration.settings)] if best else []
        return [settings for _, settings in sorted(found, key=lambda pair: bool(pair[0]))[:EARLIER_RESULTS]]

    def _confirm(self, winner: Point) -> Batch:
        rivals = [self.spec["settings"], self.base | space.changes(self.space, winner), self.base | self._pgtune()]
        compared: list[TrialSpec] = [
            self.spec | {"stage": COMPARE, "combination": number, "factors": {"variant": name}, "settings": settings}
            for number, (name, settings) in enumerate(zip(CONFIRMED, rivals, strict=True))
            if name != "tuned" or settings != self.spec["settings"]
        ]
        compared, generator = self._in_turns(compared), random.Random(self.plan["seed"])
        repeats = range(1, self.plan["repeats"] + 1)
        return Batch([s for n in repeats for s in repeat_of(compared, n, len(self.trials) + n, generator)], self.notes)

    def _in_turns(self, compared: list[TrialSpec]) -> list[TrialSpec]:
        """If the matrix asks for that, and the search has left it possible."""
        if not self.plan.get("paired"):
            return compared
        paired = pairing.taking_turns(compared, pairing.data_bytes_of(self.store.experiments.plan(self.id)))
        is_roomy = paired[0]["turns"]["memory_bytes"] <= SHARE_OF_MEMORY_FOR_TURNS * self.bounds.memory_bytes
        if obstacle := pairing.obstacle(compared) or (
            None if is_roomy else "their buffers would not fit in memory at once"
        ):
            self.notes.append(f"The confirmation's trials do not take turns, since {obstacle}.")
        return compared if obstacle else paired
