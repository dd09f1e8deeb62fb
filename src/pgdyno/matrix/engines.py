"""The `engines` section and the three engines that need no definition."""

import base64
import contextlib
import os
import re
import subprocess
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from pgdyno import paths
from pgdyno.errors import BadInput, NotOffered, unknown
from pgdyno.inputs.validation import CommaList, File, Offered, Schema, Scope, lower_keys, read_file, scoped, validate
from pgdyno.model.records import Json
from pgdyno_agent.formats import passwords
from pgdyno_agent.formats.spec import EngineSpec, PatchSpec, SourceSpec

BUILT_IN: dict[str, Json] = {"patched": {"patches": ["pgdyno"]}, "stock": {}, "system": {}}
SOURCES = ("tarball", "url", "folder", "git", "bindir")
MAX_ENGINES, MAX_PATCHES, MAX_PATCH_BYTES, MAX_SERIES_BYTES = 100, 1000, 8 << 20, 32 << 20
COMMIT = re.compile(r"[0-9a-f]{40}")


# Flags that cannot name a program or a file.
PLAIN_FLAG = re.compile(
    r"--(enable|disable|with|without)-[\w-]+(=[\w,-]+)?"
    r"|C(PP|XX)?FLAGS=( *-(O\w*|g\w*|[DU]\w+(=\w+)?|m[\w=.+-]+|f(no-)?omit-frame-pointer)(?= |$))*",
    re.ASCII,
)


def _repository(scope: Scope, name: str, key: str) -> str:
    """What is not a directory is taken for a URL."""
    with contextlib.suppress(NotOffered):
        if os.path.isdir(clone := scope.path(name, key)):
            return os.path.realpath(clone)
    return scope.word(name, key)


Patches = Annotated[
    Path, scoped(lambda scope, name, key: paths.patch_series() if name == "pgdyno" else scope.path(name, key))
]
Flag = Annotated[str, scoped(lambda scope, flag, key: flag if PLAIN_FLAG.fullmatch(flag) else scope.word(flag, key))]


class Definition(Schema):
    tarball: File | None = None  #: A source archive on the controller.
    url: Offered | None = Field(None, pattern=r"^https?://")  #: Or one that each host downloads.
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")  #: Its checksum. A `url` needs one.
    folder: File | None = None  #: Or a source tree on the controller, without the files that git ignores.
    git: Annotated[str, scoped(_repository)] | None = None  #: Or a repository's directory or URL, without a password.
    ref: str | None = None  #: It is pinned to its commit when the experiment starts.
    bindir: File | None = None  #: Or the programs of an installed engine, version 15 or later.
    #: Files or directories, applied in order without fuzz. `pgdyno` is the project's own series.
    patches: Annotated[list[Patches], CommaList] = Field([], max_length=MAX_PATCHES)
    #: Flags to add, such as `CFLAGS=-O2`. Builds have contrib, ICU, LLVM, OpenSSL, XML, lz4 and zstd.
    configure: Annotated[list[Flag], BeforeValidator(lambda v: v.split() if isinstance(v, str) else v)] = []


def definitions(section: object, scope: Scope) -> dict[str, Definition]:
    """A name is found in any letter case, and is shown as it was defined."""
    own = section if lower_keys(section, "engines") and isinstance(section, dict) else {}
    if len(own) > MAX_ENGINES:
        raise BadInput(f"there are {len(own):,}, and the limit is {MAX_ENGINES}", "engines")
    for name in own:
        if name.lower() in BUILT_IN or not re.fullmatch(r"\w[\w.+-]{0,59}", name, re.ASCII):
            raise BadInput(f"use letters, digits, '.', '_' and '-', and not {', '.join(BUILT_IN)}", f"engines.{name}")
    return {
        name: validate(Definition, lower_keys(fields, f"engines.{name}"), f"engines.{name}.", scope)
        for name, fields in {**BUILT_IN, **own}.items()
    }


def known_name(name: object, defined: dict[str, Definition]) -> str:
    if not (found := [each for each in defined if each.lower() == str(name).lower()]):
        raise BadInput(f"{unknown('engine', str(name), defined)}", "engine")
    return found[0]


def built_in(name: str) -> EngineSpec:
    defined = definitions(None, Scope(Path()))
    return resolve(known := known_name(name, defined), defined[known])


