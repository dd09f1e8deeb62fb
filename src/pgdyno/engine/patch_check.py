"""Tries an engine's patches on the files that they touch, if its source is on this machine."""

import base64
import contextlib
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

import cachetools

from pgdyno import paths
from pgdyno.engine.patch_series import local_lab
from pgdyno.errors import BadInput
from pgdyno_agent.engines import build, source
from pgdyno_agent.formats.errors import LabError, Refused
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.spec import EngineSpec, SourceSpec
from pgdyno_agent.system import commands

TOUCHED = re.compile(r"^(?:---|\+\+\+|\*\*\*) [^/\s]*/(\S+)|^(?:rename|copy) from (\S+)", re.MULTILINE)
# Unpacking takes seconds, and the launch page plans a matrix again before it launches it.
_FITTING: cachetools.TTLCache[str, bool] = cachetools.TTLCache(100, ttl=600)


def refuse_misfits(engine: EngineSpec) -> None:
    if not engine["patches"] or engine["name"] == "patched":
        return
    patches = [(patch["name"], base64.b64decode(patch["base64"])) for patch in engine["patches"]]
    shipped = [(file.name, file.read_bytes()) for file in sorted(paths.patch_series().glob("*.patch"))]
    key = fingerprint([engine["source"], engine["patches"]])
    is_usual = patches == shipped and engine["source"]["kind"] == "release"
    if is_usual or key in _FITTING or not commands.find("patch"):
        return
    names = {one or other for _, text in patches for one, other in TOUCHED.findall(text.decode(errors="replace"))}
    with tempfile.TemporaryDirectory() as scratch:
        (tree := Path(scratch, "tree")).mkdir()
        if not _gather(engine["source"], {name for name in names if ".." not in name and name[0] != "/"}, tree):
            return
        try:
            for name, content in patches:
                build.apply_patch(name, content, tree, {})
        except Refused as error:
            raise BadInput(f"engines.{engine['name']}.patches: {error}") from None
    if engine["source"]["kind"] in ("release", "url", "git"):
        _FITTING[key] = True


def _gather(spec: SourceSpec, names: set[str], tree: Path) -> bool:
    """Says whether the source is at hand. The build will say what is wrong with one that cannot be read."""
    with contextlib.suppress(OSError, EOFError, tarfile.TarError, LabError):
        if spec["kind"] == "folder":
            for name in (name for name in names if Path(spec["path"], name).is_file()):
                shutil.copyfile(Path(spec["path"], name), _made_for(tree / name))
            return True
        tarball = source.at_hand(spec, local_lab().cache)
        if not tarball and spec["kind"] == "git" and Path(spec["git"]).is_dir():
            tarball = Path(source.obtain(dict(spec), tree.parent)["path"])
        if not tarball:
            return False
        with tarfile.open(tarball, "r|*") as archive:
            for member in archive:
                own = member.name.removeprefix("./")
                for name in names & {own, own.partition("/")[2]}:
                    if member.isfile() and (content := archive.extractfile(member)):
                        _made_for(tree / name).write_bytes(content.read())
        return True
    return False


def _made_for(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
