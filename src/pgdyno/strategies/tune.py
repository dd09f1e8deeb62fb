"""A tuning run: the search, one trial at a time, and then the confirmation."""

import math
import random
import statistics

from pgdyno.advice import gates
from pgdyno.advice.blind_spots import LEAST_CHECKPOINTS
from pgdyno.advice.verdicts import advise
from pgdyno.matrix import pairing, schema
from pgdyno.matrix.matrix import Matrix
from pgdyno.matrix.plan import repeat_of
from pgdyno.model.conditions import conditions_of
from pgdyno.model.factors import keyed
from pgdyno.model.plans import Plan
from pgdyno.model.records import ACTIVE_STATES, COMPARE, SEARCH, Trial
from pgdyno.model.risks import risk_of_setting
from pgdyno.model.turns import against_choice
from pgdyno.settings.notes import INTERVALS_IN_A_TRIAL, JUDGED_OVER_CHECKPOINTS, LEVELS
from pgdyno.settings.spellings import meaning, needs_patch
from pgdyno.store.store import Store
from pgdyno.strategies.repeats import USUAL_BUDGET, AutoRepeats
from pgdyno.strategies.strategy import Batch
from pgdyno.tuning import evidence, found, rules, scores, space
from pgdyno.tuning.planning import CONFIRMED, USUAL_SEARCH_S, WITHOUT_PER_QUERY, plan_tuning
from pgdyno.tuning.search import Observation, Search
from pgdyno.tuning.space import Point
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.spec import TrialSpec

