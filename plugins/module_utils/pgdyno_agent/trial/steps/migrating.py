"""Makes a schema change while the load runs, and watches its locks and who waits for them."""

from __future__ import annotations

import re
import threading
import time
from collections import Counter

from ...cluster.database import Session
from ...databases import links, restoring, schema
from ...formats.bundle import HeldLock, LiveChange
from ...formats.errors import LabError
from ...formats.spec import TrialSpec
from ..trial import Part

LOOK_S, SHARE_BEFORE, MOST_BEFORE_S, MOST_LOCKS = 0.01, 0.25, 10, 100
NAME = "pgdyno schema change"
HELD = f"""SELECT DISTINCT relation::regclass || ' ' || mode FROM pg_locks JOIN pg_class c ON c.oid = relation
    WHERE granted AND pid = {{}} AND mode NOT IN ('AccessShareLock', 'RowShareLock') AND relkind IN ('r', 'p', 'm', 'v')
        AND {schema.OWN}"""
# A lock that is held for a moment falls between two looks, so each command also says what it holds.
TELLING = f"""
CREATE FUNCTION public.pgdyno_locks() RETURNS event_trigger LANGUAGE plpgsql AS $$DECLARE held text; BEGIN
    IF current_setting('application_name') = '{NAME}' THEN
        FOR held IN {HELD.format("pg_backend_pid()")} LOOP RAISE WARNING 'holds %', held; END LOOP;
    END IF; END$$;
CREATE EVENT TRIGGER pgdyno_locks ON ddl_command_end EXECUTE FUNCTION public.pgdyno_locks();"""
CHANGER = f"(SELECT min(pid) FROM pg_stat_activity WHERE application_name = '{NAME}')"
LOOK = f"""
SELECT jsonb_build_array(ARRAY({HELD.format(CHANGER)}), ARRAY(
    SELECT pid || ' ' || query_start FROM pg_stat_activity
    WHERE wait_event_type = 'Lock' AND {CHANGER} = ANY (pg_blocking_pids(pid))))"""


class Migrating(Part):
    key = "schema.under_load"

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "schema_under_load" in spec

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        if "turns" in spec or "rate_limits" in spec["workload"]:
            return "a change under load needs one unbroken run, without paired or max_rate"
        return None

    def start(self) -> None:
        server, login = self.trial.server, self.trial.dataset.login
        self._path, self._database = (
            schema.search_path_of(server, login),
            restoring.as_superuser(server, login.database),
        )
        self._database.execute(links.UNTRIGGERED + schema.FOR_EVERYBODY + TELLING, self.folder.log)
        self._is_over = threading.Event()
        self._outcome: LiveChange | LabError | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while not (getattr(self.trial, "sampler", None) and self.trial.sampler.samples) and not self._is_over.wait(
            LOOK_S
        ):
            pass
        workload = self.spec["workload"]
        length_s = workload["duration_s"] or workload.get("expected_s", 1) - 1
        self._is_over.wait(workload["warmup_s"] + min(MOST_BEFORE_S, SHARE_BEFORE * length_s))
        try:
            if self._is_over.is_set():
                raise LabError("the load ended before the schema change began")
            self._outcome = self._watch()
        except LabError as error:
            self._outcome = error

    def _watch(self) -> LiveChange:
        held: Counter[str] = Counter()
        waits: Counter[str] = Counter()
        with Session(self._database) as session:
            run = schema.Run(self._database, self.spec["schema_under_load"], self._path, NAME)
            looked = time.monotonic()
            while run.process.poll() is None:
                time.sleep(LOOK_S)
                (locks, waiting), before, looked = session.ask(LOOK), looked, time.monotonic()
                held.update(dict.fromkeys(locks, round(1e6 * (looked - before))))
                waits.update(dict.fromkeys(waiting, round(1e6 * (looked - before))))
        seconds = run.wait(bool(self.spec.get("is_private")))
        held.update(dict.fromkeys(re.findall(r"WARNING: +holds (.*)", run.said()), 0))
        return LiveChange(
            sql=self.spec["schema_under_load"]["sql"],
            seconds=seconds,
            locks=[
                HeldLock(relation=lock.rpartition(" ")[0], mode=lock.rpartition(" ")[2], seconds=us / 1e6)
                for lock, us in held.most_common(MOST_LOCKS)
            ],
            waited_s=sum(waits.values()) / 1e6,
            longest_wait_s=max(waits.values(), default=0) / 1e6,
        )

    def finish(self) -> None:
        self._is_over.set()
        self._thread.join()
        if isinstance(self._outcome, LabError):
            raise self._outcome
        self.folder.keep("live_change", self._outcome)

    def let_go(self) -> None:
        if hasattr(self, "_is_over"):
            self._is_over.set()
