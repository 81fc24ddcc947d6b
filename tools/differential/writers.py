"""The writers under test, each with random settings."""

from collections.abc import Callable
from pathlib import Path
from random import Random

import duckdb
import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from java import ParquetJava

Writer = Callable[[Random, pa.Table, Path], None]


def group_rows(rng: Random, table: pa.Table) -> int:
    return int(table.num_rows // rng.choice([1, 2, 3, 7]) + 1)


def other_encoding(rng: Random, kind: pa.DataType) -> str:
    if kind in (pa.string(), pa.binary()):
        return rng.choice(["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
    if pa.types.is_integer(kind) or pa.types.is_temporal(kind):
        return rng.choice(["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"])
    return "BYTE_STREAM_SPLIT" if pa.types.is_floating(kind) or pa.types.is_decimal(kind) else "PLAIN"


def write_pyarrow(rng: Random, table: pa.Table, path: Path) -> None:
    flat = [field for field in table.schema if not pa.types.is_nested(field.type)]
    coded = rng.random() < 0.6
    hashable = [field.name for field in flat if field.type != pa.bool_()]
    pq.write_table(
        table,
        path,
        row_group_size=group_rows(rng, table),
        max_rows_per_page=rng.choice([7, 50, 1000]),
        write_batch_size=rng.choice([5, 64]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        compression=rng.choice(["none", "snappy", "gzip", "brotli", "zstd", "lz4"]),
        use_dictionary=coded,
        column_encoding=None if coded else {field.name: other_encoding(rng, field.type) for field in flat},
        dictionary_pagesize_limit=rng.choice([100, 1 << 20]),
        write_statistics=rng.random() < 0.9,
        write_page_index=rng.random() < 0.7,
        write_page_checksum=rng.random() < 0.3,
        store_schema=rng.random() < 0.7,
        store_decimal_as_integer=rng.random() < 0.5,
        bloom_filter_options={name: {"ndv": 200} for name in hashable if rng.random() < 0.5} or None,
    )


def write_duckdb(rng: Random, table: pa.Table, path: Path) -> None:
    options = (
        f"ROW_GROUP_SIZE 2048, PARQUET_VERSION {rng.choice(['V1', 'V2'])}, "
        f"COMPRESSION {rng.choice(['uncompressed', 'snappy', 'zstd', 'lz4_raw'])}, "
        f"DICTIONARY_SIZE_LIMIT {rng.choice([0, 10, 1000])}"
    )
    duckdb.from_arrow(table).query("source", f"COPY source TO '{path}' ({options})")


def write_polars(rng: Random, table: pa.Table, path: Path) -> None:
    pl.DataFrame(table).write_parquet(
        path,
        row_group_size=group_rows(rng, table),
        data_page_size=rng.choice([64, 512, None]),
        compression="snappy" if rng.random() < 0.5 else "zstd",
        statistics=rng.random() < 0.9,
    )


def write_fastparquet(rng: Random, table: pa.Table, path: Path) -> None:
    def nullable(kind: pa.DataType) -> object:
        if pa.types.is_integer(kind):
            return pd.api.types.pandas_dtype(str(kind).title().replace("Uint", "UInt"))
        return pd.BooleanDtype() if kind == pa.bool_() else None

    fastparquet.write(
        str(path),
        table.to_pandas(types_mapper=nullable),
        row_group_offsets=group_rows(rng, table),
        compression=rng.choice([None, "SNAPPY", "GZIP", "ZSTD"]),
        stats=True,
    )


def all_writers(java: ParquetJava) -> dict[str, Writer]:
    def write_java(version: str) -> Writer:
        return lambda rng, table, path: java.rewrite(
            table,
            path,
            version,
            rng.choice(["UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD", "LZ4_RAW"]),
            group_rows(rng, table),
            rng.choice([7, 50, 1000]),
            rng.choice([0, 100, 1 << 20]),
            rng.random() < 0.6,
        )

    return {
        "pyarrow": write_pyarrow,
        "DuckDB": write_duckdb,
        "Polars": write_polars,
        "fastparquet": write_fastparquet,
        "parquet-java V1": write_java("v1"),
        "parquet-java V2": write_java("v2"),
    }
