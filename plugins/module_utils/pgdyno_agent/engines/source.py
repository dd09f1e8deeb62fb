"""Gets PostgreSQL's source as one tarball with a checksum."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tarfile
import tempfile
import time
import urllib.request
from pathlib import Path

from ..formats.errors import LabError, Refused
from ..formats.files import Json, fingerprint, sha256_of
from ..formats.spec import SourceSpec
from ..host import facts
from ..system import commands

MAJOR = 18
DEBIAN_TARBALLS = f"postgresql-{MAJOR}_*.orig.tar.*"
DEBIAN_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
RELEASE_URL = "https://ftp.postgresql.org/pub/source/v18.6/postgresql-18.6.tar.bz2"
RELEASE_SHA256 = "555610c24d53e4316da5b7d3fc25c279d96856d5e0e23ee308c328c5fa881d9f"
# These can be made again. One has over 100 MB, and a nightly run or a bisection brings one for each commit.
PACKED, PACKED_KEPT_S = ("git-", "folder-", "sent-"), 7 * 86400


def obtain(source: Json, cache: Path) -> Json:
    """Returns the tarball's path, the checksum of its content, and whether it had to be fetched."""
    folder = cache / "sources"
    folder.mkdir(parents=True, exist_ok=True)
    remove_old_tarballs(folder)
    before = set(folder.iterdir())
    kind = source["kind"]
    if kind == "release":
        known = sorted(folder.glob(DEBIAN_TARBALLS), key=os.path.getmtime)
        mirror = None if known else debian_mirror()  # Asking apt takes seconds.
        kind = "known" if known else "debian" if mirror else "url"
        source = {"url": RELEASE_URL, "sha256": RELEASE_SHA256, "mirror": mirror}
    digest = None
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        if kind == "known":
            tarball = known[-1]
        elif kind == "debian":
            tarball = _from_debian(source["mirror"], folder, Path(scratch))
        elif kind == "url":
            tarball = _from_url(source["url"], source["sha256"], folder, Path(scratch))
        elif kind == "git":
            tarball = _from_git(source["git"], source["commit"], folder, Path(scratch))
        elif kind == "folder":
            tarball, digest = _from_folder(Path(source["path"]), folder, Path(scratch))
        else:
            tarball = Path(source["path"])
    if not tarball.is_file():
        raise Refused(f"there is no file {tarball}")
    digest = digest or sha256_of(tarball)
    if source.get("sha256") not in (None, digest) and kind == "tarball":
        raise Refused(f"{tarball} has the SHA-256 checksum {digest}, not {source['sha256']}")
    return {"path": str(tarball), "sha256": digest, "changed": set(folder.iterdir()) != before}


def remove_old_tarballs(folder: Path) -> None:
    for file in folder.glob("*.tar"):
        with contextlib.suppress(FileNotFoundError):  # Another experiment does the same.
            if file.name.startswith(PACKED) and time.time() - file.stat().st_mtime > PACKED_KEPT_S:
                file.unlink()


def at_hand(source: SourceSpec, cache: Path) -> Path | None:
    """The tarball, if `obtain` would not have to make it. Whether a folder has changed is not looked into."""
    folder = cache / "sources"
    candidates = {
        "release": [folder / f"{RELEASE_SHA256}.tar", *sorted(folder.glob(DEBIAN_TARBALLS), key=os.path.getmtime)],
        "url": [folder / f"{source.get('sha256')}.tar"],
        "git": [folder / f"git-{source.get('commit')}.tar"],
        "tarball": [Path(source.get("path", ""))],
    }
    return next((file for file in reversed(candidates.get(source["kind"], [])) if file.is_file()), None)


