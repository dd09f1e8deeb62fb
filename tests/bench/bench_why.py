"""How often `why` names a planted cause first, and how often it names one that is not there. It takes about two hours.

It needs root and an otherwise idle machine. `RUNS` sets the runs of each cause, and arguments pick causes.
"""

import contextlib
import os
import re
import sys

from lab import Lab
from planted import CAUSES, NO_CAUSE

RUNS = int(os.environ.get("RUNS", 10))


def first_findings(lab, matrix, runs):
    for seed in range(runs):
        number = lab.json("run", lab.matrix(**matrix, seed=seed))["id"]
        (explained,) = lab.json("why", number)["explanations"]
        yield next((each["summary"] for each in explained["findings"]), "")


if __name__ == "__main__":
    with contextlib.closing(Lab()) as made:
        for cause in sys.argv[1:] or [*CAUSES, "none"]:
            matrix, pattern = CAUSES.get(cause, (NO_CAUSE, "^$"))
            named = list(first_findings(made, matrix, RUNS if cause in CAUSES else 2 * RUNS))
            wrong = [summary for summary in named if not re.search(pattern, summary)]
            print(f"{cause}: right in {len(named) - len(wrong)} of {len(named)}", *wrong, sep="\n  ", flush=True)
