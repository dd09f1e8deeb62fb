"""The `engines` section and the three engines that need no definition."""

import base64
import os
import re
import subprocess
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from pgdyno import paths
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, Words, lower_keys, read_file, unknown, validate
from pgdyno.model.records import Json
from pgdyno_agent.formats import passwords
from pgdyno_agent.formats.spec import EngineSpec, PatchSpec, SourceSpec

BUILT_IN: dict[str, Json] = {"patched": {"patches": ["pgdyno"]}, "stock": {}, "system": {}}
SOURCES = ("tarball", "url", "folder", "git", "bindir")
MAX_ENGINES, MAX_PATCHES, MAX_PATCH_BYTES, MAX_SERIES_BYTES = 100, 1000, 8 << 20, 32 << 20
COMMIT = re.compile(r"[0-9a-f]{40}")


class Definition(Schema):
    tarball: str | None = None
    url: str | None = Field(None, pattern=r"^https?://")
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")
    folder: str | None = None
    git: str | None = None
    ref: str | None = None
    bindir: str | None = None
    patches: Words = []
    configure: Annotated[list[str], BeforeValidator(lambda v: v.split() if isinstance(v, str) else v)] = []


def definitions(section: object) -> dict[str, Definition]:
    """A name is found in any letter case, and is shown as it was defined."""
    own = section if lower_keys(section, "engines") and isinstance(section, dict) else {}
    if len(own) > MAX_ENGINES:
        raise BadInput(f"engines: there are {len(own):,}, and the limit is {MAX_ENGINES}")
    for name in own:
        if name.lower() in BUILT_IN or not re.fullmatch(r"\w[\w.+-]{0,59}", name, re.ASCII):
            raise BadInput(f"engines.{name}: use letters, digits, '.', '_' and '-', and not {', '.join(BUILT_IN)}")
    return {
        name: validate(Definition, lower_keys(fields, f"engines.{name}"), f"engines.{name}.")
        for name, fields in {**BUILT_IN, **own}.items()
    }


def known_name(name: object, defined: dict[str, Definition]) -> str:
    if not (found := [each for each in defined if each.lower() == str(name).lower()]):
        raise BadInput(f"engine: {unknown('engine', str(name), defined)}")
    return found[0]


def resolve(name: str, definition: Definition, folder: Path) -> EngineSpec:
    """Patches are read and refs are pinned now, so that a later edit cannot change an experiment."""
    key = f"engines.{name}"
    source = SourceSpec(kind="installed", bindir=None) if name == "system" else _source(key, definition, folder)
    if source["kind"] == "installed" and (definition.patches or definition.configure):
        raise BadInput(f"{key}: an installed engine takes no patches or configure flags")
    files = [file for entry in definition.patches[: MAX_PATCHES + 1] for file in patch_files(key, entry, folder)]
    if len(files) > MAX_PATCHES or sum(map(os.path.getsize, filter(os.path.isfile, files))) > MAX_SERIES_BYTES:
        raise BadInput(f"{key}.patches: the limit is {MAX_PATCHES:,} patches, with {MAX_SERIES_BYTES >> 20} MB in all")
    patches: list[PatchSpec] = [
        {
            "name": file.name,
            "base64": base64.b64encode(read_file(file, f"{key}.patches", MAX_PATCH_BYTES)).decode(),
        }
        for file in files
    ]
    return {"name": name, "source": source, "patches": patches, "configure": definition.configure, "settings": {}}


def local(path: str, folder: Path) -> Path:
    return Path(os.path.realpath(folder / os.path.expanduser(path)))


def patch_files(key: str, entry: str, folder: Path) -> list[Path]:
    path = paths.patch_series() if entry == "pgdyno" else local(entry, folder)
    files = sorted([*path.glob("*.patch"), *path.glob("*.diff")]) if os.path.isdir(path) else [path]
    if not files:
        raise BadInput(f"{key}.patches: {path} holds no .patch or .diff file")
    return files


def _source(key: str, definition: Definition, folder: Path) -> SourceSpec:
    given = [name for name in SOURCES if getattr(definition, name)]
    if len(given) > 1:
        raise BadInput(f"{key}: give only one of {' and '.join(given)}")
    if definition.ref and not definition.git:
        raise BadInput(f"{key}.ref: needs {key}.git")
    if passwords.is_in(definition.git or definition.url or ""):
        raise BadInput(
            f"{key}.{given[0]}: the address has a password or a token, which process lists, bundles and reports would "
            "show. Use an SSH key or git's credential helper, or a local clone or tarball"
        )
    sha256 = definition.sha256.lower() if definition.sha256 else None
    if definition.bindir:
        return {"kind": "installed", "bindir": os.path.join(folder, definition.bindir)}
    if definition.url:
        if not sha256:
            raise BadInput(f"{key}.url: needs {key}.sha256, to check the download")
        return {"kind": "url", "url": definition.url, "sha256": sha256}
    if definition.git:
        clone = local(definition.git, folder)
        repository, ref = str(clone) if os.path.isdir(clone) else definition.git, definition.ref or "HEAD"
        return {"kind": "git", "git": repository, "ref": ref, "commit": _pin(key, repository, ref)}
    if definition.folder:
        if not os.path.isfile((tree := local(definition.folder, folder)) / "configure"):
            raise BadInput(f"{key}.folder: {tree} is not PostgreSQL's source: it has no configure script")
        return {"kind": "folder", "path": str(tree)}
    if definition.tarball:
        key, tarball = f"{key}.tarball", local(definition.tarball, folder)
    elif os.environ.get("PGDYNO_SOURCE"):
        key, tarball = "PGDYNO_SOURCE", local(os.environ["PGDYNO_SOURCE"], Path.cwd())
    else:
        return {"kind": "release"}
    if not os.path.isfile(tarball):
        raise BadInput(f"{key}: there is no file {tarball}")
    return {"kind": "tarball", "path": str(tarball), "sha256": sha256}


def _pin(key: str, repository: str, ref: str) -> str:
    if re.search(r"\.\.|[*?[]|^\^|\^[@!-]", ref):
        raise BadInput(f"{key}.ref: {ref[:100]} is a range or a pattern. Give one branch, tag or commit")
    if os.path.isdir(repository):
        command = ["git", "-C", repository, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"]
    elif COMMIT.fullmatch(ref):
        return ref
    else:
        # An annotated tag is listed twice: itself, and then the commit that it points to.
        command = ["git", "ls-remote", "--", repository, ref, f"{ref}^{{}}"]
    try:
        environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
        result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"{key}.git: cannot run git: {error}") from None
    # ls-remote also lists every ref that only ends in this one. Git itself prefers a tag to a branch.
    listed = {name: commit for commit, _, name in (line.partition("\t") for line in result.stdout.splitlines())}
    names = [f"{place}{ref}{peeled}" for place in ("", "refs/", "refs/tags/", "refs/heads/") for peeled in ("^{}", "")]
    if not (commits := [listed[name] for name in ("", *names) if COMMIT.fullmatch(listed.get(name, ""))]):
        raise BadInput(f"{key}: cannot find {ref} in {repository}. {result.stderr.strip()}".strip())
    return commits[0]
