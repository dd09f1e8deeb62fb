"""Finding experiments and trials, a page at a time."""

import math
import re
import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Generic, NotRequired, TypedDict, TypeVar, cast, get_args

from pgdyno.errors import BadInput, unknown
from pgdyno.execution.experiments import in_states
from pgdyno.model.factors import Factors
from pgdyno.model.records import EXPERIMENT_STATES, AdviceVerdict, Experiment, Gain, Trial
from pgdyno.settings.spellings import natural
from pgdyno.store.cache import outlasting_a_restart, remembered
from pgdyno.store.store import Store
from pgdyno.views import cached, summaries
from pgdyno.views.summaries import Summary, TrialDocument
from pgdyno.workloads.registry import METRICS

OWN_COLUMNS = ("id", "host", "repeat", "state", "stage")
MAX_SEARCH_LENGTH = 200
MOST_READ_AHEAD, MOST_TRIALS_READ_AHEAD = 1000, 50_000
T = TypeVar("T")


class Paging(TypedDict):
    page: int
    pages: int
    total: int


class Headline(Gain):
    """The advice for the condition that gains most. `verdicts` counts those of all conditions."""

    verdict: AdviceVerdict
    in_words: str | None
    summary: str
    alarms: list[str]
    condition: Factors
    verdicts: dict[str, int]


class Listed(Summary):
    headline: Headline | None
    unmeasured_advice: NotRequired[str]


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    pages: int
    total: int

    def place(self) -> Paging:
        return {"page": self.number, "pages": self.pages, "total": self.total}


def page_of(items: Sequence[T], number: int, size: int) -> Page[T]:
    return Page(items[(number - 1) * size : number * size], number, max(1, math.ceil(len(items) / size)), len(items))


def find_experiments(store: Store, text: str, state: str, host: str) -> list[int]:
    if state and state not in EXPERIMENT_STATES:
        raise BadInput(f"{unknown('state', state[:50], EXPERIMENT_STATES)}", "state")
    if len(text) > MAX_SEARCH_LENGTH:
        raise BadInput(f"search for at most {MAX_SEARCH_LENGTH} characters", "q")
    stored = store.catalogue.matching("", host)
    for word in dict.fromkeys(re.sub(r"\s*=\s*", "=", text).split()):
        plain = store.catalogue.matching(word)
        stored = {number: own for number, own in stored.items() if _matches(store, number, word, number in plain)}
    return in_states(store, stored, [state]) if state else list(stored)


def _matches(store: Store, experiment_id: int, word: str, is_in_its_text: bool) -> bool:
    """Whatever the list prints can be searched for. A bare number or a verdict would be in nearly every headline."""
    if numbered := re.fullmatch(r"#([0-9]+)", word):
        return int(numbered[1]) == experiment_id
    if is_in_its_text or word.isdigit():
        return is_in_its_text
    word, listed = word.casefold().strip(",."), with_headline(store, experiment_id)
    headline = listed["headline"]
    if word in (*get_args(AdviceVerdict), *EXPERIMENT_STATES):
        return word in (
            listed["state"],
            *(headline["verdicts"] if headline else ()),
            *{"failed"} & {*listed["trial_counts"]},
        )
    printed = [listed["name"], listed["note"], listed["error"], headline and headline["summary"], *listed["stand_ins"]]
    printed += [time.strftime("%Y-%m-%d %H:%M", time.localtime(listed["created"])), listed.get("unmeasured_advice")]
    printed += ["alarm"] * bool(headline and headline["alarms"]) + [
        _factors(store, store.experiments.find(experiment_id))
    ]
    return any(word in each.casefold().replace(" = ", "=") for each in printed if isinstance(each, str))


@remembered
def _factors(store: Store, experiment: Experiment) -> str:
    return " ".join({f"{k}={v}" for own in store.catalogue.factors_of(experiment.id) for k, v in own.items()})


def with_headline(store: Store, experiment_id: int) -> Listed:
    experiment = store.experiments.find(experiment_id)
    summary = summaries.summary(store, experiment)
    is_measured = "done" in summary["trial_counts"]
    listed = cast(Listed, {**summary, "headline": _headline(store, experiment) if is_measured else None})
    history = None if is_measured else cached.history_of(store, experiment)
    return listed | {"unmeasured_advice": history["advice"]["summary"]} if history else listed


@remembered
@outlasting_a_restart
def _headline(store: Store, experiment: Experiment) -> Headline | None:
    """The verdict of the condition that gains most, or else of the first."""
    advice = [finding.advice for finding in cached.findings_of(store, experiment)]
    if not advice:
        return None
    best = max(advice, key=lambda each: (each["verdict"] == "change", each["gain_pct"] or 0))
    return {
        "verdict": best["verdict"],
        "in_words": best["in_words"],
        "summary": best["summary"],
        "alarms": best["alarms"],
        "condition": best["condition"],
        "gain_pct": best["gain_pct"],
        "interval_pct": best["interval_pct"],
        "verdicts": dict(Counter(each["verdict"] for each in advice)),
    }


def read_ahead(store: Store) -> None:
    """Works out the newest experiments' headlines, since a page of them would keep its first reader waiting."""
    trials = 0
    for number, _ in store.catalogue.newest(MOST_READ_AHEAD):
        trials += sum(with_headline(store, number)["trial_counts"].values())
        if trials > MOST_TRIALS_READ_AHEAD:
            return


@remembered
def find_trials(
    store: Store, experiment: Experiment, sort: str = "", state: str = "", warning: str = ""
) -> list[Trial]:
    """`sort` is a column, a factor or a metric; a leading `-` reverses it. Trials that lack it come last."""
    trials = list(cached.trials_of(store, experiment).values())
    column = sort.removeprefix("-") or "id"
    if column not in OWN_COLUMNS and column not in METRICS and not any(column in trial.factors for trial in trials):
        raise BadInput(f"{unknown('column', column[:100], [*OWN_COLUMNS, *METRICS, *factor_keys(trials)])}", "sort")
    if state:
        trials = [trial for trial in trials if trial.state == state]
    if warning:
        trials = [trial for trial in trials if trial.warns(warning)]

    def value(trial: Trial) -> object:
        return getattr(trial, column) if column in OWN_COLUMNS else trial.metrics.get(column, trial.factors.get(column))

    having = [trial for trial in trials if value(trial) is not None]
    having.sort(key=lambda trial: natural(value(trial)), reverse=sort.startswith("-"))
    return having + [trial for trial in trials if value(trial) is None]


def factor_keys(trials: Collection[Trial]) -> list[str]:
    return list({key: None for trial in trials for key in trial.factors})


class ExperimentList(Paging):
    experiments: list[Listed]


class TrialList(Paging):
    trials: list[TrialDocument]
