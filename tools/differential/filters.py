"""Random filters, each with its naive answer for every row: True, False, or None for unknown."""

import math
import operator
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from random import Random
from typing import Any

import pyarrow as pa
from values import DIGITS, EXACT, Column, draw_scalar, is_text, order, round_to, steps_range

Filter = tuple[str, list[bool | None]]

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def with_fields(columns: list[Column]) -> Iterator[Column]:
    """Yield the columns and the fields of their structs."""
    for c in columns:
        yield c
        if pa.types.is_struct(c.type):
            yield from with_fields(
                [Column(f"{c.name}.{f.name}", f.type, [row and row[f.name] for row in c.values]) for f in c.type]
            )


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def spell_steps(kind: pa.DataType, tenths: int) -> str:
    """Spell a number of tenths of a type's smallest step."""
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return f"{Decimal(tenths).scaleb(-1 - getattr(kind, 'scale', 0), EXACT).normalize(EXACT):f}"
    epoch = datetime(1970, 1, 1)
    if kind == pa.date32():
        return f"DATE '{epoch + timedelta(days=tenths // 10):%Y-%m-%d}'"
    seconds, nanos = divmod(tenths * 10 ** (9 - DIGITS[kind.unit]) // 10, 10**9)
    at = epoch + timedelta(seconds=seconds)
    if pa.types.is_time(kind):
        return f"TIME '{at:%H:%M:%S}.{nanos:09}'"
    return f"TIMESTAMP '{at}.{nanos:09}'"


def draw_literal(rng: Random, kind: pa.DataType, values: list[Any]) -> tuple[str, Any]:
    """Return a literal's text and its key: mostly one of the values, or one next to it."""
    value = rng.choice(values) if values and rng.random() < 0.8 else None
    if value is None:
        value = draw_scalar(rng, kind)
    near = rng.random() < 0.25
    if kind == pa.bool_():
        return str(value), value
    if is_text(kind):
        value = rng.choice([value[:-1], value + "a"]) if near else value
        return quote(value), value
    if kind == pa.binary():
        value = rng.choice([value[:-1], value + b"\0"]) if near else value
        return f"X'{value.hex()}'", value
    if pa.types.is_floating(kind):
        value = value * (1 + rng.choice([1e-9, -1e-3])) if near else value
        return repr(value) if math.isfinite(value) else f"'{value}'", order(round_to(kind, value))
    # A literal may be finer than its column, or beyond its range.
    whole = kind in (pa.date32(), pa.timestamp("ns"))
    tenths = 10 * value + near * rng.choice([-10, 10] if whole else [-10, -5, 5, 10])
    if pa.types.is_time(kind):
        tenths = min(max(tenths, 0), 10 * steps_range(kind)[1])
    return spell_steps(kind, tenths), Fraction(tenths, 10) if tenths % 10 else tenths // 10


def draw_pattern(rng: Random, name: str, sample: str) -> tuple[str, Callable[[Any], bool]]:
    start, end = sorted(rng.choices(range(len(sample) + 1), k=2))
    part = sample[start:end]
    match rng.randrange(6):
        case 0:
            return f"starts_with({name}, {quote(sample[:end])})", lambda v: v.startswith(sample[:end])
        case 1:
            return f"contains({name}, {quote(part)})", lambda v: part in v
        case 2:
            regex = (
                rng.choice(["^", ""]) + "".join(c if c.isalnum() else "." for c in part) + rng.choice(["$", "", "|z"])
            )
            return f"regexp_matches({name}, {quote(regex)})", lambda v: re.search(regex, v) is not None
    pattern = rng.choice([sample[:end] + "%", "%" + sample[start:], f"%{part}%", f"{sample[:start]}_{sample[end:]}"])
    word, flags = rng.choice([("LIKE", 0), ("LIKE", 0), ("ILIKE", re.IGNORECASE)])
    like = re.compile("".join({"%": ".*", "_": "."}.get(c) or re.escape(c) for c in pattern), flags)
    return f"{name} {word} {quote(pattern)}", lambda v: like.fullmatch(v) is not None


class Filters:
    """Draws filters over some columns."""

    def __init__(self, rng: Random, columns: list[Column]) -> None:
        self.rng, self.columns = rng, list(with_fields(columns))
        self.keys = {c.name: [order(value) for value in c.values] for c in self.columns}

    def draw(self, depth: int = 3) -> Filter:
        shape = self.rng.choice(["AND", "OR", "NOT", "", "", ""]) if depth else ""
        if not shape:
            return self.condition(self.rng.choice(self.columns))
        text, answers = self.draw(depth - 1)
        if shape == "NOT":
            return f"NOT ({text})", [None if a is None else not a for a in answers]
        other_text, others = self.draw(depth - 1)
        decisive = shape == "OR"
        return f"({text}) {shape} ({other_text})", [
            decisive if decisive in pair else None if None in pair else not decisive
            for pair in zip(answers, others, strict=True)
        ]

    def condition(self, c: Column) -> Filter:
        rng, keys = self.rng, self.keys[c.name]

        def on_values(text: str, test: Callable[[Any], bool | None]) -> Filter:
            return text, [None if key is None else test(key) for key in keys]

        form = rng.randrange(12)
        if form and pa.types.is_list(c.type) and not pa.types.is_nested(c.type.value_type):
            text, x = draw_literal(rng, c.type.value_type, rng.choice(c.values) or [])
            return on_values(f"list_contains({c.name}, {text})", lambda row: any(order(item) == x for item in row))
        if form == 0 or pa.types.is_nested(c.type):
            return f"{c.name} IS NULL", [key is None for key in keys]

        text, x = draw_literal(rng, c.type, c.values)
        word, compare = rng.choice(list(COMPARISONS.items()))
        if form == 1:
            return f"{c.name} IS DISTINCT FROM {text}", [key != x for key in keys]
        if form == 2:
            high_text, high = draw_literal(rng, c.type, c.values)
            return on_values(f"{c.name} BETWEEN {text} AND {high_text}", lambda key: x <= key <= high)
        if form in (3, 4):
            members = dict(draw_literal(rng, c.type, c.values) for _ in range(rng.choice([1, 2, 3, 5, 30])))
            wanted, otherwise = set(members.values()), rng.choice([False] * 9 + [None])
            listed = ", ".join([*members, "NULL"] if otherwise is None else members)
            return on_values(f"{c.name} IN ({listed})", lambda key: key in wanted or otherwise)
        if form == 5:
            other = rng.choice([other for other in self.columns if other.type == c.type])
            pairs = zip(keys, self.keys[other.name], strict=True)
            return f"{c.name} {word} {other.name}", [
                None if a is None or b is None else compare(a, b) for a, b in pairs
            ]
        if form in (6, 7, 8) and is_text(c.type):
            return on_values(*draw_pattern(rng, c.name, x))
        if form == 9:
            return on_values(f"{c.name} = {text}", lambda key: key == x)
        return on_values(f"{c.name} {word} {text}", lambda key: compare(key, x))