def resolve(name: str, definition: Definition) -> EngineSpec:
    """Patches are read and refs are pinned now, so that a later edit cannot change an experiment."""
    key = f"engines.{name}"
    source = SourceSpec(kind="installed", bindir=None) if name == "system" else _source(key, definition)
    if source["kind"] == "installed" and (definition.patches or definition.configure):
        raise BadInput("an installed engine takes no patches or configure flags", key)
    files = [file for entry in definition.patches for file in _patch_files(key, entry)]
    if len(files) > MAX_PATCHES or sum(map(os.path.getsize, filter(os.path.isfile, files))) > MAX_SERIES_BYTES:
        raise BadInput(
            f"the limit is {MAX_PATCHES:,} patches, with {MAX_SERIES_BYTES >> 20} MB in all", f"{key}.patches"
        )
    patches: list[PatchSpec] = [
        {"name": file.name, "base64": base64.b64encode(read_file(file, f"{key}.patches", MAX_PATCH_BYTES)).decode()}
        for file in files
    ]
    return {"name": name, "source": source, "patches": patches, "configure": definition.configure, "settings": {}}


def _patch_files(key: str, path: Path) -> list[Path]:
    files = sorted([*path.glob("*.patch"), *path.glob("*.diff")]) if os.path.isdir(path) else [path]
    if not files:
        raise BadInput(f"{path} holds no .patch or .diff file", f"{key}.patches")
    return files


def _source(key: str, definition: Definition) -> SourceSpec:
    given = [name for name in SOURCES if getattr(definition, name)]
    if len(given) > 1:
        raise BadInput(f"give only one of {' and '.join(given)}", key)
    if definition.ref and not definition.git:
        raise BadInput(f"needs {key}.git", f"{key}.ref")
    if passwords.is_in(definition.git or definition.url or ""):
        raise BadInput(
            "the URL has a password or a token, which process lists, bundles and reports would "
            "show. Use an SSH key or git's credential helper, or a local clone or tarball",
            f"{key}.{given[0]}",
        )
    sha256 = definition.sha256.lower() if definition.sha256 else None
    if definition.bindir:
        return {"kind": "installed", "bindir": str(definition.bindir)}
    if definition.url:
        if not sha256:
            raise BadInput(f"needs {key}.sha256, to check the download", f"{key}.url")
        return {"kind": "url", "url": definition.url, "sha256": sha256}
    if definition.git:
        repository, ref = definition.git, definition.ref or "HEAD"
        return {"kind": "git", "git": repository, "ref": ref, "commit": _pin(key, repository, ref)}
    if definition.folder:
        if not os.path.isfile((tree := Path(os.path.realpath(definition.folder))) / "configure"):
            raise BadInput(f"{tree} is not PostgreSQL's source: it has no configure script", f"{key}.folder")
        return {"kind": "folder", "path": str(tree)}
    if definition.tarball:
        key, tarball = f"{key}.tarball", definition.tarball
    elif os.environ.get("PGDYNO_SOURCE"):
        key, tarball = "PGDYNO_SOURCE", Path(os.environ["PGDYNO_SOURCE"]).expanduser()
    else:
        return {"kind": "release"}
    if not os.path.isfile(tarball):
        raise BadInput(f"there is no file {tarball}", key)
    return {"kind": "tarball", "path": os.path.realpath(tarball), "sha256": sha256}


def _pin(key: str, repository: str, ref: str) -> str:
    if re.search(r"\.\.|[*?[]|^\^|\^[@!-]", ref):
        raise BadInput(f"{ref[:100]} is a range or a pattern. Give one branch, tag or commit", f"{key}.ref")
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
        raise BadInput(f"cannot run git: {error}", f"{key}.git") from None
    # ls-remote also lists every ref that only ends in this one. Git itself prefers a tag to a branch.
    listed = {name: commit for commit, _, name in (line.partition("\t") for line in result.stdout.splitlines())}
    names = [f"{place}{ref}{peeled}" for place in ("", "refs/", "refs/tags/", "refs/heads/") for peeled in ("^{}", "")]
    if not (commits := [listed[name] for name in ("", *names) if COMMIT.fullmatch(listed.get(name, ""))]):
        raise BadInput(f"{key}: cannot find {ref} in {repository}. {result.stderr.strip()}".strip())
    return commits[0]
