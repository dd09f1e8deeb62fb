"""The answer of a search for indexes, statistics and plans: as a configuration, and in words."""

import re

from pgdyno.model import words
from pgdyno.model.factors import describe_factors
from pgdyno.model.records import SEARCH, Trial
from pgdyno.store.store import Store
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.bundle import Found, FoundChange
from pgdyno_agent.formats.spec import SchemaChange, TrialSpec

MOST_NAMED = 3


def found_in(store: Store, trials: list[Trial]) -> Found | None:
    """That search is a tuning run's second trial."""
    own = [each for each in trials if (each.stage, each.combination, each.state) == (SEARCH, 1, "done")]
    return store.trials.details(own[0].id).get("found") if own else None


def applied_to(spec: TrialSpec, found: Found) -> TrialSpec:
    changes, own = found["changes"], spec.copy()
    own["settings"] = spec["settings"] | {
        k: v for each in changes if not each["query"] for k, v in each["settings"].items()
    }
    if per_query := {each["query"]: each["settings"] for each in changes if each["query"]}:
        held = spec.get("per_query", {})
        own["per_query"] = held | {query: held.get(query, {}) | settings for query, settings in per_query.items()}
    if lines := [line for each in changes if each["sql"] for line in each["sql"].split(";\n")]:
        earlier = [f"{spec['schema']['sql']}\n;"] if spec.get("schema", {}).get("sql") else []
        statements = dict.fromkeys(f"{line.removesuffix(';')};" for line in lines)
        own["schema"] = SchemaChange(sql="\n".join([*earlier, *statements]), origin="the tuner's schema change")
    return own


def title_of(change: FoundChange) -> str:
    if change["sql"]:
        return re.sub(r"^CREATE EXTENSION.*\n|;$", "", change["sql"])
    return describe_factors(change["settings"]) + (f" for {change['query']}" if change["query"] else "")


def evidence_for(change: FoundChange) -> str:
    """As the search measured it, one statement at a time."""
    ms = METRICS["mean_ms"].format
    moved = sorted(change["statements"].items(), key=lambda pair: pair[1][1] / max(1e-6, pair[1][0]))
    named = [*moved[:MOST_NAMED], *(each for each in moved[MOST_NAMED:][-1:] if each[1][1] > each[1][0])]
    effects = "; ".join(f"{name} from {ms(before)} to {ms(after)}" for name, (before, after) in named)
    said = [f"Beside the other changes it saves {change['gain_pct']:.1f}% of the whole{effects and ': '}{effects}."]
    if change["size_bytes"]:
        said.append(f"It takes {words.size(change['size_bytes'])}, and was built in {change['build_s']:.1f} s.")
    if change["write_us"] is not None:
        said.append(f"It adds {change['write_us']:.1f} µs to the {change['usual_write_us']:.1f} µs of inserting a row.")
    return " ".join(said)


def remarks_on(found: Found) -> list[str]:
    tried = ", ".join(f"{count} for {kind}" for kind, count in found["tried"].items()) or "none"
    size = words.size(sum(each["size_bytes"] for each in found["changes"]))
    said = [
        f"The search took {words.duration(found['seconds'])}. Candidates measured: {tried}. "
        f"Its indexes take {size} of a budget of {words.size(found['index_budget'])}."
    ]
    if found["untried"]:
        said.append(
            f"The time ran out before {words.plural(found['untried'], 'further candidate')}. tune.time gives more."
        )
    if unused := sorted(found["unused_indexes"].items(), key=lambda pair: -pair[1]):
        named = ", ".join(f"{name} ({words.size(size)})" for name, size in unused[:10])
        more = f", and {len(unused) - 10} more" if unused[10:] else ""
        said.append(
            f"This workload never used {named}{more}. Other work may need them, so that is no advice to drop any."
        )
    return said
