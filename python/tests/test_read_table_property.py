"""Holds read_table against pq.read_table(path).filter(expression), on random files and filters.

WINNOW_SEEDS=1000 runs more files than the default.
"""

import math
import os
import random
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import winnow

FILTERS_PER_FILE = 120
FLOATS = [0.0, -0.0, 0.1, 0.5, -1.5, 3.0, 1e30, 2.0**24, math.nan, -math.nan, math.inf, -math.inf]
FLOAT_PROBES = [0, 3, 2**24 + 1, 0.10000000149011612, 0.3, 1e300, -1e300, 1e-320]
WORDS = ["", "a", "ab", "a'b", "b%", "é", "1", "z" * 40]
DAYS = [date(1969, 12, 31), date(1970, 1, 1), date(2026, 3, 4)]
MOMENTS = [datetime(1969, 12, 31, 23, 59, 59, 999000), datetime(1970, 1, 1), datetime(2026, 3, 4, 5, 6, 7)]
FINE = datetime(1969, 12, 31, 23, 59, 59, 999500)


def utc(moments):
    return [moment.replace(tzinfo=timezone.utc) for moment in moments]


# For each column: its type, the values that it holds, and other values to test it against.
COLUMNS = {
    "i8": (pa.int8(), [-128, -1, 0, 5, 127], [128, 261, -1000, 4.5, 5.0, math.nan, math.inf, True]),
    "i64": (pa.int64(), [-(2**63), 0, 7, 2**53 + 1, 2**63 - 1], [2**53, 8, 7.0, Decimal("7.5")]),
    "u32": (pa.uint32(), [0, 1, 2**31, 2**32 - 1], [-1, 2**32, 0.5]),
    "u64": (pa.uint64(), [0, 9, 2**63 - 1], [-1, 10]),
    "f32": (pa.float32(), FLOATS, FLOAT_PROBES),
    "f64": (pa.float64(), FLOATS, FLOAT_PROBES),
    "flag": (pa.bool_(), [True, False], [1]),
    "text": (pa.string(), WORDS, ["aa", "A", b"a", 1]),
    "large": (pa.large_string(), WORDS, ["b"]),
    "coded": (pa.dictionary(pa.int32(), pa.string()), WORDS, ["b"]),
    "raw": (pa.binary(), [b"", b"a", b"\x00", b"\xff\xfe"], ["a", b"\xff"]),
    "fixed": (pa.binary(2), [b"ab", b"\x00\x00", b"\xff\x00"], [b"a", b"abc"]),
    "price": (pa.decimal128(9, 2), [Decimal("-1.25"), Decimal(0), Decimal("3.00")], [3, Decimal("-1.251"), 3.0]),
    "day": (pa.date32(), DAYS, [date(2000, 1, 1), *MOMENTS]),
    "clock": (pa.time32("ms"), [time(0), time(1, 2, 3, 4000), time(23, 59)], [time(1, 2, 3, 4001)]),
    "naive": (pa.timestamp("ms"), MOMENTS, [FINE, *DAYS]),
    "zoned": (pa.timestamp("ns", "Asia/Tokyo"), utc(MOMENTS), utc([FINE])),
}
OPERATORS = ["=", "==", "!=", "<", "<=", ">", ">=", "in", "in", "not in", "not in"]


def write_random_file(rng, path):
    count = rng.choice([1, 60, 400])
    columns = {"row": pa.array(range(count))}
    for name, (kind, values, _) in COLUMNS.items():
        pool = rng.sample(values, rng.randint(1, len(values))) + [None] * rng.choice([0, 1, 5])
        picks = [rng.randrange(len(pool)) for _ in range(count)]
        if rng.random() < 0.5:
            picks.sort()  # so that statistics can prune
        columns[name] = pa.array([pool[pick] for pick in picks], kind)
    pq.write_table(
        pa.table(columns),
        path,
        row_group_size=rng.choice([25, 100, 1000]),
        data_page_size=rng.choice([1, 1 << 20]),
        write_batch_size=10,
        data_page_version=rng.choice(["1.0", "2.0"]),
        use_dictionary=rng.random() < 0.6,
        write_page_index=rng.random() < 0.5,
        compression=rng.choice(["none", "snappy", "zstd"]),
    )


def random_term(rng):
    name, operator = rng.choice([*COLUMNS, "f32", "f64"]), rng.choice(OPERATORS)
    _, values, probes = COLUMNS[name]
    pool = rng.choice([values, values + probes]) + [None] * (rng.random() < 0.3)
    if "in" in operator:
        return name, operator, rng.choices(pool, k=rng.choice([0, 1, 1, 2, 3, 40]))
    return name, operator, rng.choice(pool)


def random_expression(rng, depth):
    field = pc.field(rng.choice(list(COLUMNS)))
    leaves = [
        *[lambda: pq.filters_to_expression([random_term(rng)])] * 12,
        lambda: field.is_null(nan_is_null=rng.random() < 0.5),
        lambda: field.is_valid(),
        lambda: pc.field(rng.choice(["f32", "f64", "i8"])).is_nan(),
        lambda: pc.field("flag"),
        lambda: pc.scalar(rng.choice([True, False])),
        lambda: pc.scalar(rng.choice(FLOATS)) <= pc.field("f32"),
        lambda: pc.field("f32") < pc.field("f64"),
        lambda: pc.is_in(pc.field("i8"), pa.array([5, None]), skip_nulls=rng.random() < 0.5),
        lambda: rng.choice([pc.starts_with, pc.match_substring, pc.ends_with])(
            pc.field("text"), rng.choice([*WORDS, "A"]), ignore_case=rng.random() < 0.3
        ),
    ]
    branches = [
        lambda: ~random_expression(rng, depth - 1),
        lambda: random_expression(rng, depth - 1) & random_expression(rng, depth - 1),
        lambda: random_expression(rng, depth - 1) | random_expression(rng, depth - 1),
    ]
    return rng.choice(branches if depth and rng.random() < 0.7 else leaves)()


def random_filters(rng):
    form = rng.randrange(4)
    if form == 0:
        return random_expression(rng, 3)
    if form == 1:
        return [[random_term(rng) for _ in range(rng.randint(1, 2))] for _ in range(rng.randint(1, 3))]
    return [random_term(rng) for _ in range(form - 1)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("WINNOW_SEEDS", "12"))))
def test_read_table_gives_pyarrow_s_answers(seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / "random.parquet"
    write_random_file(rng, path)
    whole, compared = pq.read_table(path), 0
    for _ in range(FILTERS_PER_FILE):
        columns = rng.choice([None, ["row", *rng.sample(list(COLUMNS), 2)]])
        try:
            filters = random_filters(rng)
            wanted = whole.filter(pq.filters_to_expression(filters)).select(columns or whole.column_names)
        except (pa.ArrowException, TypeError):
            continue  # pyarrow has no answer
        table = winnow.read_table(path, filters=filters, columns=columns)
        assert table.schema == wanted.schema, filters
        assert table["row"] == wanted["row"], filters
        for name in table.column_names:
            assert comparable(table[name]) == comparable(wanted[name]), (name, filters)
        compared += 1
    assert compared > FILTERS_PER_FILE / 2


def comparable(column):
    """Floats by their bits, and dictionaries by their values."""
    if pa.types.is_floating(column.type):
        return column.combine_chunks().view(f"int{column.type.bit_width}")
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
