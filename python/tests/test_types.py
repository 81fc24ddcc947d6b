"""Every kind of column crosses the C interface as pyarrow reads it."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import winnow

NUMBERS, WORDS = [1, None, 0, 7], ["a", None, "", "longer than a view holds inline"]
LISTS = [[1, None], None, [], [2]]
ARRAYS = [
    pa.nulls(4),
    pa.array([True, None, False, True]),
    *(pa.array(NUMBERS, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(pa.array(NUMBERS, kind) for kind in ("float32", "float64", "date32", "time32[ms]", "time64[us]", "time64[ns]")),
    pa.array(np.array([1, 2, 0, 7], np.float16)),
    *(pa.array(NUMBERS, pa.timestamp(unit, zone)) for unit in ("s", "us", "ns") for zone in (None, "Europe/Paris")),
    pa.array(NUMBERS, pa.duration("ms")),
    *(pa.array(WORDS, kind) for kind in ("string", "large_string", "string_view", "binary", "large_binary")),
    pa.array(WORDS, pa.binary_view()),
    pa.array([b"ab", None, b"\0\0", b"cd"], pa.binary(2)),
    *(
        pa.array([Decimal("1.5"), None, 0, -7], kind)
        for kind in (pa.decimal32(5, 2), pa.decimal64(12, 2), pa.decimal128(30, 2), pa.decimal256(50, 2))
    ),
    pa.array(WORDS).dictionary_encode(),
    pa.DictionaryArray.from_arrays(pa.array([1, None, 0, 1], pa.int8()), ["z", "a"], ordered=True),
    pa.array([bytes(16), None, b"x" * 16, b"y" * 16], pa.uuid()),
    pa.array(["1", None, "{}", "[]"], pa.json_()),
    *(pa.array(LISTS, kind(pa.int32())) for kind in (pa.list_, pa.large_list)),
    pa.array([[1, 2], [3, None], [5, 6], [7, 8]], pa.list_(pa.int8(), 2)),
    pa.array([{"a": 1, "b": {"c": ["x"]}}, None, {"a": None, "b": None}, {"a": 2, "b": {"c": []}}]),
    pa.array([[("k", 1)], None, [], [("a", None), ("b", 2)]], pa.map_(pa.string(), pa.int64())),
]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: str(array.type))
@pytest.mark.parametrize(("where", "start"), [(None, 0), ("n > 0", 1), ("n > 9", 4)])
def test_a_column_matches_pyarrow_s(write, array, where, start):
    fields = [pa.field("n", pa.int64(), nullable=False), pa.field("c", array.type, metadata={"unit": "x"})]
    path = write(pa.table([range(4), array], pa.schema(fields, {"made": "here"})))
    wanted, dataset = pq.read_table(path)[start:], winnow.open(path)
    for table in (dataset.read(where), pa.table(dataset.scan(where))):
        table.validate(full=True)
        assert table.schema == wanted.schema
        assert (table.schema.metadata, table.field("c").metadata) == (wanted.schema.metadata, {b"unit": b"x"})
        if pa.types.is_dictionary(array.type):
            assert table.to_pylist() == wanted.to_pylist()
        else:
            assert table == wanted
