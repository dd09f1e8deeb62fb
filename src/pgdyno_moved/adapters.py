"""Released classes with the methods that their successors no longer have."""

from pgdyno.model.records import Json
from pgdyno.workloads import registry
from pgdyno_agent.tools import dbt2, load, pgbench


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
