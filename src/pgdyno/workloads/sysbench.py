"""sysbench's OLTP scripts."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import one_of
from pgdyno.model.records import Json
from pgdyno.workloads.descriptor import Workload

SCRIPTS = (
    *("oltp_read_write", "oltp_read_only", "oltp_write_only", "oltp_point_select"),
    *("oltp_insert", "oltp_delete", "oltp_update_index", "oltp_update_non_index"),
)
BYTES_PER_ROW = 260


class Sysbench(Workload):
    data_keys = ("tables", "table_size")
    packages = {"sysbench": "sysbench"}

    script: Annotated[str, one_of("sysbench script", SCRIPTS)] = "oltp_read_write"  #: Or another `oltp_` one.
    tables: int = Field(1, ge=1, le=10_000)  #: How many.
    table_size: int = Field(10_000, ge=1, lt=2**31)  #: The rows in each.
    clients: int = Field(1, ge=1, le=500)  #: Connections, up to 500, since each holds a log open.

    def for_hosts(self) -> Json:
        if self.duration is None:
            raise BadInput("sysbench needs one", "workload.duration")
        return super().for_hosts()

    @staticmethod
    def table_bytes(data: Mapping[str, int]) -> int:
        return data["tables"] * data["table_size"] * BYTES_PER_ROW
