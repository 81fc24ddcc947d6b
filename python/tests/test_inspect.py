import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import winnow


@pytest.mark.parametrize("version", [1, 2])
def test_inspect_is_text_and_a_dict(tmp_path, version):
    path = tmp_path / "a.parquet"
    table = pa.table({"sorted": range(1000), "mixed": [i % 7 for i in range(1000)]})
    pq.write_table(table, path, row_group_size=100, data_page_version=f"{version}.0")
    report = winnow.open(path).inspect()
    assert pickle.loads(pickle.dumps(report)) == report
    assert pq.read_metadata(path).created_by in str(report)
    assert [(c["name"], c["separation"], c["page_versions"]) for c in report["columns"]] == [
        ("sorted", 1, [version]),
        ("mixed", 0, [version]),
    ]


def test_explain_gives_advice(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"n": [i % 100 for i in range(1000)]}), path, row_group_size=100)
    advice = winnow.open(path).explain("n = 5", analyze=True)["filters"][0]["advice"]
    assert advice[0]["kind"] == "not_sorted"
    assert advice[-1]["command"].endswith("a.parquet --columns n")
