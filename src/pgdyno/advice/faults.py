"""The statements that a configuration breaks: those that now fail, and those whose rows differ."""

import itertools
from typing import NamedTuple

from pgdyno.model.conditions import Configuration
from pgdyno.model.statements import Statement, StatementVerdict, statements_of

# Sessions that meet in another order change some results, and some errors, on any server.
LEAST_DIFFERING_IN_A_RACE, TIMES_AS_OFTEN = 3, 2


class Fault(NamedTuple):
    mention: str
    verdict: StatementVerdict
    error: str | None = None

    def __str__(self) -> str:
        return (
            f"{self.mention} returns other rows"
            if self.verdict == "different_result"
            else f"{self.mention} fails ({self.error})"
        )


def faults_of(own: Configuration, baseline: Configuration) -> dict[str, Fault]:
    """By the statement's identity. It must show in every trial, and against every trial of the baseline."""
    if not (baseline.measured and own.measured and all("outcomes" in each.setup for each in own.measured)):
        return {}
    old, new = ([statements_of(trial) for trial in each.measured] for each in (baseline, own))
    found = {}
    for key in (key for key in new[0] if all(key in each for each in (*old, *new))):
        before, after = [each[key] for each in old], [each[key] for each in new]
        if min(map(_failed_share, after)) > TIMES_AS_OFTEN * max(map(_failed_share, before)):
            found[key] = Fault(after[0].mention, "failing", after[0].outcome.get("error"))
        elif _rows_differ(before, after):
            found[key] = Fault(after[0].mention, "different_result")
    return found


def _failed_share(statement: Statement) -> float:
    failed, done = statement.figures.get("failed", 0), statement.figures.get("transactions", 0)
    return failed and failed / (failed + done)


def _agreed(side: list[Statement]) -> list[str | None]:
    """Each checked execution's digest, if all trials have the same."""
    executions = itertools.zip_longest(*(each.outcome.get("digests", []) for each in side))
    return [own[0] if len(set(own)) == 1 else None for own in executions]


def _rows_differ(before: list[Statement], after: list[Statement]) -> bool:
    differ = [old != new for old, new in zip(_agreed(before), _agreed(after), strict=False) if old and new]
    races = any(each.outcome.get("races") for each in after)
    return sum(differ) >= (max(LEAST_DIFFERING_IN_A_RACE, len(differ) / 2) if races else 1)
