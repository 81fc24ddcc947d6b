import uuid
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import winnow

KEY = uuid.UUID(int=7)
NOON = datetime(1969, 7, 20, 12, 0, 0, 5)
NANOS = pd.Timestamp("2026-01-01 00:00:00.000000007")

# In each column, row 1 is the one to find, and row 0 a near miss.
COLUMNS = {
    "int": pa.array([-6, -7, None]),
    "big": pa.array([2**64 - 2, 2**64 - 1, None], pa.uint64()),
    "float": pa.array([0.25, 0.5, None]),
    "nan": pa.array([0.25, float("nan"), None]),
    "bool": pa.array([False, True, None]),
    "text": pa.array(["é'", "é'\0?", None]),
    "bytes": pa.array([b"\xff", b"\xff\0", None]),
    "decimal": pa.array([Decimal("1.20"), Decimal("-1.20"), None]),
    "day": pa.array([date(1969, 7, 21), date(1969, 7, 20), None]),
    "clock": pa.array([time(1, 2, 3), time(1, 2, 3, 4), None]),
    "naive": pa.array([NOON.replace(microsecond=4), NOON, None]),
    "utc": pa.array([NOON + timedelta(hours=2), NOON, None], pa.timestamp("us", "UTC")),
    "nanos": pa.array([NANOS.value - 7, NANOS.value, None], pa.timestamp("ns")),
    "key": pa.array([bytes(16), KEY.bytes, None], pa.uuid()),
}
VALUES = [
    *[("int", each) for each in (-7, -7.0, np.int8(-7), np.array(-7), Decimal("-0.7e1"))],
    *[("big", each) for each in (2**64 - 1, np.uint64(2**64 - 1))],
    *[("float", each) for each in (0.5, np.float32(0.5), np.float16(0.5), Decimal("0.5"))],
    *[("nan", each) for each in (float("nan"), Decimal("NaN"))],
    *[("bool", each) for each in (True, np.True_)],
    *[("text", each) for each in ("é'\0?", np.str_("é'\0?"))],
    *[("bytes", each) for each in (b"\xff\0", bytearray(b"\xff\0"))],
    ("decimal", Decimal("-1.2")),
    *[("day", each) for each in (date(1969, 7, 20), np.datetime64("1969-07-20"), "1969-07-20")],
    ("clock", time(1, 2, 3, 4)),
    *[("naive", each) for each in (NOON, np.datetime64(NOON), pd.Timestamp(NOON))],
    ("utc", NOON.replace(hour=14, tzinfo=timezone(timedelta(hours=2)))),
    *[("nanos", each) for each in (NANOS, NANOS.to_datetime64())],
    ("key", KEY),
    *[(name, column[1]) for name, column in COLUMNS.items()],
]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    path = tmp_path_factory.mktemp("params") / "types.parquet"
    pq.write_table(pa.table({"row": [0, 1, 2], **COLUMNS}), path)
    return winnow.open(path)


def found(dataset, where, *params):
    return dataset.read(where, params, ["row"])["row"].to_pylist()


@pytest.mark.parametrize(("column", "value"), VALUES)
def test_values(dataset, column, value):
    assert found(dataset, f'"{column}" = ?', value) == [1]
    assert found(dataset, f'"{column}" IN ?', [value]) == [1]
    assert found(dataset, f'"{column}" IN ?', [value, None]) == [1]


@pytest.mark.parametrize("column", COLUMNS)
def test_arrow_arrays(dataset, column):
    assert found(dataset, f'"{column}" IN ?', COLUMNS[column][1:]) == [1]
    assert found(dataset, f'"{column}" NOT IN ?', COLUMNS[column][1:2]) == [0]


@pytest.mark.parametrize("null", [None, pd.NA, pd.NaT, np.datetime64("NaT", "s"), pa.scalar(None, pa.int8())])
def test_nulls(dataset, null):
    assert found(dataset, '"int" IS NOT DISTINCT FROM ?', null) == [2]


@pytest.mark.parametrize(
    "keys",
    [
        (-7, 3),
        {-7, 2**80},
        range(-8, -6),
        {-7: "a"}.keys(),
        np.array([-7, 0, 3])[::2],
        np.array([-7, None], object),
        pd.Series([-7, 3]),
        pd.Index([-7, 3]),
        pl.Series([-7, 3]),
        pa.chunked_array([[3], [-7]]),
        pa.array([3, -7]).dictionary_encode(),
    ],
    ids=lambda keys: type(keys).__name__,
)
def test_kinds_of_list(dataset, keys):
    assert found(dataset, '"int" IN ?', keys) == [1]


@pytest.mark.parametrize("keys", [[], pa.array([], pa.int64()), pa.chunked_array([], pa.int64()), np.array([], int)])
def test_empty_lists(dataset, keys):
    assert found(dataset, '"int" IN ?', keys) == []


@pytest.mark.parametrize("value", [timedelta(1), np.timedelta64(1, "s"), 1j, {"a": 1}])
def test_values_that_no_filter_takes(dataset, value):
    with pytest.raises(TypeError, match="parameter"):
        found(dataset, '"int" = ?', value)


@pytest.mark.parametrize("form", [pa.Array.to_pylist, pa.Array.to_numpy, lambda keys: keys])
def test_a_million_integers(path, form):
    keys = form(pa.array(np.arange(1_000_000) * 7))
    assert winnow.open(path).read("id IN ?", [keys])["id"].to_pylist() == list(range(0, 20_000, 7))


@pytest.mark.parametrize("form", [list, pa.array])
def test_a_million_strings(path, form):
    keys = form([f"t{i}-1" for i in range(9, 1_000_009)])
    assert winnow.open(path).read("tenant IN ?", [keys])["id"].to_pylist() == list(range(18_001, 20_000, 3))
