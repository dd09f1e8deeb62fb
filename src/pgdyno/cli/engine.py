"""Commands for the maintainers of the patch series."""

from pathlib import Path
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.commands import command
from pgdyno.cli.output import say
from pgdyno.engine import patch_series
from pgdyno.engine.patch_series import release_tarball

group = typer.Typer(help="Work on the engine's patch series.", no_args_is_help=True)
Tree = Annotated[Path, typer.Argument(metavar="DIR", help="The git tree.")]


@command(has_json=False, group=group)
def unpack(tree: Tree) -> None:
    """Make a git tree of PostgreSQL's source with one commit for each patch."""
    patch_series.unpack(release_tarball(), paths.patch_series(), tree)
    say(f"Edit and commit in {tree}, then run `pgdyno engine write {tree}`.")


@command(has_json=False, group=group)
def write(tree: Tree) -> None:
    """Write the tree's commits back as the patch series."""
    for patch in patch_series.write_back(tree, paths.patch_series()):
        say(str(patch))
