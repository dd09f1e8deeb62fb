"""What the columns of a table of results are, under our names or other people's."""

import re

from pgdyno.importing.readers.results_cells import column_name, is_factor
from pgdyno.results.results_csv import GOAL_COLUMNS, TRIAL_COLUMNS
from pgdyno.settings.catalogue import KNOWN_NAMES
from pgdyno.workloads.registry import METRICS

# A latency must state milliseconds, since its unit cannot be guessed. TPM counts every commit, and is not among these.
LATENCY = "(_?(lat|latency|response(_time)?))?"
STATISTICS = {
    "mean_ms": "avg|average|mean",
    "stddev_ms": "stddev|stdev|sd",
    "max_ms": "max|maximum|worst",
    "p50_ms": "p50|median|50th(_percentile)?",
    **{f"p{n}_ms": f"p{n}|{n}(th)?(_percentile|_pct)?" for n in (90, 99, 999)},
}
ALIASES = {
    "repeat": r"(run|iteration|iter|rep|repetition|round|trial|attempt|pass)(_?(no|nr|num|number|id))?",
    "host": r"hostname|machine|server|instance",
    "variant": r"config|configuration|scenario|setup|label",
    "tps": r"(throughput|avg|average|total)_tps|tps_(excl|without).*|(transactions|txns?|tx|trx)_(per_)?s(ec|econd)?",
    "notpm": r"nopm|tpmc|new_orders?_per_min(ute)?",
    "failed": r"errors|failures|failed_transactions",
    **{name: f"{LATENCY}_?({words}){LATENCY}_ms" for name, words in STATISTICS.items()},
    "workload.clients": r"(num_|number_of_)?clients|(active_)?(virtual_users|vus?|vusers)",
    "workload.scale": r"scale(_factor)?|scaling_factor",
    **{f"workload.{name}": name for name in ("threads", "connections", "warehouses")},
}
ALIASES["mean_ms"] += "|lat(ency)?_ms"


def is_known(name: str) -> bool:
    return name in METRICS or name in ("repeat", "host", *TRIAL_COLUMNS, *GOAL_COLUMNS) or is_factor(name)


def _meant_by(name: str) -> str:
    if name in KNOWN_NAMES and name not in ("port", "role", "seed"):
        return f"settings.{name}"
    return next((ours for ours, theirs in ALIASES.items() if re.fullmatch(theirs, name)), name)


def names_of(titles: list[str]) -> list[str]:
    """Another name counts only if ours is not there too."""
    names = list(map(column_name, titles))
    return [name if is_known(name) or (meant := _meant_by(name)) in names else meant for name in names]
