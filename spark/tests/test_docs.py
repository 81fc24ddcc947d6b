"""Runs the Python of docs/spark.md."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_page_runs(spark, capsys, tmp_path):
    for block in re.findall(r"^```python\n(.*?)^```$", (ROOT / "docs/spark.md").read_text(), re.MULTILINE | re.DOTALL):
        code = re.sub("(examples|testdata)/", rf"{ROOT}/\1/", block).replace("lake.db.t ", "lake.db.four_manifests_pk ")
        exec(code.replace("/tmp/traces", f"{tmp_path}/traces"), {"spark": spark})
    shown = capsys.readouterr().out
    assert "https://example.c" in shown
    assert "PlannedFiles: 2 of 4" in shown
    assert "PlannedFiles: 1 of 8" in shown
