"""Write the small files that the Go tests read, and beside them the rows to expect.

Run `python testdata/make.py`. It needs pyarrow, DuckDB and Polars, and Java and Maven for parquet-java's file.
"""

import random
import sys
from contextlib import closing
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
GROUP_ROWS, PAGE_ROWS = 2048, 256
FIRST, LAST = "tenant-00000", "tenant-99999"

# Most row groups hold both extremes, so their bounds prune nothing.
TENANTS: list[list[str | None]] = [
    [FIRST, "tenant-00042", "tenant-00100", LAST],
    [FIRST, "tenant-00041", "tenant-00043", LAST],
    [FIRST, LAST],
    [FIRST, "tenant-00042", "tenant-07000", LAST],
    [FIRST],
    [FIRST, "tenant-00100", "tenant-55555", LAST, None],
]


def events() -> pa.Table:
    """Return rows sorted by id and ts, with a row group for each entry of TENANTS."""
    rng = random.Random(1)
    ids = range(GROUP_ROWS * len(TENANTS))
    tenants = [rng.choice(TENANTS[i // GROUP_ROWS]) for i in ids]
    return pa.table(
        {
            "id": pa.array(ids, pa.int32()),
            "ts": pa.array([1_767_225_600_000 + i // 8 * 8000 for i in ids], pa.timestamp("ms", "UTC")),
            "tenant": tenants,
            "account": pa.array([tenant and int(tenant[7:]) for tenant in tenants], pa.int64()),
            "country": [rng.choice(["AU", "JP"]) for _ in ids],
            "note": [f"note {i // 64}, which takes some room" if rng.random() < 0.7 else None for i in ids],
        }
    )


def fallback() -> pa.Table:
    """Return a column whose dictionary fills before its one needle comes."""
    words = [f"{'az'[i % 2]}-{i // 4:04}" for i in range(GROUP_ROWS)]
    words[2000] = "needle"
    return pa.table({"id": pa.array(range(GROUP_ROWS), pa.int32()), "word": words})


def types() -> pa.Table:
    """Return the types that only a stored ARROW:schema can restore, and their neighbours."""
    text = ["a", None, "longer than twelve bytes", "", "a"]
    blobs = [word and word.encode() for word in text]
    numbers = [1, None, -3, 0, 1000]
    lists = [[1, 2], None, [], [None], [3]]
    cents = [Decimal("1.25"), None, Decimal("-9999.99"), Decimal(0), Decimal("0.01")]
    moments = [time(1, 2, 3), None, time(0), time(23, 59, 59), time(12)]
    days = [date(1969, 12, 31), None, date(1970, 1, 1), date(2026, 3, 4), date(1, 1, 1)]
    record = pa.struct([("name", pa.large_string()), ("at", pa.timestamp("us", "+05:30"))])
    return pa.table(
        {
            "dictionary": pa.array(text, pa.dictionary(pa.int32(), pa.string())),
            "ordered": pa.array(text, pa.dictionary(pa.int8(), pa.string(), ordered=True)),
            "number_dictionary": pa.array(numbers).dictionary_encode(),
            "large_string": pa.array(text, pa.large_string()),
            "large_binary": pa.array(blobs, pa.large_binary()),
            "string_view": pa.array(text, pa.string_view()),
            "binary_view": pa.array(blobs, pa.binary_view()),
            "large_list": pa.array(lists, pa.large_list(pa.int16())),
            "list_view": pa.array(lists, pa.list_view(pa.int16())),
            "fixed_list": pa.array([[1, 2], None, [None, 4], None, [5, 6]], pa.list_(pa.float32(), 2)),
            "duration": pa.array(numbers, pa.duration("ms")),
            "zoned": pa.array(numbers, pa.timestamp("ns", "Asia/Tokyo")),
            "seconds": pa.array(numbers, pa.timestamp("s", "Europe/Paris")),
            "time": pa.array(moments, pa.time32("s")),
            "date64": pa.array(days, pa.date64()),
            "decimal32": pa.array(cents, pa.decimal32(6, 2)),
            "decimal64": pa.array(cents, pa.decimal64(12, 2)),
            "decimal256": pa.array(cents, pa.decimal256(10, 2)),
            "wide_decimal": pa.array(cents, pa.decimal256(60, 2)),
            "half": pa.array(numbers, pa.float32()).cast(pa.float16()),
            "uuid": pa.array([n and bytes([n % 256]) * 16 or None for n in numbers], pa.uuid()),
            "json": pa.array(['{"a": 1}', None, "[]", "1", "null"], pa.json_()),
            "nothing": pa.nulls(5),
            "record": pa.array(
                [n and {"name": w, "at": n} or None for w, n in zip(text, numbers, strict=True)], record
            ),
            "map": pa.array([[("a", 1)], None, [], [("b", None)], []], pa.map_(pa.string(), pa.duration("s"))),
        }
    )


def write_expected(name: str, table: pa.Table) -> None:
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(HERE / f"{name}.expected.arrow", table.schema, options=options) as writer:
        writer.write_table(table.combine_chunks())


def write_events() -> None:
    table = events()
    write_expected("events", table)
    pq.write_table(
        table,
        HERE / "events.pyarrow.parquet",
        row_group_size=GROUP_ROWS,
        max_rows_per_page=PAGE_ROWS,
        data_page_version="2.0",
        compression="zstd",
        write_page_index=True,
        use_dictionary=["tenant", "account", "country"],
        column_encoding={"id": "DELTA_BINARY_PACKED"},
    )
    options = f"ROW_GROUP_SIZE {GROUP_ROWS}, COMPRESSION zstd"
    duckdb.from_arrow(table).query("t", f"COPY t TO '{HERE}/events.duckdb.parquet' ({options})")
    pl.DataFrame(table).write_parquet(HERE / "events.polars.parquet", row_group_size=GROUP_ROWS, data_page_size=512)

    sys.path.append(str(HERE.parent / "tools" / "differential"))
    from java import ParquetJava

    with closing(ParquetJava()) as java:
        java.rewrite(table, HERE / "events.java.parquet", "v1", "ZSTD", GROUP_ROWS, PAGE_ROWS, 1 << 20, False)
    for path in HERE.glob("events.*.parquet"):
        footer = pq.read_metadata(path)
        sizes = [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]
        assert sizes == [GROUP_ROWS] * len(TENANTS), (path, sizes)


def write_arrays() -> None:
    """Write DuckDB's fixed-size arrays, with nulls at each depth. pyarrow cannot read them back."""
    rows = duckdb.sql(
        """
        SELECT flat::FLOAT[3] AS flat, grid::INT[2][2] AS grid, listed::INT[2][] AS listed,
            lists::VARCHAR[][2] AS lists, record::STRUCT(a INT[2], b INT) AS record,
            records::STRUCT(a INT, b INT[])[2] AS records, keyed::MAP(VARCHAR, INT[2]) AS keyed
        FROM (VALUES
            ([1, 2, 3], [[1, 2], NULL], [NULL, [1, 2]], [['a'], []], {a: [1, 2], b: 3}, [{a: 1, b: [2]}, NULL],
                MAP {'j': NULL, 'k': [1, 2]}),
            (NULL, NULL, NULL, NULL, NULL, NULL, NULL),
            (NULL, [NULL, NULL], [], NULL, {a: NULL, b: 4}, NULL, MAP {'k': NULL}),
            ([4, NULL, 6], [NULL, [3, NULL]], [NULL], [NULL, ['b', NULL]], {a: [NULL, 5], b: NULL},
                [NULL, {a: NULL, b: []}], MAP {'j': [3, 4]})
        ) t(flat, grid, listed, lists, record, records, keyed)
        """
    )
    assert rows is not None  # None is for statements that return no rows
    rows.write_parquet(str(HERE / "arrays.duckdb.parquet"))
    write_expected("arrays", duckdb.read_parquet(str(HERE / "arrays.duckdb.parquet")).to_arrow_table())


def main() -> None:
    pq.write_table(types(), HERE / "types.parquet", write_page_index=True)
    write_expected("types", pq.read_table(HERE / "types.parquet"))
    pq.write_table(
        fallback(),
        HERE / "fallback.parquet",
        compression="zstd",
        dictionary_pagesize_limit=1024,
        write_batch_size=64,
        max_rows_per_page=PAGE_ROWS,
    )
    write_events()
    write_arrays()


if __name__ == "__main__":
    main()
