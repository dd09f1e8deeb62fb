"""The tools' tables that a host keeps for later experiments. They can be loaded again, so they give way for room."""

from __future__ import annotations

import shutil
from pathlib import Path

from ..formats.files import tree_size
from .lab import Lab

MOST_OF_THE_DISK = 0.1


def folder(lab: Lab) -> Path:
    return lab.kept / "tables"


def make_room(lab: Lab, needed: int = 0) -> None:
    """Removes those that no experiment uses, the oldest first, until the rest are few and `needed` bytes are free."""
    used = {link.resolve().parent for link in lab.state.glob("experiments/*/datasets/*/data")}
    by_age = sorted(folder(lab).glob("[!.]*"), key=lambda each: each.stat().st_mtime)
    idle = {each: tree_size(each) for each in by_age if each.resolve() not in used}
    for oldest in list(idle):
        disk = shutil.disk_usage(lab.state)
        if disk.free >= needed and sum(idle.values()) <= MOST_OF_THE_DISK * disk.total:
            return
        del idle[oldest]
        shutil.rmtree(trash := oldest.with_name(".removed"), ignore_errors=True)
        shutil.rmtree(oldest.rename(trash))  # Half of it must not pass for the whole.
