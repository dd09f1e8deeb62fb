"""Bisecting, on a source tree that only wraps the installed server. tests/bench/bench_bisect.py builds the real one."""

import signal
import subprocess

import pytest

from dashboard import client_of
from lab import eventually

MAKEFILE = """
world-bin:
\ttest ! -e broken
install-world-bin:
\tmkdir -p $(DESTDIR)/pgsql/bin
\tln -s {bindir}/initdb {bindir}/psql {bindir}/pgbench $(DESTDIR)/pgsql/bin
\tcp postgres $(DESTDIR)/pgsql/bin
"""
WORKLOAD = {"script": "select-only", "scale": 1, "clients": 1, "duration": "1s"}


def history(lab, bindir, *subjects):
    """A commit that is called `slow` takes the indexes away, and one that is called `broken` does not build."""
    (tree := lab.folder / "source").mkdir()

    def git(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", "-C", tree, *who, *words], text=True).strip()

    git("init", "--quiet")
    (tree / "Makefile").write_text(MAKEFILE.format(bindir=bindir))
    commits, options = {}, ""
    for subject in subjects:
        options += " -c enable_indexscan=off -c enable_bitmapscan=off" if subject == "slow" else ""
        for name, text in (("configure", f"# {subject}"), ("postgres", f'exec {bindir}/postgres "$@" {options}')):
            (tree / name).write_text(f"#!/bin/sh\n{text}\n")
            (tree / name).chmod(0o755)
        (tree / "broken").touch() if subject == "broken" else (tree / "broken").unlink(missing_ok=True)
        git("add", "--all")
        git("commit", "--quiet", "--message", subject)
        commits[subject] = git("rev-parse", "HEAD")
    lab.env["PGDYNO_CACHE"] = str(lab.folder / "cache")
    return lab.matrix(engines={"mine": {"git": "source"}}, workload=WORKLOAD, min_gain_pct=50), commits


def test_it_skips_what_does_not_build_resumes_and_confirms_the_culprit(lab, system_engine):
    matrix, commits = history(lab, system_engine, "first", "harmless", "slow", "broken", "later", "more", "last")
    with lab.start("bisect", matrix, "--good", commits["first"], "--bad", "HEAD") as running:
        eventually(
            lambda: running.poll() is not None or "skipped" in client_of(lab.home).get("/experiments/1").text, 300
        )
        running.send_signal(signal.SIGINT)
        said = running.communicate()[1]
    assert "resume" in said
    found = lab.json("resume", 1)
    assert (found["commit"], found["subject"], found["interval_pct"][1] < -50) == (commits["slow"], "slow", True)
    steps = [(each["subject"], each["outcome"]) for each in found["steps"]]
    assert steps[:2] == [("last", "changed"), ("broken", "skipped")]
    assert (found["steps"][-1]["purpose"], found["steps"][-1]["against"]) == ("confirmation", commits["harmless"])
    assert "The change came with" in client_of(lab.home).get("/experiments/1").text
    assert lab.leftovers() == []


def test_no_commit_is_named_if_the_ends_do_not_differ(lab, system_engine):
    matrix, _ = history(lab, system_engine, "first", "harmless", "last")
    found = lab.json("bisect", matrix, "--good", "HEAD~2", "--bad", "HEAD")
    assert (found["commit"], len(found["steps"])) == (None, 1)


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [("HEAD", "HEAD~1", "must be an ancestor"), ("HEAD", "HEAD", "must be an ancestor"), ("v1", "HEAD", "no commit")],
)
def test_ends_that_make_no_range_are_refused(lab, system_engine, good, bad, cause):
    matrix, _ = history(lab, system_engine, "first", "last")
    assert cause in lab.run("bisect", matrix, "--good", good, "--bad", bad, status=2).stderr
    assert "git" in lab.run("bisect", lab.matrix(), "--good", good, "--bad", bad, status=2).stderr


def test_more_repeats_never_mix_two_versions_of_an_engine(lab, system_engine):
    history(lab, system_engine, "first", "slow")
    checkout = ["git", "-C", lab.folder / "source", "checkout", "--quiet"]
    for kind in ("git", "folder"):
        lab.run("run", lab.matrix(name=kind, engines={"mine": {kind: "source"}}, engine="mine", workload=WORKLOAD))
    before = lab.json("show", "folder")["trials"]
    subprocess.run([*checkout, "HEAD~"], check=True)
    assert "has changed since this experiment began" in lab.run("extend", "folder", "--repeats", 1, status=2).stderr
    assert [each for each in lab.json("show", "folder")["trials"] if each["state"] == "done"] == before
    first, second = lab.json("extend", "git", "--repeats", 1)["trials"]
    assert first["engine"]["id"] == second["engine"]["id"]
    subprocess.run([*checkout, "-"], check=True)
    assert lab.json("resume", "folder")["trial_counts"] == {"done": 2}
