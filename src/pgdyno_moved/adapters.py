"""Released functions and constants, and classes with the methods that their successors no longer have."""

import gzip
import re
import tarfile
import zipfile
import zlib
from pathlib import Path

from pgdyno import paths
from pgdyno.execution.playbook import run_playbook
from pgdyno.model.records import Json
from pgdyno.workloads import registry
from pgdyno_agent.formats.errors import LabError
from pgdyno_agent.production import launch, live_server
from pgdyno_agent.production.step import Step
from pgdyno_agent.tools import dbt2, load, pgbench

DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)
UNUSABLE = (RuntimeError, ValueError)
SETTING_NAME = re.compile(
    r"(?:shared|max|min|wal|checkpoint|log|autovacuum|effective|bgwriter|synchronous|maintenance|archive|default|lc|ssl"
    r"|enable|track|vacuum|commit|hot|huge|temp|jit|cpu|io|unix|primary|recovery|password|idle|statement|lock|data)_\w+"
    r"|include(?:_dir|_if_exists)?|port|fsync|work_mem|listen_addresses|full_page_writes|\w+_page_cost|autovacuum|ssl"
    r"|jit|timezone|datestyle|search_path|logging_collector|cluster_name|(?:pg_\w+|auto_explain)\.\w+",
    re.IGNORECASE,
)


class Load(load.Load):
    @staticmethod
    def expected_size(dataset: Json) -> int:
        raise NotImplementedError


class Pgbench(pgbench.Pgbench, Load):
    @staticmethod
    def expected_size(dataset: Json) -> int:
        return registry.TOOLS["pgbench"].table_bytes(dataset)


class Dbt2(dbt2.Dbt2, Load):
    @staticmethod
    def expected_size(dataset: Json) -> int:
        return registry.TOOLS["dbt2"].table_bytes(dataset)


TOOLS = {"pgbench": Pgbench, "dbt2": Dbt2}


class LiveServer(live_server.LiveServer):
    def __init__(self, params: Json) -> None:
        super().__init__(params)
        self._launch = launch.of(self)

    def _step(self, wanted: dict[str, str]) -> Step:
        step = Step(self)
        step.add(wanted, {}, [])
        return step

    def check(self, wanted: dict[str, str], own_file: str) -> None:
        self._step(wanted)

    def would_need_restart(self, wanted: dict[str, str]) -> list[str]:
        return [name for name in self._step(wanted).waiting() if name in wanted]

    def restart(self) -> None:
        launch.restart(self, self._launch)

    def verify(self, wanted: dict[str, str], file: str, except_for: list[str]) -> None:
        for name, row in self.rows().items():
            if name in wanted and name not in except_for and row["source"] in ("command line", "database", "user"):
                raise LabError(f"{name} in {file} does not take effect: it is overridden by the {row['source']}")

    def come_back(self) -> None:
        if self.started_at() == self.places["started"]:
            self.reload()
        else:
            self.restart()


def show_playbook(name: str, inventory: Path, options: list[str]) -> int:
    return run_playbook(name, inventory, {}, paths.home() / f"{name}.log", options=options, is_shown=True).status
