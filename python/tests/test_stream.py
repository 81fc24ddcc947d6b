import os
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import winnow


@pytest.fixture
def scan(path):
    return winnow.open(path).scan("id >= ?", [1500])


@pytest.fixture
def wanted(rows):
    return rows[1500:]


def test_pyarrow(scan, wanted):
    assert pa.schema(scan) == scan.schema == wanted.schema
    assert pa.table(scan) == wanted
    assert pa.Table.from_batches(scan) == wanted


def test_polars(scan, wanted):
    assert pl.DataFrame(scan).equals(pl.DataFrame(wanted))


def test_pandas(scan, wanted):
    pd.testing.assert_frame_equal(pd.DataFrame.from_arrow(scan), wanted.to_pandas())


def test_duckdb_reads_a_scan_more_than_once(scan):
    db = duckdb.connect()
    assert db.sql("SELECT count(*), sum(id) FROM scan").fetchall() == [(18_500, sum(range(1500, 20_000)))]
    assert db.sql("SELECT count(*) FROM scan a JOIN scan b ON a.id = b.id + 1").fetchall() == [(18_499,)]


def test_tables_go_to_consumers_too(path):
    table = winnow.open(path).read("id < 10")
    assert pl.DataFrame(table)["id"].sum() == table.to_pandas()["id"].sum() == 45
    assert duckdb.connect().from_arrow(table).sum("id").fetchall() == [(45,)]


def test_a_stream_outlives_its_scan_and_changes_threads(path, rows):
    reader = pa.RecordBatchReader.from_stream(winnow.open(path).scan())
    first = reader.read_next_batch()
    with ThreadPoolExecutor(1) as pool:
        rest = pool.submit(list, reader).result()
    assert pa.Table.from_batches([first, *rest]) == rows


def test_metrics_are_the_latest_pass_s(path):
    scan = winnow.open(path).scan("tenant = 't3-1'")
    assert scan.metrics["rows_returned"] == 0
    for consume in (pa.table, list):
        consume(scan)
        assert [scan.metrics[name] for name in ("rows_returned", "row_groups_read", "row_groups_total")] == [667, 1, 10]


def test_an_error_never_passes_for_the_end(path, tmp_path):
    whole = path.read_bytes()
    holed = tmp_path / "holed.parquet"
    holed.write_bytes(whole[:100_000] + b"\xff" * 100_000 + whole[200_000:])
    scan = winnow.open(holed).scan()
    with pytest.raises(winnow.FormatError, match="holed.parquet"):
        list(scan)
    reader = pa.RecordBatchReader.from_stream(scan)
    for _ in range(2):
        with pytest.raises(ValueError, match="holed.parquet"):
            reader.read_all()


def test_a_later_pass_refuses_another_schema(write):
    file = write({"n": [1]})
    scan = winnow.open(file).scan()
    assert pa.table(scan)["n"].to_pylist() == [1]
    os.replace(write({"n": ["one"]}, "new.parquet"), file)
    with pytest.raises(winnow.FileChangedError, match="schema"):
        list(scan)
