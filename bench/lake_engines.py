"""Winnow and its peers on Iceberg and Delta tables, each in every way that may be its fastest.

Calling an engine starts it with empty caches, which is never timed. The table is opened by the first query, and kept.
An Iceberg table is named by its metadata file, as a catalog would name it.
"""

from collections.abc import Callable
from datetime import date
from functools import cache, reduce
from operator import and_
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.manifest import clear_manifest_cache
from pyiceberg.table import StaticTable

import winnow
from engines import duckdb_with, literal

# A query takes the values that some columns must have, and returns the rows in memory.
Equalities = dict[str, int | str | date]
Query = Callable[[Equalities], Any]
Engine = Callable[[Path], Query]


def sql(where: Equalities, spell: Callable[[Any], str] = literal) -> str:
    return " AND ".join(f"{column} = {spell(value)}" for column, value in where.items()) or "true"


def expression(where: Equalities, field: Callable[[str], Any]) -> Any:
    return reduce(and_, (field(column) == value for column, value in where.items())) if where else None


def ours(source: Path) -> Query:
    winnow.clear_cache()
    dataset = cache(lambda: winnow.open(source, disable=["condition-cache"]))
    return lambda where: dataset().read(sql(where))


def pyiceberg(source: Path) -> Query:
    clear_manifest_cache()
    table = cache(lambda: StaticTable.from_metadata(str(source)))
    return lambda where: table().scan(sql(where, lambda v: literal(str(v) if isinstance(v, date) else v))).to_arrow()


def delta_rs(source: Path) -> Query:
    table = cache(lambda: DeltaTable(source))
    return lambda where: pa.table(table().scan(predicate=sql(where) if where else None))


def delta_rs_sql(source: Path) -> Query:
    session = cache(lambda: QueryBuilder().register("t", DeltaTable(source)))
    return lambda where: pa.table(session().execute(f"SELECT * FROM t WHERE {sql(where)}"))


def delta_rs_pyarrow(source: Path) -> Query:
    dataset = cache(lambda: DeltaTable(source).to_pyarrow_dataset())
    return lambda where: dataset().to_table(filter=expression(where, pc.field))


def polars(source: Path) -> Query:
    clear_manifest_cache()
    frame = cache(lambda: pl.scan_delta(DeltaTable(source)) if source.is_dir() else pl.scan_iceberg(str(source)))
    return lambda where: (frame().filter(expression(where, pl.col)) if where else frame()).collect()


def duck(source: Path) -> Query:
    connection = duckdb_with("delta") if source.is_dir() else duckdb_with("avro", "iceberg")
    function = "delta_scan" if source.is_dir() else "iceberg_scan"
    return lambda where: connection.execute(f"FROM {function}('{source}') WHERE {sql(where)}").to_arrow_table()


def duck_pinned(source: Path) -> Query:
    """Keeps its snapshot, and so looks for no new commit."""
    connection = duckdb_with("delta")
    attached = cache(lambda: connection.execute(f"ATTACH '{source}' AS t (TYPE delta, PIN_SNAPSHOT)"))
    return lambda where: attached().execute(f"FROM t WHERE {sql(where)}").to_arrow_table()


# The ways of each engine, by format. An engine's time is that of its best way.
ENGINES: dict[str, dict[str, list[Engine]]] = {
    "iceberg": {"winnow": [ours], "pyiceberg": [pyiceberg], "polars": [polars], "duckdb": [duck]},
    "delta": {
        "winnow": [ours],
        "deltalake": [delta_rs, delta_rs_sql, delta_rs_pyarrow],
        "polars": [polars],
        "duckdb": [duck, duck_pinned],
    },
}
# pyarrow's datasets know nothing of deletion vectors, so delta-rs refuses to make one of such a table.
WITHOUT_DELETES = [delta_rs_pyarrow]
