"""The commits between a good one and a bad one."""

import os
import subprocess

from pgdyno import paths
from pgdyno.errors import BadInput
from pgdyno.model.plans import Commit
from pgdyno_agent.formats.files import fingerprint

MOST_COMMITS = 100_000


def _git(*words: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    try:
        return subprocess.run(["git", *words], capture_output=True, encoding="utf-8", errors="replace", env=environment)
    except OSError as error:
        raise BadInput(f"cannot run git: {error.strerror}", "bisect") from None


def _clone_of(repository: str) -> str:
    """A repository that is elsewhere is kept in the cache, without its files."""
    if os.path.isdir(repository):
        return repository
    clone = str(paths.cache() / "histories" / fingerprint(repository))
    if os.path.isdir(clone):
        done = _git("-C", clone, "fetch", "--prune", "origin")
    else:
        done = _git("clone", "--mirror", "--filter=tree:0", "--", repository, clone)
    if done.returncode:
        raise BadInput(f"cannot get the history of {repository}: {done.stderr.strip()[-500:]}", "bisect")
    return clone


def between(repository: str, good: str, bad: str) -> list[Commit]:
    """Both ends included, oldest first. A merge stands for all that it brought."""
    clone, ends = _clone_of(repository), []
    for key, ref in (("good", good), ("bad", bad)):
        if (found := _git("-C", clone, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")).returncode:
            raise BadInput(f"there is no commit {ref[:100]!r} in {repository}", f"bisect.{key}")
        ends.append(found.stdout.strip())
    if ends[0] == ends[1] or _git("-C", clone, "merge-base", "--is-ancestor", *ends).returncode:
        raise BadInput(
            f"{good[:100]} must be an ancestor of {bad[:100]}. The good one is the older, even if it is slower",
            "bisect.good",
        )
    listing = ["-C", clone, "log", "--no-show-signature", "--first-parent", "--reverse", "--format=%H %s"]
    lines = (_git(*listing, "-1", ends[0]).stdout + _git(*listing, "..".join(ends)).stdout).split("\n")[:-1]
    if len(lines) > MOST_COMMITS:
        raise BadInput(f"there are {len(lines):,} commits between the two, and the limit is {MOST_COMMITS:,}", "bisect")
    return [Commit(commit=line.partition(" ")[0], subject=line.partition(" ")[2][:200]) for line in lines]
