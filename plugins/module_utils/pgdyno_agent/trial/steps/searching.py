"""After the load, looks for the indexes, statistics and settings that make its statements faster."""

from __future__ import annotations

from ...cluster.client import Client
from ...databases.restoring import UNHINDERED
from ...formats.spec import TrialSpec
from ...host.job import CHORE_DEADLINE_S
from ...searching.search import Search
from ..trial import Part

EXAMPLES = 4  # Of each statement, since its best plan may depend on its values.


class Searching(Part):
    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "search" in spec

    def start(self) -> None:
        """What is counted from here on says which indexes the load uses, and what it writes."""
        with Client(self.trial.tool.database) as client:
            client.administer("SELECT NULL FROM pg_stat_reset()")

    def finish(self) -> None:
        tool, wanted = self.trial.tool, self.spec["search"]
        self.job.set_deadline(wanted["seconds"] + CHORE_DEADLINE_S, "the search")
        with Client(tool.database) as client:
            client.administer(UNHINDERED.replace("-c ", ";SET "))
            self.folder.keep("found", Search(client, tool.examples(EXAMPLES), wanted, self.trial.server.data).run())
