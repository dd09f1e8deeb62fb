"""Turns the engine's patch series into a git tree, and the tree's commits back into the series."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from pgdyno.errors import BadInput, PgdynoError
from pgdyno_agent.engines import source
from pgdyno_agent.host.lab import Lab

BASE_TAG = "base"
_NAME = "pgdyno maintainers"
_EMAIL = "maintainers@pgdyno.invalid"

# What git keeps in its folder during each operation that must be finished first.
_UNFINISHED = {
    "rebase-apply": "an am or a rebase",
    "rebase-merge": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
# Nothing in a patch may depend on commit ids, the number of patches or the size of the repository.
_STABLE_FORMAT = ["--zero-commit", "--no-signature", "--no-numbered", "--abbrev=12", "--no-renames"]


def release_tarball() -> Path:
    """The same tarball that the engines `stock` and `patched` are built from here."""
    given = os.environ.get("PGDYNO_SOURCE")
    wanted = {"kind": "tarball", "path": os.path.abspath(given)} if given else {"kind": "release"}
    return Path(source.obtain(wanted, local_lab().cache)["path"])


def local_lab() -> Lab:
    """This machine as a lab host, with its cache of sources and built engines."""
    return Lab.from_options({f"{name}_dir": os.environ.get(f"PGDYNO_{name.upper()}") for name in ("cache", "state")})


def unpack(tarball: Path, patch_dir: Path, tree: Path) -> None:
    """Makes `tree` a git repository with the source as its tagged first commit, then a commit a patch.

    A patch that does not apply leaves `git am` stopped there, so that a maintainer can repair it.
    """
    if tree.exists() and (not tree.is_dir() or any(tree.iterdir())):
        raise BadInput(f"{tree} is in the way: name a new or empty directory")
    if not patch_dir.is_dir():
        raise BadInput(f"there is no patch series at {patch_dir}")
    _extract(tarball, tree)
    _git(tree, "init", "--initial-branch=series")
    _git(tree, "add", "--all", "--force")
    _git(tree, "commit", "--message", f"Import {tarball.name}")
    _git(tree, "tag", BASE_TAG)

    patches = sorted(patch_dir.resolve().glob("*.patch"))
    if not patches:
        return
    result = _attempt(tree, "am", "--keep-cr", *map(str, patches))
    if result.returncode != 0:
        applied = int(_git(tree, "rev-list", "--count", f"{BASE_TAG}..HEAD"))
        raise BadInput(
            f"{patches[min(applied, len(patches) - 1)].name} does not apply to {tarball.name}:\n"
            f"{result.stderr.strip()}\nRepair it in {tree}, then run `git am --continue` there."
        )


def write_back(tree: Path, patch_dir: Path) -> list[Path]:
    """Replaces the patches in `patch_dir` with the commits that follow the base in `tree`."""
    _check_ready(tree)
    with tempfile.TemporaryDirectory() as scratch:
        _git(tree, "format-patch", *_STABLE_FORMAT, "--output-directory", scratch, f"{BASE_TAG}..HEAD")
        fresh = sorted(Path(scratch).iterdir())
        if not fresh:
            raise BadInput(f"{tree} has no commits after `{BASE_TAG}`: writing would erase the series")
        patch_dir.mkdir(parents=True, exist_ok=True)
        written = [Path(shutil.copyfile(patch, patch_dir / patch.name)) for patch in fresh]
    for stale in set(patch_dir.glob("*.patch")) - set(written):
        stale.unlink()
    return written


def _check_ready(tree: Path) -> None:
    if not (tree / ".git").is_dir():
        raise BadInput(f"{tree} is not an unpacked series: make one with `pgdyno engine unpack`")
    for marker, operation in _UNFINISHED.items():
        if (tree / ".git" / marker).exists():
            raise BadInput(f"{operation} is in progress in {tree}: finish or abort it first")
    if _attempt(tree, "merge-base", "--is-ancestor", BASE_TAG, "HEAD").returncode != 0:
        raise BadInput(f"the commits in {tree} do not start from a tag `{BASE_TAG}`")
    if changes := _git(tree, "status", "--short"):
        raise BadInput(f"{tree} has uncommitted changes:\n{changes.rstrip()}")
    if _git(tree, "rev-list", "--merges", f"{BASE_TAG}..HEAD"):
        raise BadInput(f"{tree} has a merge commit, which no patch can express: rebase instead")


def _extract(tarball: Path, tree: Path) -> None:
    """Unpacks the tarball's single top folder as `tree`."""
    try:
        if not tarfile.is_tarfile(tarball):
            raise BadInput(f"{tarball} is not a tarball")
        tree.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot use {error.filename}: {error.strerror}") from error
    command = ["tar", "--extract", "--no-same-owner", "--strip-components=1", "--file"]
    result = subprocess.run([*command, tarball.resolve()], cwd=tree, capture_output=True, text=True)
    if result.returncode != 0:
        raise BadInput(f"cannot unpack {tarball}: {result.stderr.strip()}")
    if not any(tree.iterdir()):
        raise BadInput(f"{tarball} has no top directory with source in it")


def _git(tree: Path, *arguments: str) -> str:
    result = _attempt(tree, *arguments)
    if result.returncode != 0:
        raise PgdynoError(f"git {arguments[0]} failed in {tree}: {result.stderr.strip()}")
    return result.stdout


def _attempt(tree: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    # The user's own git settings and hooks would change the patches' bytes.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    options = ["-c", f"user.name={_NAME}", "-c", f"user.email={_EMAIL}", "-c", "gc.auto=0"]
    try:
        return subprocess.run(
            ["git", *options, *arguments], cwd=tree, env=env, capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError as error:
        raise PgdynoError("git is not installed") from error