EARLIER_EXPERIMENTS, EARLIER_RESULTS = 50, 3
SHARE_OF_MEMORY_FOR_TURNS = 0.7
LEAST_SHARE_FOR_THE_HOST = 0.3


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
    """`trials` starts with the baseline's. Settings are searched from `start`, with what the host found."""

    def __init__(self, store: Store, experiment_id: int, trials: list[Trial]) -> None:
        self.store, self.id, self.trials, self.notes = store, experiment_id, trials, list[str]()
        self.goal = store.experiments.find(experiment_id).goal
        self.plan = store.experiments.plan(experiment_id)["tuning"]
        self.spec = store.trials.spec(trials[0].id)
        details = store.trials.details(trials[0].id)
        self.bounds, self.spins = (
            space.bounds_of(trials[0], details, self.spec["workload"]),
            bool(details["storage"]["data"].get("rpm")),
        )
        # An unsafe baseline is measured as it is, but nothing is built on it.
        safe = {name: value for name, value in self.spec["settings"].items() if self._allowed(name, value)}
        # What the user's database or role sets for itself is beyond the search.
        self.overridden = trials[0].setup["database"]["own_settings"] if "database" in trials[0].setup else []
        self.wanted, self.why_those = self.plan["names"], ""
        if self.plan.get("follows_waits"):
            waits = details.get("work", {}).get("waits", {})
            self.wanted, self.why_those = evidence.settings_worth_trying(self.wanted, waits, self.goal)
        self.found = found.found_in(store, trials)
        self.start = found.applied_to(self.spec, self.found) if self.found else self.spec
        self.datasets = [
            each for each in store.experiments.plan(experiment_id)["datasets"] if each["key"] == self.spec["dataset"]
        ]
        if self.start.get("schema") != self.spec.get("schema"):
            self.datasets.append(schema.made_to(self.datasets[0], self.start["schema"]))
            self.start["dataset"] = self.datasets[-1]["key"]
        names = [name for name in self.wanted if all(self._allowed(name, v) for v in LEVELS[name])]
        names = [name for name in names if name not in self.overridden]
        own = {name: [v for v in values if self._allowed(name, v)] for name, values in self.plan["own"].items()}
        labs_own = {name: self.spec["settings"][name] for name in self.spec.get("lab_settings", [])}
        self.base = {name: values[0] for name, values in own.items() if values} | safe | labs_own
        self.tuned = self.base | {
            name: value for name, value in self.start["settings"].items() if value != self.spec["settings"].get(name)
        }
        self.space = space.build(names, own, self.tuned, self.bounds)
        if "shared_buffers" not in own:
            fixed, data = [*self.plan["pinned"], *self.overridden], trials[0].setup.get("database")
            size = data["size_bytes"] if data else self.datasets[0]["expected_bytes"]
            self.space = space.with_large_buffers(self.space, self.tuned, fixed, self.bounds, size)

    def _allowed(self, name: str, value: str) -> bool:
        risk = risk_of_setting(name, value)
        return risk in (None, *self.goal.accept_risks) and not (self.goal.stock_only and needs_patch(name, value))

    def advance(self) -> Batch | None:
        is_wanted = gates.checkpoint_settings_among(keyed("settings", dict.fromkeys([*self.wanted, *self.plan["own"]])))
        if len(self.trials) == 1 and is_wanted and not self.bounds.judges_checkpoints:
            self.notes.append(
                f"The baseline's trial saw {self.trials[0].metrics['checkpoints']:g} of the "
                f"{LEAST_CHECKPOINTS} checkpoints that it takes to judge a checkpoint setting, so the search "
                "and pgtune leave those alone. "
                f"For that, let a trial last {INTERVALS_IN_A_TRIAL} times checkpoint_timeout."
            )
        if self.plan.get("kinds") and len(self.trials) == 1:
            return self._search_on_the_host()
        if self.plan.get("kinds") and self.trials[1].state in ACTIVE_STATES:
            return None
        if self.plan.get("kinds") and len(self.trials) == 2 and not self.found:
            self.notes.append(f"The search for {', '.join(self.plan['kinds'])} failed: {self.trials[1].error}")
        return self._search_settings()

    def _next(self, spec: TrialSpec) -> Batch:
        number = len(self.trials)
        placed = spec | {"stage": SEARCH, "block": number, "combination": number}
        return self._batch([placed | {"factors": {"variant": f"search {number + 1}"}}])

    def _batch(self, specs: list[TrialSpec]) -> Batch:
        known = {each["key"] for each in self.store.experiments.plan(self.id)["datasets"]}
        return Batch(specs, self.notes, datasets=[each for each in self.datasets if each["key"] not in known])

    def _search_on_the_host(self) -> Batch:
        baseline, fixed = self.trials[0], [*self.plan["pinned"], *self.overridden, *self.plan["own"]]
        self.notes += filter(None, [self.why_those])
        wanted = evidence.search_spec(
            self.plan["kinds"], baseline, self.spec["workload"], self.goal, self.bounds, fixed, self._pgtune()
        )
        seconds: float = USUAL_SEARCH_S
        if time_s := self.plan["time_s"]:
            whole_s = (baseline.finished or 0) - (baseline.started or 0)
            left_s = time_s - whole_s * (2 + (len(CONFIRMED) + 1) * self.plan["repeats"])
            seconds = max(LEAST_SHARE_FOR_THE_HOST * time_s, left_s / (2 if self.space else 1))
        wanted |= {"seconds": seconds, "index_budget": self.plan.get("index_budget")}
        return self._next(self.spec | {"search": wanted, "expected_s": self.spec["expected_s"] + seconds})

    def _search_settings(self) -> Batch | None:
        is_new_start = bool(self.found and self.found["changes"])
        trials = [*self.trials[is_new_start:1], *self.trials[2:]] if self.plan.get("kinds") else self.trials
        judged = [scores.score(trial, self.trials[0], self.goal) for trial in trials]
        points = [space.project(self.space, space.point_of(self.store.trials.spec(trial.id))) for trial in trials]
        seen = [Observation(point, score) for point, (score, _) in zip(points, judged, strict=True)]
        budget, home = self._budget() - (len(self.trials) - len(trials)), space.project(self.space, {})
        search = Search(
            self.space, budget, self.plan["seed"], [home, *self._starts()] if is_new_start else self._starts()
        )
        if self.space and (point := search.next_point(seen)) is not None:
            fit = [(s, t) for (s, reasons), t in zip(judged, trials, strict=True) if s is not None and not reasons]
            drop = scores.drop_rule(min(fit, key=lambda pair: pair[0])[1], self.goal) if fit else None
            return self._next(
                space.at_point(self.start, self.tuned | space.settings_at(self.space, point)) | {"drop": drop}
            )
        if any(trial.state in ACTIVE_STATES for trial in self.trials):
            return None
        has_scores = any(each.score is not None for each in seen)
        return self._confirm(search.winner(seen, math.log1p(self.goal.min_gain_pct / 100)) if has_scores else home)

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
        ruled = [rules.PATCHED_SWITCHES, self._pgtune(), self._pgtune() | rules.PATCHED_SWITCHES]
        ruled[2:2] = [ruled[2] | {each.name: [*each.needs][-1]} for each in self.space if each.needs]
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
        tuned = space.at_point(self.start, self.tuned | space.settings_at(self.space, winner))
        rivals = dict(
            zip(CONFIRMED, [self.spec, tuned, space.at_point(self.spec, self.base | self._pgtune())], strict=True)
        )
        # Settings for single queries take a change to the application, so the rest is confirmed without them too.
        rivals[WITHOUT_PER_QUERY] = tuned | {"per_query": self.spec.get("per_query", {})}
        alike: TrialSpec = self.spec | {"stage": COMPARE}
        if self.plan.get("kinds") and self.spec["workload"]["tool"] in ("queries", "replay"):
            alike["collect"] = sorted({*self.spec.get("collect", []), "results"})
        compared: list[TrialSpec] = []
        for number, (name, own) in enumerate(rivals.items()):
            spec = alike | {
                "settings": own["settings"],
                "dataset": own["dataset"],
                "per_query": own.get("per_query", {}),
            }
            if "pooler" in own:
                spec["pooler"] = own["pooler"]
            if "schema" in tuned:
                spec["schema"] = own.get("schema", schema.NONE)
            if name == "pgtune" or not any(
                spec | {"combination": 0, "factors": {}} == each | {"combination": 0, "factors": {}}
                for each in compared
            ):
                compared.append(spec | {"combination": number, "factors": {"variant": name}})
        compared, generator = self._in_turns(compared), random.Random(self.plan["seed"])
        repeats = range(1, self.plan["repeats"] + 1)
        return self._batch([s for n in repeats for s in repeat_of(compared, n, len(self.trials) + n, generator)])

    def _in_turns(self, compared: list[TrialSpec]) -> list[TrialSpec]:
        """If the matrix asks for that, and the search has left it possible."""
        if not self.plan.get("paired"):
            return compared
        paired = pairing.taking_turns(compared, {each["key"]: each["expected_bytes"] for each in self.datasets})
        is_roomy = paired[0]["turns"]["memory_bytes"] <= SHARE_OF_MEMORY_FOR_TURNS * self.bounds.memory_bytes
        if obstacle := pairing.obstacle(compared) or (
            None if is_roomy else "their buffers would not fit in memory at once"
        ):
            self.notes.append(f"The confirmation's trials do not take turns, since {obstacle}.")
        return compared if obstacle else paired
