"""What the workload asks to have done to a server that is up, before the load."""

from __future__ import annotations

import time

from ...databases import restoring
from ...formats.spec import TrialSpec
from ...host.job import CHORE_DEADLINE_S
from ..trial import Part, Trial

# Indexes last, so that they are what stays if not everything fits.
PREWARM = """
CREATE EXTENSION IF NOT EXISTS pg_prewarm SCHEMA pg_catalog;
SELECT set_config('search_path', extnamespace::regnamespace::text, false)
FROM pg_extension WHERE extname = 'pg_prewarm';
SELECT pg_prewarm(oid) FROM pg_class WHERE relkind IN ('r', 'm', 'i') AND oid >= 16384 ORDER BY relkind = 'i';"""


def _execute(trial: Trial, sql: str) -> None:
    server, dataset = trial.server, trial.dataset
    database = restoring.as_superuser(server, dataset.login.database) if dataset.database else server
    database.execute(sql, trial.folder.log, scale=trial.spec["workload"].get("scale"))


class Prepare(Part):
    is_slow = True

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return bool(spec["workload"]["prepare"])

    def start(self) -> None:
        began = time.monotonic()
        self.job.set_deadline(self.spec["deadline_s"], "workload.prepare")
        _execute(self.trial, self.spec["workload"]["prepare"])
        self.job.set_deadline(CHORE_DEADLINE_S, "the start")
        self.trial.prepared_s = time.monotonic() - began


class Prewarm(Part):
    is_slow = True

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return spec["workload"]["cache"] == "hot"

    def start(self) -> None:
        _execute(self.trial, PREWARM)
