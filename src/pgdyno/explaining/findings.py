"""The waits, statements, counters and functions that moved, each in a sentence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, TypedDict

from pgdyno.explaining.amounts import Amounts, Move, Side, moves
from pgdyno.explaining.vocabulary import COUNTERS, figure, is_for_work, wait_in_words
from pgdyno.model.records import Trial
from pgdyno.model.setups import Work
from pgdyno.model.statements import LONGEST_MENTION
from pgdyno.model.words import size
from pgdyno_agent.formats.collected import ON_CPU, StatementTotals
from pgdyno_agent.formats.statements import abridged

Kind = Literal["wait", "statement", "counter", "function"]
LEAST_SHARE, LEAST_OF_THE_WHOLE = 0.1, 0.01
LEAST_RATIO, STARK_RATIO = 1.25, 5


class Finding(TypedDict):
    """`baseline` and `value` are for one transaction, in ms but for a counter. `interval` is their difference's."""

    kind: Kind
    name: str
    baseline: float
    value: float
    interval: tuple[float, float] | None
    share_pct: float | None
    summary: str


def _in_ms(amounts: Amounts | None) -> Amounts | None:
    return None if amounts is None else {name: 1000 * seconds for name, seconds in amounts.items()}


PER_SECOND: dict[Kind, Callable[[Trial, Work], Amounts | None]] = {
    "wait": lambda _, work: _in_ms(work.get("waits")),
    "statement": lambda _, work: (
        {each["name"]: each["total_ms"] for each in work["statements"]} if "statements" in work else None
    ),
    "function": lambda _, work: _in_ms(work.get("functions")),
    "counter": lambda _, work: (
        {name: amount for name, amount in work["counters"].items() if name in COUNTERS} if "counters" in work else None
    ),
}


def statement_in(side: Side, name: str) -> list[StatementTotals]:
    return [each for _, work in side.trials for each in work.get("statements", []) if each["name"] == name]


def plan_in(side: Side, name: str) -> list[str] | None:
    """Only one that all of its trials agree on. One that was made with real values goes before a generic one."""
    planned = [each for each in statement_in(side, name) if each["plan"]]
    plans = {tuple(each["plan"] or ()) for each in [each for each in planned if not each["generic"]] or planned}
    return list(plans.pop()) if len(plans) == 1 else None


def has_plan_changed(first: Side, second: Side, name: str) -> bool | None:
    before, after = plan_in(first, name), plan_in(second, name)
    are_generic = {
        all(each["generic"] for each in statement_in(side, name) if each["plan"]) for side in (first, second)
    }
    return before != after if before and after and len(are_generic) == 1 else None


def plan_change(first: Side, second: Side, name: str) -> tuple[list[str], list[str]] | None:
    return (plan_in(first, name) or [], plan_in(second, name) or []) if has_plan_changed(first, second, name) else None


