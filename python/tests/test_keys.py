"""Batches of keys and values of maps, against DuckDB and plain Python."""

import io

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import winnow

ROWS = 30_000


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """A folder with a partition column, in which user is narrower in one file and tags is missing from it."""
    root, rng = tmp_path_factory.mktemp("keys"), np.random.default_rng(1)
    tags = [None if i % 7 == 0 else [(k, i % 5 or None) for k in "ab"[: i % 3]] for i in range(ROWS)]
    table = pa.table(
        {
            "id": range(ROWS),
            "tenant": pa.array([f"{n:03d}" for n in rng.integers(0, 40, ROWS)], mask=rng.random(ROWS) < 0.01),
            "user": pa.array(rng.integers(0, 2000, ROWS), mask=rng.random(ROWS) < 0.01),
            "url": [f"https://example.com/{n}/the/same/long/ending" for n in rng.integers(0, 10**6, ROWS)],
            "tags": pa.array(tags, pa.map_(pa.string(), pa.int64())),
        }
    )
    older = table[:10_000].drop_columns("tags")
    for day, part in enumerate([older.set_column(2, "user", older["user"].cast(pa.int32())), table[10_000:]]):
        (root / f"day={day}").mkdir()
        pq.write_table(part, root / f"day={day}" / "part.parquet")
    db = duckdb.connect()
    db.sql(f"CREATE TABLE t AS FROM read_parquet('{root}/*/*.parquet', union_by_name = true)")
    return winnow.open(root), db, table


def ids(table):
    return table["id"].to_pylist()


def where(db, condition, keys=None):
    if keys is not None:
        db.register("keys", keys)
    return [row[0] for row in db.sql(f"SELECT id FROM t WHERE {condition} ORDER BY id").fetchall()]


def test_every_form_of_keys(events, tmp_path):
    dataset, db, table = events
    keys = table.select(["user", "tenant"])[::9]
    expected = where(db, "EXISTS (FROM keys k WHERE k.tenant = t.tenant AND k.user = t.user)", keys)
    assert len(expected) > len(keys)
    pairs = list(zip(keys["tenant"].to_pylist(), keys["user"].to_pylist(), strict=True))
    for form in pairs, set(pairs), keys, keys.combine_chunks().to_batches()[0], keys.to_pandas(), pl.DataFrame(keys):
        assert ids(dataset.read("(tenant, user) IN ?", [form])) == expected
        assert ids(dataset.read(in_={("tenant", "user"): form})) == expected
    pq.write_table(keys, tmp_path / "keys.parquet")
    text = "".join(f"{tenant};{user}\r\n" for tenant, user in pairs if None not in (tenant, user))
    (tmp_path / "keys.csv").write_bytes(text.encode("utf-16"))
    for given in f"tenant,user={tmp_path}/keys.csv", {"tenant, user": tmp_path / "keys.parquet"}:
        assert ids(dataset.read(in_=given)) == expected
    assert dataset.count("id < ?", [500], in_={"tenant,user": io.StringIO(text)}) == sum(i < 500 for i in expected)


@pytest.mark.parametrize("columns", ["url", "url, day", "day, user", "id, tenant, user"])
def test_long_lists(events, columns):
    dataset, db, _ = events
    keys = pa.table(db.sql(f"SELECT {columns} FROM t WHERE id % 11 = 0"))
    names = keys.column_names
    equal = " AND ".join(f"k.{name} = t.{name}" for name in names)
    assert ids(dataset.read(f"({columns}) IN ?", [keys])) == where(db, f"EXISTS (FROM keys k WHERE {equal})", keys)
    keys = keys.drop_null()[:1200]
    expected = where(db, f"NOT EXISTS (FROM keys k WHERE ({equal}) IS NOT FALSE)", keys)
    assert ids(dataset.read(f"({columns}) NOT IN ?", [keys])) == expected


@pytest.mark.parametrize("condition", ["tags['a'] = 2", "tags['b'] IS NULL", "tags['a'] > user", "tags['b'] != 1"])
def test_values_of_maps(events, condition):
    dataset, db, _ = events
    assert ids(dataset.read(condition)) == where(db, condition) != []


def test_bad_keys(events):
    dataset, _, _ = events
    with pytest.raises(winnow.FilterError, match="tuple 2 has 1 value"):
        dataset.count("(tenant, user) IN ?", [[("a", 1), ("b",)]])
    with pytest.raises(winnow.FilterError, match="no column user"):
        dataset.count("(tenant, user) IN ?", [pa.table({"n": [1], "tenant": ["a"]})])
    with pytest.raises(ValueError, match="line 2"):
        dataset.count(in_={"user": io.BytesIO(b"1\nx\n")})
    with pytest.raises(TypeError, match="a,b=FILE"):
        dataset.count(in_="keys.csv")


def test_a_data_frame_with_a_column_named_read_is_not_a_file(path):
    keys = pd.DataFrame({"read": [3, 5]})
    assert winnow.open(path).read(in_={"id": keys})["id"].to_pylist() == [3, 5]
