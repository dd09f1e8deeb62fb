"""Which configurations are worth another repeat."""

import scipy

from pgdyno.advice.blocks import fit
from pgdyno.advice.rows import Row
from pgdyno.advice.verdicts import Advice
from pgdyno.model.conditions import Configuration

LEAST_REPEATS = 3
# Leaving a configuration out for now costs little, since it is taken up again if the leader falls back.
CHANCE_TO_LEAVE_OUT = 0.1


def still_running(advice: Advice) -> list[Configuration]:
    """The baseline and those that could yet be advised. None once the verdict is settled, or repeats cannot help."""
    baseline, *others = advice.rows
    model = fit(advice.condition.configurations, advice.metric)
    if not model or baseline.configuration.failed[LEAST_REPEATS - 1 :]:
        return []
    least_pct = advice.goal.min_gain_pct
    hopeful = [row for row in others if not row.is_beyond_repeats and (baseline.ruled_out or row.may_gain(least_pct))]
    if not (measured := [row for row in hopeful if row.effect]):
        return [row.configuration for row in (baseline, *hopeful)] if hopeful else []
    is_found = advice.verdict == "change"
    leader = advice.chosen if is_found else max(measured, key=lambda row: row.rank)

    def may_pass_the_leader(row: Row) -> bool:
        if not row.effect:
            return True
        lead = model.effect(row.configuration.number, leader.configuration.number, 1)
        if not lead.freedom:
            return True
        reach = float(scipy.special.stdtrit(lead.freedom, 1 - CHANCE_TO_LEAVE_OUT)) * lead.error
        return lead.within(reach)[1] >= least_pct

    rivals = [row for row in hopeful if row is not leader and may_pass_the_leader(row)]
    if is_found and not rivals and len(leader.configuration.measured) >= LEAST_REPEATS:
        return []
    running = {id(row) for row in (baseline, leader, *rivals)}
    return [row.configuration for row in advice.rows if id(row) in running]