@dataclass(frozen=True)
class Accounting:
    """`whole` is the move of the time of one transaction."""

    first: Side
    second: Side
    whole: Move

    def findings(self) -> list[Finding]:
        timed = [*self._waits(), *self._statements(), *self._functions()]
        # Time on the CPU is a place, not a cause. It gives way to what is known of it.
        for cpu in [each for each in timed if each["name"] == ON_CPU]:
            if any(each["kind"] != "wait" and _size(each) / _size(cpu) >= 0.5 for each in timed):
                timed.remove(cpu)
        timed.sort(key=self._weight, reverse=True)
        counters = sorted(self._counters(), key=_counter_order)
        of_causes = sum(_size(each) for each in timed if not self._is_only_a_place(each))
        is_vague = not timed or timed[0]["name"] == ON_CPU or abs(of_causes) <= abs(self.whole.difference) / 2
        stark = [each for each in counters if is_vague and _ratio(each["baseline"], each["value"]) >= STARK_RATIO]
        return [*stark, *timed, *(each for each in counters if each not in stark)]

    def _weight(self, finding: Finding) -> float:
        """Of two views of about the same time, the one that names a cause goes first."""
        says_more = finding["kind"] != "function" and not self._is_only_a_place(finding)
        return abs(_size(finding)) * (1.5 if says_more else 1)

    def _is_only_a_place(self, finding: Finding) -> bool:
        """When something else takes the CPUs, the time shows in the statements and in waits for others' work."""
        if finding["kind"] == "statement":
            return not plan_change(self.first, self.second, finding["name"])
        return finding["kind"] == "wait" and is_for_work(finding["name"])

    def shown(self, kind: Kind) -> list[Move]:
        """The intervals hold for all of that kind at once, among those that are large enough to matter."""
        everything = moves(self.first, self.second, PER_SECOND[kind])
        if kind == "counter":
            present = [each for each in everything if each.before or each.after]
            return [
                each
                for each in present
                if _ratio(each.before, each.after) >= LEAST_RATIO and each.is_shown(len(present))
            ]
        least = max(
            LEAST_SHARE * abs(self.whole.difference), LEAST_OF_THE_WHOLE * min(self.whole.before, self.whole.after)
        )
        large = [each for each in everything if max(each.before, each.after) >= least]
        return [each for each in large if abs(each.difference) >= least and each.is_shown(len(large))]

    def _finding(self, kind: Kind, move: Move, opening: str, closing: str = "") -> Finding:
        share = 100 * move.difference / self.whole.difference if self.whole.is_shown() and kind != "counter" else None
        outcome = "loss" if self.whole.difference > 0 else "gain"
        of_the_whole = (
            ""
            if share is None
            else f", which is {share:.0f}% of the {outcome}"
            if share > 0
            else f", which works against the {outcome}"
        )
        ends = move.interval()
        low, high = sorted(map(abs, ends or (0, 0)))
        sureness = f" (95% interval: {figure(low)} to {figure(high)} ms)" * (kind != "counter")
        summary = f"{opening}{of_the_whole}{sureness}.{closing}"
        return {
            "kind": kind,
            "name": move.name,
            "baseline": move.before,
            "value": move.after,
            "interval": ends,
            "share_pct": share,
            "summary": summary,
        }

    def _waits(self) -> Iterator[Finding]:
        for move in self.shown("wait"):
            how = f"spends {_more(move)} on or queued for" if move.name == ON_CPU else f"waits {_more(move)} for"
            yield self._finding("wait", move, f"Each transaction {how} {wait_in_words(move.name)}")

    def _functions(self) -> Iterator[Finding]:
        for move in self.shown("function"):
            yield self._finding("function", move, f"For each transaction, the server runs {_more(move)} in {move.name}")

    def _statements(self) -> Iterator[Finding]:
        for move in self.shown("statement"):
            old, new = (statement_in(side, move.name) for side in (self.first, self.second))
            text, closing = (old or new)[0]["text"], ""
            if plans := plan_change(self.first, self.second, move.name):
                gone, come = (
                    ", ".join(n.strip() for n in one if n.strip() not in map(str.strip, other))
                    for one, other in (plans, plans[::-1])
                )
                closing += f" Its plan changed{f' from {gone}' * bool(gone)}{f' to {come}' * bool(come)}."
            spills = [
                sum(each["temp_bytes"] for each in own) / (sum(each["calls"] for each in own) or 1)
                for own in (old, new)
            ]
            if _ratio(*spills) >= STARK_RATIO:
                closing += f" A call writes {size(spills[1])} to temporary files, against {size(spills[0])}."
            cut = abridged(text, LONGEST_MENTION)
            yield self._finding("statement", move, f"Each transaction spends {_more(move)} in `{cut}`", closing)

    def _counters(self) -> Iterator[Finding]:
        for move in self.shown("counter"):
            verb, noun = COUNTERS[move.name]
            words = size if noun.startswith("bytes") else figure
            yield self._finding(
                "counter",
                move,
                f"A transaction {verb} {words(move.after)} {noun.removeprefix('bytes ')}, against {words(move.before)}",
            )


def _size(finding: Finding) -> float:
    return finding["value"] - finding["baseline"]


def _counter_order(finding: Finding) -> tuple[float, int]:
    """A ratio to next to nothing says little, so stark counters keep the vocabulary's order."""
    return -min(_ratio(finding["baseline"], finding["value"]), STARK_RATIO), list(COUNTERS).index(finding["name"])


def _ratio(one: float, other: float) -> float:
    return max(one, other) / max(min(one, other), 1e-6 * max(one, other)) if max(one, other) > 0 else 1


def _more(move: Move) -> str:
    return f"{figure(abs(move.difference))} ms {'more' if move.difference > 0 else 'less'}"
