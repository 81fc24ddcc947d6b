import os
import pickle

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import winnow

ROWS = 20_000
TABLE = pa.table(
    {
        "key": [None if i % 97 == 0 else i * 7919 % 5003 for i in range(ROWS)],
        "url": [f"https://example.com/{i * 104729 % 1000003}" for i in range(ROWS)],
    }
)
# The folder of each file.
FLAT, HIVE = ["", ""], ["day=1/hour=1", "day=1/hour=2", "day=2/hour=1"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    pq.write_table(TABLE, tmp_path / "data" / "a.parquet", row_group_size=5000)
    return tmp_path / "data"


def strategy(dataset, where):
    return dataset.explain(where)["filters"][0]["strategy"]


def test_build_list_and_drop(folder):
    dataset, fractions = winnow.open(folder, index_policy="always"), []
    (built,) = dataset.build_index(["key"], ["url"], progress=fractions.append)
    assert (built["action"], built["state"], fractions[-1]) == ("built", "valid", 1.0)
    assert dataset.build_index()[0]["action"] == "kept"
    key, url = dataset.list_indexes()[0]["columns"]
    assert (key["column"], key["distinct"], url["kind"]) == ("key", pc.count_distinct(TABLE["key"]).as_py(), "trigrams")

    filters = {"key = 42": pc.field("key") == 42, "url LIKE '%4242%'": pc.match_substring(pc.field("url"), "4242")}
    for where, keep in filters.items():
        assert strategy(dataset, where) == "index"
        assert dataset.read(where).equals(TABLE.filter(keep))
    assert ds.dataset(folder).to_table().equals(TABLE)

    assert [each["column"] for each in dataset.drop_index(["key"])[0]["columns"]] == ["url"]
    assert dataset.drop_index()[0]["state"] == "missing"
    assert os.listdir(folder) == ["a.parquet"]


def test_keywords(folder, tmp_path):
    winnow.open(folder, index_dir=tmp_path / "indexes").build_index(["key"])
    assert os.listdir(folder) == ["a.parquet"]
    for scale, expected in ((0.5, "index"), (0, "scan")):
        dataset = winnow.open(
            folder, index_dir=tmp_path / "indexes", index_policy="scale", skip_range_index_scale=scale
        )
        assert strategy(pickle.loads(pickle.dumps(dataset)), "key BETWEEN 1000 AND 2000") == expected
    with pytest.raises(ValueError, match="index_policy.*sometimes"):
        winnow.open(folder, index_policy="sometimes")
    with pytest.raises(ValueError, match="text_columns takes only text"):
        winnow.open(folder).build_index(text_columns=["key"])


def test_a_stale_index_warns(folder):
    dataset = winnow.open(folder)
    dataset.build_index(["key"])
    pq.write_table(TABLE.slice(100), folder / "a.parquet")
    with pytest.warns(winnow.SourceWarning, match="stale"):
        assert dataset.read("key = 42").equals(TABLE.slice(100).filter(pc.field("key") == 42))


def as_others_read(folder):
    """Gives the rows that each other reader finds in a folder, when it is given no pattern of names."""
    tables = {
        "polars": pl.scan_parquet(folder).collect().to_arrow(),
        "duckdb": duckdb.read_parquet(f"{folder}/**").to_arrow_table(),
        "pyarrow": pq.read_table(folder),
        "pyarrow.dataset": ds.dataset(folder, partitioning="hive").to_table(),
    }
    return {reader: table.sort_by("row") for reader, table in tables.items()}


@pytest.mark.parametrize(
    ("parts", "source"),
    [
        (FLAT, ""),
        (FLAT, "*.parquet"),
        (FLAT, "0.parquet"),
        (HIVE, ""),
        (HIVE, "day=1"),
        (HIVE, "day=1/hour=2"),
        (HIVE, "day=*/hour=1/*.parquet"),
        (HIVE, "day=2/hour=1/2.parquet"),
    ],
)
def test_other_readers_see_the_folder_as_before(tmp_path, parts, source):
    folder, table = tmp_path / "data", TABLE.append_column("row", pa.array(range(ROWS)))
    for number, part in enumerate(parts):
        (folder / part).mkdir(parents=True, exist_ok=True)
        pq.write_table(table.slice(number * 5000, 5000), folder / part / f"{number}.parquet")
    before, names = as_others_read(folder), sorted(folder.rglob("*"))
    assert {len(rows) for rows in before.values()} == {len(parts) * 5000}

    winnow.open(folder / source).build_index(["key"], ["url"])
    assert strategy(winnow.open(folder / source, index_policy="always"), "key = 42") == "index"
    assert as_others_read(folder) == before
    assert sorted(folder.rglob("*")) == names
