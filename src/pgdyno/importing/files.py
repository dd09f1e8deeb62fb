"""Finds the files and bundles that the user's paths lead to."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.importing.readers.source import Source, is_within, source_at
from pgdyno.results.bundle import MANIFEST

MAX_FILES = 5000
MAX_DEPTH = 20
NAMES_A_BASELINE = re.compile(
    r"(?<![a-z])(before|base(line)?|old|orig(inal)?|stock|defaults?|control|vanilla)(?![a-z])", re.I
)
LAB_FILES = ("plan.json", "ansible.log")


@dataclass
class Listing:
    """`named` are the files that the user named one by one; the others were found in folders."""

    sources: list[Source] = field(default_factory=list)
    named: set[Source] = field(default_factory=set)
    bundles: list[Path] = field(default_factory=list)


def list_files(paths: list[Path], root: Path | None) -> Listing:
    if not paths:
        raise BadInput("there is no file to import")
    listing = Listing()
    for path in paths:
        source = source_at(path, root)
        if not is_within(path, root) or not (os.path.isfile(path) or os.path.isdir(path)):
            raise BadInput(f"there is no file or folder {source.name}")
        if path.is_dir():
            before = len(listing.sources) + len(listing.bundles)
            _walk(path, root, listing, 0, is_the_labs=False)
            if len(listing.sources) + len(listing.bundles) == before:
                raise BadInput(f"{source.name} holds no file to import")
        elif path.name == MANIFEST:
            listing.bundles.append(path.parent)
        else:
            listing.sources.append(source)
            listing.named.add(source)
    listing.sources = list(dict.fromkeys(listing.sources))
    _check_count(listing)
    return listing


def _in_natural_order(path: Path) -> tuple[bool, list[str]]:
    """`before` comes ahead of `after`, since the first run is the baseline, and run-2 ahead of run-10."""
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]
    return not NAMES_A_BASELINE.search(path.name), parts


def _walk(folder: Path, root: Path | None, listing: Listing, depth: int, is_the_labs: bool) -> None:
    """Hidden files are passed over, and so are links to folders. A hidden bundle is still being written."""
    name = source_at(folder, root).name
    if depth > MAX_DEPTH:
        raise BadInput(f"{name}: folders may nest at most {MAX_DEPTH} deep")
    if os.path.isfile(folder / MANIFEST):
        listing.bundles.append(folder)
        return
    try:
        entries = sorted(folder.iterdir(), key=_in_natural_order)
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}") from None
    # The logs beside an experiment's bundles quote their output, and are not results of their own.
    is_the_labs |= all(folder / each in entries for each in LAB_FILES)
    for path in entries:
        if path.name.startswith(".") or not is_within(path, root):
            continue
        if os.path.isfile(path):
            listing.sources += [] if is_the_labs else [source_at(path, root)]
        elif os.path.isdir(path) and not path.is_symlink():
            _walk(path, root, listing, depth + 1, is_the_labs)
        _check_count(listing)


def _check_count(listing: Listing) -> None:
    if len(listing.sources) > MAX_FILES and len(set(listing.sources)) > MAX_FILES:
        raise BadInput(f"an import may have at most {MAX_FILES:,} files")
