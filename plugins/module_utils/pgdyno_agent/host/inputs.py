"""The user's large files: surveyed on the controller, sent to a host once, and known there by their content."""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path
from typing import TypedDict

from ..formats import dumps
from ..formats.errors import LabError, Refused
from ..formats.files import fingerprint, read_json, write_json
from ..formats.spec import InputSpec
from ..system import commands
from .lab import Lab, require_space, safe_name

BLOCK_BYTES = 1 << 20


class Input(TypedDict):
    path: str
    fingerprint: str
    size_bytes: int


def files_of(path: Path) -> list[Path]:
    """Links are followed, as in a backup whose WAL lies apart."""
    walked = [Path(folder, name) for folder, _, names in os.walk(path, followlinks=True) for name in names]
    return sorted(walked) if path.is_dir() else [path]


def made(command: list[str], cache: Path) -> Path:
    """The file that the command writes, which is kept."""
    if not (file := cache / "made" / fingerprint(command[1:])).exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            commands.run([*command, draft], env=dict(os.environ))
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    return file


def survey(path: Path, cache: Path) -> Input:
    """The content is read again only if a file's size, times or identity have changed."""
    if not path.exists():
        raise Refused(f"{path} is no longer there")
    files = {file: file.stat() for file in files_of(path)}
    signature = [(str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for file, s in files.items()]
    known = cache / "fingerprints" / fingerprint(signature)
    if not known.exists():
        known.parent.mkdir(parents=True, exist_ok=True)
        write_json(known, fingerprint([(str(file.relative_to(path)), _checksum(file)) for file in files]))
    size = sum(status.st_size for status in files.values())
    return {"path": str(path), "fingerprint": read_json(known), "size_bytes": size}


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        digest = hashlib.sha256(dumps.without_date(stream.read(BLOCK_BYTES)))
        while block := stream.read(BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def parcel_of_folder(surveyed: Input, cache: Path) -> Path:
    return cache / "parcels" / f"{safe_name(surveyed['fingerprint'])}.tar"


def parcel(surveyed: Input, cache: Path) -> Path:
    """One file to send. Ansible would take a second for each of a folder's thousands."""
    if not (path := Path(surveyed["path"])).is_dir():
        return path
    if not (archive := parcel_of_folder(surveyed, cache)).exists():
        archive.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = archive.with_suffix(".part")
        commands.run(["tar", "--create", "--dereference", "--hard-dereference", "--file", draft, "-C", path, "."])
        draft.replace(archive)
    return archive


def _record(lab: Lab, experiment: str, key: str) -> Path:
    return lab.experiment(experiment) / "inputs" / f"{safe_name(key)}.json"


def shelf(lab: Lab, experiment: str, spec: InputSpec) -> Path:
    """Where it is kept, with what is made from it. A server's dump goes when its experiment leaves the host."""
    return lab.experiment(experiment) / "kept" if spec["kind"] == "server" else lab.kept


def place_for(kept: Path, surveyed: Input) -> Path:
    return kept / "inputs" / safe_name(surveyed["fingerprint"])


def expect(lab: Lab, place: Path, surveyed: Input) -> Path:
    """Where the parcel is to be put."""
    lab.passable_folder(place.parents[1])
    place.parent.mkdir(mode=0o700, exist_ok=True)
    require_space(place.parent, 2 * surveyed["size_bytes"], surveyed["path"])
    return place.with_suffix(".parcel")


def receive(place: Path, is_folder: bool) -> None:
    arrived = draft = place.with_suffix(".parcel")
    if is_folder:
        shutil.rmtree(draft := place.with_suffix(".draft"), ignore_errors=True)
        draft.mkdir()
        commands.run(["tar", "--extract", "--no-same-owner", "--file", arrived, "--directory", draft])
        arrived.unlink()
    commands.run(["sync", "--file-system", draft])
    draft.replace(place)


def register(lab: Lab, experiment: str, key: str, here: Input) -> bool:
    record = _record(lab, experiment, key)
    if record.exists() and read_json(record) == here:
        return False
    lab.passable_folder(record.parent)
    write_json(record, here)
    return True


def load(lab: Lab, experiment: str, key: str) -> Input:
    if not (record := _record(lab, experiment, key)).exists():
        raise LabError(f"the file for {key} is not on this host: run provision.yml with this plan first")
    found: Input = read_json(record)
    return found
