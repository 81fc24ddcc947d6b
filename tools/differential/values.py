"""Random tables. Values are plain Python: times and decimals are whole numbers of their type's smallest step."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from random import Random
from typing import Any

import pyarrow as pa

INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
TIMESTAMPS = [pa.timestamp("ms"), pa.timestamp("us"), pa.timestamp("ns"), pa.timestamp("us", "UTC")]
DECIMALS = [pa.decimal128(9, 2), pa.decimal128(18, 4), pa.decimal128(30, 6)]
CATEGORY = pa.dictionary(pa.int32(), pa.string())
SIMPLE = [*INTEGERS, *TIMESTAMPS, pa.bool_(), pa.float32(), pa.float64(), *[pa.string()] * 3]
FLAT = [*SIMPLE, *DECIMALS, pa.float64(), pa.binary(), pa.date32(), pa.time64("us")]

DIGITS = {"ms": 3, "us": 6, "ns": 9}
LETTERS = "aabbAB%_' \\zé日😀\U0010ffff"
EXACT = Context(prec=80)


@dataclass
class Column:
    """A column, or a struct's field, by the name that a filter gives it."""

    name: str
    type: pa.DataType
    values: list[Any]


def is_text(kind: pa.DataType) -> bool:
    return bool(kind == pa.string() or kind == CATEGORY)


def round_to(kind: pa.DataType, x: float) -> float:
    """Round to a float type's width."""
    return float(struct.unpack("f", struct.pack("f", x))[0]) if kind == pa.float32() else x


def steps_range(kind: pa.DataType) -> tuple[int, int]:
    if pa.types.is_unsigned_integer(kind):
        return 0, 2**kind.bit_width - 1
    if pa.types.is_integer(kind):
        return -(2 ** (kind.bit_width - 1)), 2 ** (kind.bit_width - 1) - 1
    if pa.types.is_decimal(kind):
        return 1 - 10**kind.precision, 10**kind.precision - 1
    if pa.types.is_timestamp(kind):
        return -(9 * 10 ** (9 + DIGITS[kind.unit])), 9 * 10 ** (9 + DIGITS[kind.unit])
    return (-100_000, 100_000) if kind == pa.date32() else (0, 86_400 * 10**6 - 1)


def draw_scalar(rng: Random, kind: pa.DataType, nan: bool = True) -> Any:
    if kind == pa.bool_():
        return rng.random() < 0.5
    if is_text(kind):
        prefix = rng.choice(["", "", "", "ab", "a long prefix, which writers cut short " * 2])
        return prefix + "".join(rng.choices(LETTERS, k=rng.randrange(6)))
    if kind == pa.binary():
        return bytes(rng.choices(b"\x00a\x7f\x80\xff\xff", k=rng.choice([0, 1, 2, 3, 70])))
    if pa.types.is_floating(kind):
        odd = rng.choice([0.0, -0.0, math.inf, -math.inf, math.nan if nan else 1.0])
        return round_to(kind, rng.choice([odd, rng.randrange(-8, 8) / 4, rng.uniform(-9, 9), rng.gauss(0, 1e30)]))
    low, high = steps_range(kind)
    return rng.choice([rng.choice([low, high]), max(low, rng.randrange(-100, 100)), rng.randint(low, high)])


def order(value: Any) -> Any:
    """Return a key that sorts as filters do: NaN is greatest. Code points sort as UTF-8 does."""
    if isinstance(value, float):
        return (1, 0.0) if math.isnan(value) else (0, value)
    return value


def draw_values(rng: Random, kind: pa.DataType, rows: int, nan: bool) -> list[Any]:
    """Draw values that are sorted, in runs, clustered or shuffled, so that every stage has something to prune."""
    values: list[Any]
    if pa.types.is_struct(kind):
        fields = [draw_values(rng, field.type, rows, nan) for field in kind]
        values = [dict(zip(kind.names, row, strict=True)) for row in zip(*fields, strict=True)]
    elif pa.types.is_map(kind):
        items = iter(draw_values(rng, kind.item_type, 3 * rows, nan))
        values = [[(key, next(items)) for key in rng.sample("abc", rng.randrange(4))] for _ in range(rows)]
    elif pa.types.is_list(kind):
        sizes = rng.choices([0, 1, 2, 3, 9], k=rows)
        items = iter(draw_values(rng, kind.value_type, sum(sizes), nan))
        values = [[next(items) for _ in range(size)] for size in sizes]
    else:
        pool = [draw_scalar(rng, kind, nan) for _ in range(rng.choice([1, 3, 20, 200]))]
        pattern = rng.choice(["sorted", "runs", "clustered", "shuffled"])
        values = []
        while len(values) < rows:
            some = {"runs": rng.choices(pool), "clustered": rng.choices(pool, k=3)}.get(pattern, pool)
            values += rng.choices(some, k=min(rows - len(values), rng.randint(1, rows // 3 + 1)))
        if pattern == "sorted":
            values.sort(key=order)
    share, gap = rng.choice([0, 0, 0.02, 0.3]), sorted(rng.choices(range(rows + 1), k=2))
    nulls = rng.choice([range(0), range(0), range(*gap)])
    return [None if i in nulls or rng.random() < share else value for i, value in enumerate(values)]


def draw_type(rng: Random, flat: Sequence[pa.DataType], depth: int) -> pa.DataType:
    shape = rng.randrange(10) if depth else None
    if shape == 0:
        return pa.list_(draw_type(rng, flat, depth - 1))
    if shape == 1:
        return pa.struct([(name, draw_type(rng, flat, depth - 1)) for name in "ab"])
    if shape == 2 and rng.random() < 0.4:
        return pa.map_(pa.string(), draw_type(rng, flat, depth - 1))
    return rng.choice(flat)


def draw_columns(rng: Random, rows: int, simple: bool) -> list[Column]:
    """Draw a table. A simple one has only what passes through pandas unchanged: no NaN, decimals or nesting."""
    kinds = [rng.choice(SIMPLE) if simple else draw_type(rng, FLAT, 2) for _ in range(rng.randint(2, 5))]
    kinds.append(rng.choice([CATEGORY, kinds[0]]))
    return [Column(f"c{i}", kind, draw_values(rng, kind, rows, not simple)) for i, kind in enumerate(kinds)]


def for_arrow(kind: pa.DataType, value: Any) -> Any:
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {field.name: for_arrow(field.type, value[field.name]) for field in kind}
    if pa.types.is_map(kind):
        return [(key, for_arrow(kind.item_type, item)) for key, item in value]
    if pa.types.is_list(kind):
        return [for_arrow(kind.value_type, item) for item in value]
    return Decimal(value).scaleb(-kind.scale, EXACT) if pa.types.is_decimal(kind) else value


def to_table(columns: list[Column]) -> pa.Table:
    return pa.table({c.name: pa.array([for_arrow(c.type, value) for value in c.values], c.type) for c in columns})
