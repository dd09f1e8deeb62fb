"""The queries and tables of TPC-H and TPC-DS, from DuckDB's extensions. As a program, it writes the tables for psql."""

import functools
import importlib.resources
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

SUITES = {"tpch": "dbgen", "tpcds": "dsdgen"}
# A table that is not listed has its first column.
PRIMARY_KEYS = {
    "partsupp": "ps_partkey, ps_suppkey",
    "lineitem": "l_orderkey, l_linenumber",
    "inventory": "inv_date_sk, inv_item_sk, inv_warehouse_sk",
    "store_sales": "ss_item_sk, ss_ticket_number",
    "store_returns": "sr_item_sk, sr_ticket_number",
    "catalog_sales": "cs_item_sk, cs_order_number",
    "catalog_returns": "cr_item_sk, cr_order_number",
    "web_sales": "ws_item_sk, ws_order_number",
    "web_returns": "wr_item_sk, wr_order_number",
}


def _connect(suite: str, file: str = ":memory:") -> Any:
    import duckdb  # Slow to import.

    connection = duckdb.connect(file, config={"autoinstall_known_extensions": False})
    package = Path(str(importlib.resources.files(f"duckdb_extension_{suite}")))
    connection.load_extension(str(next(package.rglob("*.duckdb_extension"))))
    return connection


@functools.cache
def queries(suite: str) -> dict[str, str]:
    with _connect(suite) as connection:
        return {f"q{number:02}": text for number, text in connection.sql(f"FROM {suite}_queries()").fetchall()}


def write_tables(suite: str, scale: float, target: Path) -> None:
    """With their primary keys, and no other index."""
    with (
        tempfile.TemporaryDirectory(dir=target.parent) as folder,
        _connect(suite, f"{folder}/tables") as connection,
        target.open("wb") as script,
    ):
        connection.execute(f"CALL {SUITES[suite]}(sf = {scale})")
        for name, definition in connection.sql("SELECT table_name, sql FROM duckdb_tables()").fetchall():
            table, rows = connection.table(name), Path(folder, "rows.csv")
            table.write_csv(str(rows), header=False)
            script.write(f"{definition}\nCOPY {name} FROM stdin (FORMAT csv);\n".encode())
            with rows.open("rb") as source:
                shutil.copyfileobj(source, script)
            script.write(
                f"\\.\nALTER TABLE {name} ADD PRIMARY KEY ({PRIMARY_KEYS.get(name, table.columns[0])});\n".encode()
            )


if __name__ == "__main__":
    write_tables(sys.argv[1], float(sys.argv[2]), Path(sys.argv[3]))
