"""Keeps the plan of each of the user's own statements, as it is once the load is over."""

from __future__ import annotations

from ...cluster import plans
from ...cluster.client import Client
from ...formats import statements
from ..trial import Part


class Explain(Part):
    def finish(self) -> None:
        tool, found = self.trial.tool, dict[str, dict[str, list[str]]]()
        if not (examples := tool.examples(1)):
            return
        with Client(tool.database) as client:
            for each in examples:
                if (text := statements.text_of(each.sql)) not in found.setdefault(each.name, {}):
                    found[each.name][text] = plans.lines_of(plans.explain(client, each, "COSTS OFF"))
        joined = {name: [line for lines in own.values() for line in lines] for name, own in found.items()}
        self.folder.keep("plans", {name: lines for name, lines in joined.items() if lines})
