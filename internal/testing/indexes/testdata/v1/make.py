"""Writes this folder's files, given the command line as commit 5b76423 builds it: python make.py WINNOW

The sidecars stand for those that users have, so they must never be written by a later release.
A sidecar is bound to its file's time of modification, which git does not keep and the tests set back.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
MODIFIED = 1_767_225_600
ROWS = 600


def index(source: Path, *flags: str) -> None:
    for path in source.rglob("*.parquet"):
        os.utime(path, (MODIFIED, MODIFIED))
    subprocess.run([sys.argv[1], "index", "build", source, *flags], check=True)


for number, name in enumerate(["day=1/a", "day=1/b", "day=2/a"]):
    ids = range(number * ROWS, (number + 1) * ROWS)
    columns = {
        "id": list(ids),
        "k": [None if i % 50 == 0 else i * 7919 % 1801 * 2 for i in ids],
        "body": [f"GET /item/{i * 104729 % 1801}" for i in ids],
    }
    path = HERE / "events" / f"{name}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=200, use_dictionary=False, compression="zstd")
index(HERE / "events", "--columns", "k", "--text-columns", "body")

# Only the sidecars are kept, since the repository has the table.
with tempfile.TemporaryDirectory() as scratch:
    table = shutil.copytree(HERE / "../../../../../testdata/paimon/four_manifests_append", Path(scratch, "table"))
    index(table, "--columns", "id", "--text-columns", "payload")
    shutil.copytree(table / ".winnow", HERE / "paimon" / ".winnow")
