"""Runs the Python of the manual, a page at a time, on the sample file."""

import re
import shutil
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow as pa
import pytest

import winnow

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", ROOT / "python/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name != "spark.md" and BLOCK.search(page.read_text())],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy("examples/events.parquet", "events.parquet")
    Path("keys.csv").write_text("tenant,user_id\ntenant-00158,383\n")
    # What the pages take for granted.
    names = {
        "duckdb": duckdb,
        "pandas": pandas,
        "polars": polars,
        "winnow": winnow,
        "events": winnow.open("events.parquet"),
        "orders": pa.table({"tenant": ["tenant-00158"], "user_id": [383]}),
    }
    text = page.read_text()
    for block in BLOCK.finditer(text):
        lines_before = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(lines_before + block[1], page, "exec"), names)
