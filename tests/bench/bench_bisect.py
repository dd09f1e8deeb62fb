"""Whether a planted loss of 5% is found among 32 commits, and how long a step's build takes. It needs an idle
machine.

`PARTS` picks among building, planted and harmless.
"""

import contextlib
import os
import random
import subprocess
import time

from bench_lab import timed
from bench_own_data import REPEATS, ratio

from lab import Lab
from pgdyno.engine.patch_series import release_tarball

COMMITS, RUNS = 32, int(os.environ.get("RUNS", "10"))
FILE, MARK = "src/backend/executor/execMain.c", "\tif (ExecutorStart_hook)"
# It lengthens each statement by a share of the time since the last, so the loss is 5% on any machine.
LOSS = """\t{
\t\tstatic TimestampTz last = 0;
\t\tTimestampTz now = GetCurrentTimestamp();
\t\tTimestampTz until = now + Min(now - last, 10000) / 19;

\t\twhile ((last = GetCurrentTimestamp()) < until);
\t}
"""
SCRIPT = "SELECT count(*) FROM pgbench_accounts WHERE aid < 5000"
WORKLOAD = {"script": [{"sql": SCRIPT}], "scale": 1, "clients": 1, "duration": "3s"}


def history(tree, culprit):
    """Each commit changes one file. The later ones are the same in every run, and so are built once."""

    def git(*words):
        who = ["-c", "user.name=bench", "-c", "user.email=bench@example.org"]
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T00:00Z")
        return subprocess.check_output(["git", "-C", tree, *who, *words], env=os.environ | dates, text=True).strip()

    tree.mkdir()
    subprocess.run(
        ["tar", "--extract", "--no-same-owner", "--strip-components=1", "--file", release_tarball()],
        cwd=tree,
        check=True,
    )
    git("init", "--quiet")
    git("add", "--force", "--all")
    commits = []
    for number in range(COMMITS + 1):
        text = (tree / FILE).read_text() + f"/* {number} */\n"
        if number == culprit:
            text = text.replace(MARK, LOSS + MARK).replace(
                '#include "utils/acl.h"', '#include "utils/acl.h"\n#include "utils/timestamp.h"'
            )
        (tree / FILE).write_text(text)
        git("commit", "--quiet", "--all", "--message", f"Commit {number}")
        commits.append(git("rev-parse", "HEAD"))
    return commits


def bisected(lab, good, bad, seed):
    began = time.monotonic()
    matrix = lab.matrix(engines={"mine": {"git": "source"}}, workload=WORKLOAD, seed=seed)
    found = lab.json("bisect", matrix, "--good", good, "--bad", bad)
    repeats = [each["repeats"] for each in found["steps"]]
    print(f"{time.monotonic() - began:.0f} s, repeats {repeats}: {found['summary']}", flush=True)
    return found["commit"]


def builds(source, commits):
    """Seconds for each of the commits in turn, from an empty cache. The rest of provisioning is taken off."""
    with contextlib.closing(Lab()) as lab:
        lab.env["PGDYNO_CACHE"] = str(lab.folder / "cache")
        for commit in commits:
            matrix = lab.matrix(engines={"mine": {"git": str(source), "ref": commit}}, engine="mine")
            plan = lab.write("plan.json", lab.run("plan", matrix, "--json").stdout)
            first, again = (timed(lambda: lab.playbook("provision", pgdyno_plan=plan)) for _ in range(2))  # noqa: B023
            yield first - again


if __name__ == "__main__":
    parts = os.environ.get("PARTS", "building planted harmless")
    with contextlib.closing(Lab().without_ansible()) as made:
        place = random.Random(1).randrange(COMMITS // 2, COMMITS)
        ids = history(made.folder / "source", place)
        if "building" in parts:
            pairs = [list(builds(made.folder / "source", ids[place - 1 : place + 1]))[::-1] for _ in range(REPEATS)]
            print(f"Seconds for a step's build, against a cold one: {ratio(pairs)} (target: 0.2)", flush=True)
        if "planted" in parts:
            right = sum(bisected(made, ids[0], ids[-1], seed) == ids[place] for seed in range(RUNS))
            print(f"The planted commit was found in {right} runs of {RUNS} (target: 9 of 10)", flush=True)
        if "harmless" in parts:
            named = sum(bool(bisected(made, ids[0], ids[place - 1], seed)) for seed in range(RUNS))
            print(f"With none planted, one was named in {named} runs of {RUNS} (target: at most 1 of 10)")
