"""An index over files and tables whose schemas differ or change."""

import json
import os
import subprocess
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import winnow


@pytest.fixture
def lake(tmp_path):
    (tmp_path / "lake").mkdir()
    return tmp_path / "lake"


def put(path, **columns):
    pq.write_table(pa.table(columns), path)


def indexed(lake):
    return winnow.open(lake, index_policy="always")


def indexes(lake):
    return [[each["column"] for each in file["columns"]] for file in indexed(lake).list_indexes()]


def served(lake, where):
    return indexed(lake).explain(where)["filters"][0]["strategy"] in ("index", "mixed")


def test_columns_that_differ_only_in_case_are_not_confused(lake):
    put(lake / "a.parquet", a=range(100), A=range(1000, 1100), b=range(100))
    indexed(lake).build_index(["a+A+a", "abs(b)"])
    assert indexed(lake).read("a+A+A = 2003")["a"].to_pylist() == [1]
    assert indexed(lake).read("a+A+a = 1003")["a"].to_pylist() == [1]
    assert served(lake, "a + A + a = 1003")
    assert served(lake, "ABS(B) = 7")


@pytest.mark.parametrize(
    ("expression", "nest", "wrap"),
    [
        ("m['k']::varchar", lambda kind: pa.map_(pa.string(), kind), lambda value: [("k", value)]),
        ("m[1].k::varchar", lambda kind: pa.list_(pa.struct({"k": kind})), lambda value: [{"k": value}]),
        ("m[1]::varchar", pa.list_, lambda value: [value]),
    ],
)
def test_an_expression_is_not_served_once_a_nested_type_has_widened(lake, expression, nest, wrap):
    put(lake / "a.parquet", m=pa.array([wrap(Decimal("1.5"))], nest(pa.decimal128(5, 1))))
    indexed(lake).build_index([expression])
    assert served(lake, f"{expression} = '1.5'")
    put(lake / "z.parquet", m=pa.array([wrap(Decimal("1.5"))], nest(pa.decimal128(9, 2))))
    for _ in range(2):
        assert [indexed(lake).count(f"{expression} = '{text}'") for text in ("1.5", "1.50")] == [0, 2]
        indexed(lake).build_index()
    assert served(lake, f"{expression} = '2.50'")


def test_a_result_has_the_columns_that_it_has_without_an_index(lake):
    put(lake / "a.parquet", k=[1, 9], s=pa.nulls(2))
    put(lake / "b.parquet", k=[1, 9], s=pa.array("xy", pa.large_string()), y=[1, 1])
    put(lake / "c.parquet", k=[1, 9], s=["x", "y"], x=[1, 1])
    put(lake / "z.parquet", k=[5, 9], s=pa.array("xy", pa.large_string()), y=[1, 1])
    before = winnow.open(lake).read("k = 5")
    indexed(lake).build_index(["k"])
    assert winnow.open(lake).read("k = 5").equals(before)


def test_a_column_that_was_scrubbed_leaves_the_index(lake):
    def leaks():
        return any(b"secret" in path.read_bytes() for path in lake.parent.rglob("*.wns"))

    for clear in ("build", "drop"):
        put(lake / "a.parquet", k=[1], s=["secret"])
        indexed(lake).build_index(["s"])
        put(lake / "a.parquet", k=[1])
        assert leaks()
        if clear == "drop":
            indexed(lake).drop_index(["s"])
        else:
            with pytest.raises(ValueError, match="no index to bring up to date"):
                indexed(lake).build_index()
        assert not leaks()


@pytest.mark.skipif(os.name == "nt", reason="it has no limit on open files")
def test_many_segments_need_few_descriptors(lake):
    for i in range(120):
        put(lake / f"{i:03}.parquet", k=[i], **{f"x{i}": [i]})
    script = """
import resource, sys, winnow
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
lake = winnow.open(sys.argv[1], index_policy="always", threads=2)
for columns in ["k"], ["x8"]:
    assert len({file["sidecar"] for file in lake.build_index(columns)}) == 120
assert lake.count("k = 77") == 1
"""
    subprocess.run([sys.executable, "-W", "error", "-c", script, lake], check=True)


class MappedTable:
    """A Delta table of a text, a map, and a list of structs of two texts, each of which can be renamed."""

    def __init__(self, root):
        self.root, self.version = root, 0
        (root / "_delta_log").mkdir()

    def commit(self, text, first, second):
        def field(name, kind, number):
            mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"c{number}"}
            return {"name": name, "type": kind, "nullable": True, "metadata": mapping}

        event = {"type": "struct", "fields": [field(first, "string", 3), field(second, "string", 4)]}
        events = {"type": "array", "elementType": event, "containsNull": True}
        tags = {"type": "map", "keyType": "string", "valueType": "string", "valueContainsNull": True}
        schema = {
            "type": "struct",
            "fields": [field(text, "string", 1), field("ev", events, 2), field("tags", tags, 5)],
        }
        path = self.root / f"{self.version}.parquet"
        entries = pa.array([[("k", "v")]], pa.map_(pa.string(), pa.string()))
        put(path, c1=[f"T{self.version}"], c2=[[{"c3": "N", "c4": "M"}]], c5=entries)
        metadata = {
            "id": "table",
            "format": {"provider": "parquet"},
            "schemaString": json.dumps(schema),
            "partitionColumns": [],
            "configuration": {"delta.columnMapping.mode": "name"},
        }
        actions = [
            {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}},
            {"metaData": metadata},
            {"add": {"path": path.name, "size": path.stat().st_size, "partitionValues": {}, "dataChange": True}},
        ]
        (self.root / f"_delta_log/{self.version:020}.json").write_text("\n".join(map(json.dumps, actions)))
        self.version += 1


def test_fields_that_swap_names_are_not_confused(lake):
    table = MappedTable(lake)
    table.commit("a", "n", "m")
    indexed(lake).build_index(["ev[1].n || ev[1].m"])
    table.commit("a", "m", "n")
    assert [indexed(lake).count(f"ev[1].n || ev[1].m = '{text}'") for text in ("NM", "MN")] == [0, 2]


def test_a_build_follows_renamed_columns(lake):
    table = MappedTable(lake)
    table.commit("a", "n", "m")
    indexed(lake).build_index(["a", "ev.m", "lower(a)", "tags.value"])
    table.commit("z", "n", "y")
    with pytest.warns(winnow.SourceWarning, match=r"no index of lower\(a\)"):
        indexed(lake).build_index()
    assert indexes(lake)[1] == ["ev.y", "tags.value", "z"]
    assert served(lake, "z = 'T1'")
    indexed(lake).drop_index(["LOWER( a )", "z", "ev.y"])
    assert indexes(lake) == [["tags.value"]] * 2
