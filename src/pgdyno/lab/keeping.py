"""Taking results in, describing them and deleting them."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, TypedDict, cast

from pgdyno.housekeeping import deleting
from pgdyno.housekeeping.deleting import Deletion
from pgdyno.housekeeping.describing import describe
from pgdyno.importing import labelling, pipeline
from pgdyno.importing.files import as_files, uploaded
from pgdyno.importing.gathered import Import
from pgdyno.importing.options import Options
from pgdyno.inputs.validation import given
from pgdyno.lab.base import Base, File, Name
from pgdyno.views import browsing, notices, summaries
from pgdyno.views.summaries import Summary


class Labels(TypedDict):
    labels: list[str]


class Keeping(Base):
    def import_files(self, *files: File, name: str | None = None, labels: object = None, **options: object) -> Import:
        """Takes in other tools' output, a server's logs or settings, a table of results, or bundles: all or nothing."""
        self._caller.require_own_user("name files to import; upload them")
        asked = given(Options, options | {"name": name, "labels": labels})
        with as_files(list(map(Path, files))) as sources:
            return self._import(sources, asked, None)

    def upload(self, files: Sequence[tuple[str, IO[bytes]]], **options: object) -> Import:
        """Does the same with streams, each with its file's name."""
        asked = given(Options, options)
        with self._open(), uploaded(self.home, files) as (sources, root):
            return self._import(sources, asked, root)

    def _import(self, sources: list[Path], asked: Options, root: Path | None) -> Import:
        if asked.dry_run:
            return cast(Import, pipeline.inspect(sources, asked, root))
        with self._open() as store:
            done = cast(Import, pipeline.import_paths(store, sources, asked, root, self._caller.require_owner))
            for each in done["experiments"] if done["imported"] else ():
                notices.of_a_regression(store, store.experiments.find(each["id"]))
        return done

    def relabel(self, name: Name, key: str, new: str | None = None) -> Labels:
        """Gives an import's label a `new` key, or without one removes it."""
        return {"labels": self._about(self._owned(name), labelling.relabel, key, new)}

    def describe(
        self, name: Name, new: str | None = None, note: str | None = None, note_was: str | None = None
    ) -> Summary:
        """Gives an experiment a `new` name or a `note`. With `note_was`, it is refused if that was changed."""
        if (new, note) != (None, None):
            name = self._about(self._owned(name), describe, new, note, note_was).id
        return self._about(name, summaries.summary)

    def rename(self, name: Name, new: str) -> Summary:
        """Gives an experiment another name."""
        return self.describe(name, new)

    def note(self, name: Name, text: str) -> Summary:
        """Replaces an experiment's note. An empty text removes it."""
        return self.describe(name, note=text)

    def delete(self, *names: Name, dry_run: bool = False) -> Deletion:
        """Deletes experiments with their trials and bundles, without asking: all of them, or none."""
        ids = list(map(self._owned, names))
        return self._in_store(lambda store: deleting.delete(store, list(map(store.experiments.find, ids)), dry_run))

    def prune(
        self,
        older_than: str | None = None,
        max_size: str | None = None,
        dry_run: bool = False,
        only: list[int] | None = None,
        q: str = "",
        state: str = "",
        host: str = "",
    ) -> Deletion:
        """Deletes those older than an age, and then the oldest until the rest fit. `only` has the ids of a dry run.

        With `q`, `state` or `host`, it looks only at those that such a search finds.
        """
        asked = {"older_than": older_than, "max_size": max_size, "dry_run": dry_run, "only": only}
        with self._open() as store:
            found = map(store.experiments.find, sorted(browsing.find_experiments(store, q, state, host)))
            return deleting.prune(store, given(deleting.Pruning, asked), list(filter(self._caller.owns, found)))
