"""A statement, or a script of several: one record, whether the client timed it, pg_stat_statements did, or both."""

import re
from dataclasses import dataclass, field
from typing import Literal

from pgdyno.model.metrics import script_of
from pgdyno.model.records import Trial
from pgdyno.model.setups import Work
from pgdyno_agent.formats.bundle import Outcome
from pgdyno_agent.formats.collected import StatementTotals
from pgdyno_agent.formats.statements import GAP, LONGEST_TEXT, abridged, identity

# The most harmful first.
StatementVerdict = Literal["failing", "different_result", "slower", "inconclusive", "same", "faster"]

LONGEST_MENTION = 100


@dataclass
class Statement:
    """A script has no `text`. `figures` are the client's, which a goal names as NAME.METRIC."""

    name: str
    text: str | None = None
    figures: dict[str, float] = field(default_factory=dict)
    on_server: StatementTotals | None = None
    outcome: Outcome = field(default_factory=lambda: Outcome())

    @property
    def title(self) -> str:
        """What a reader knows it by: its file's name, or its text if the name is a made-up one."""
        return self.text if self.text and re.search(r"_[0-9a-f]{6}$", self.name) else self.name

    @property
    def mention(self) -> str:
        """Its title, to stand in a sentence."""
        return self.name if self.title == self.name else f"`{abridged(self.title, LONGEST_MENTION)}`"

    @property
    def whole_text(self) -> str | None:
        """One that was cut may be the beginning of several."""
        return self.text if self.text and len(self.text) < LONGEST_TEXT and GAP not in self.text else None


def statements_of(trial: Trial, work: Work | None = None) -> dict[str, Statement]:
    """By identity, which is the same in any trial and for any spelling."""
    texts, by_name = trial.setup.get("statements", {}), dict[str, Statement]()
    for key, value in trial.metrics.items():
        if "." in key and (own := script_of(key)):
            by_name.setdefault(own[0], Statement(own[0], texts.get(own[0]))).figures[own[1]] = value
    for name in by_name.keys() & trial.setup.get("outcomes", {}).keys():
        by_name[name].outcome = trial.setup["outcomes"][name]
    # A suite's files may differ only in their values.
    is_suite = trial.setup.get("workload", {}).get("tool") == "queries"
    found = {
        identity(each.whole_text) if each.whole_text and not is_suite else name: each for name, each in by_name.items()
    }
    for totals in (work or {}).get("statements", []):
        key = totals["name"] if totals["name"] in found else identity(totals["text"])
        found.setdefault(key, Statement(totals["name"], totals["text"])).on_server = totals
    return found