def debian_mirror() -> str | None:
    if facts.os_release("ID") != "debian":
        return None
    listing = commands.run(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"])
    suites = {facts.os_release("VERSION_CODENAME"), "stable", "testing", "unstable", "sid"}
    mirrors = [line.split()[0] for line in listing.splitlines() if line.split()[-1] in suites]
    # Third-party repositories borrow Debian's suite names, but not the name of its folder.
    return min(mirrors, key=lambda uri: "debian" not in uri.rstrip("/").rpartition("/")[2], default=None)


def _from_debian(mirror: str, folder: Path, scratch: Path) -> Path:
    # apt gets its own source list, lists and cache, so that the system's stay as they are.
    for name in ("lists/partial", "cache/archives/partial", "parts"):
        (scratch / name).mkdir(parents=True)
    (scratch / "sid.list").write_text(f"deb-src [signed-by={DEBIAN_KEYRING}] {mirror} sid main\n")
    private = {
        "Dir::Etc::sourcelist": "sid.list",
        "Dir::Etc::sourceparts": "parts",
        "Dir::State::lists": "lists",
        "Dir::Cache": "cache",
    }
    apt = ["apt-get", *(f"-o{key}={scratch / name}" for key, name in private.items())]
    try:
        commands.run([*apt, "update", "--error-on=any"], env=commands.outward_environment())
        commands.run(
            [*apt, "source", "--download-only", f"postgresql-{MAJOR}"], cwd=scratch, env=commands.outward_environment()
        )
    except LabError as error:
        raise LabError(
            f"cannot get PostgreSQL {MAJOR} from Debian's mirror; PGDYNO_SOURCE can name a tarball. {error}"
        ) from error
    tarball = next(path for path in scratch.glob(DEBIAN_TARBALLS) if path.suffix != ".asc")
    return tarball.replace(folder / tarball.name)


def _from_url(url: str, sha256: str, folder: Path, scratch: Path) -> Path:
    tarball = folder / f"{sha256}.tar"
    if tarball.exists():
        return tarball
    download = scratch / "download"
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            download.write_bytes(response.read())
    except OSError as error:
        raise LabError(f"cannot download {url}: {error}. PGDYNO_SOURCE can name a local tarball") from error
    if (found := sha256_of(download)) != sha256:
        raise Refused(f"{url} has the SHA-256 checksum {found}, not {sha256}")
    return download.replace(tarball)


def _from_git(repository: str, commit: str, folder: Path, scratch: Path) -> Path:
    tarball = folder / f"git-{commit}.tar"
    if tarball.exists():
        tarball.touch()
        return tarball
    clone = Path(repository)
    if not clone.is_dir():
        clone = scratch / "clone"
        commands.run(["git", "init", "--quiet", "--bare", clone])
        commands.run(
            ["git", "-C", clone, "fetch", "--depth=1", "--", repository, commit], env=commands.outward_environment()
        )
    draft = scratch / "archive.tar"
    commands.run(
        ["git", "-C", clone, "archive", "--prefix=source/", "-o", draft, commit], env=commands.outward_environment()
    )
    return draft.replace(tarball)


def _from_folder(tree: Path, folder: Path, scratch: Path) -> tuple[Path, str]:
    """The checksum covers names and content only, so touching a file does not cause a build."""
    if (tree / ".git").exists():
        listing = commands.run(["git", "-C", tree, "ls-files", "-z", "--cached", "--others", "--exclude-standard"])
        paths = [tree / name for name in listing.split("\0") if name]
    elif (tree / "config.status").exists():
        raise Refused(f"{tree} holds the products of a build: run `make distclean` there first")
    else:
        paths = list(tree.rglob("*"))
    names = sorted(str(path.relative_to(tree)) for path in paths if path.is_file())
    digest = hashlib.sha256(fingerprint([(n, sha256_of(tree / n)) for n in names]).encode()).hexdigest()
    tarball = folder / f"folder-{digest}.tar"
    if not tarball.exists():
        with tarfile.open(scratch / "archive.tar", "w", dereference=True) as archive:
            for name in names:
                archive.add(tree / name, f"source/{name}")
        (scratch / "archive.tar").replace(tarball)
    tarball.touch()
    return tarball, digest
