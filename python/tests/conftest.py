import gc
import os
import subprocess
import sys
import textwrap

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from winnow import _native

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def rows():
    ids = np.arange(20_000)
    return pa.table(
        {
            "id": ids,
            "tenant": [f"t{i // 2000}-{i % 3}" for i in ids],
            "score": pa.array(ids * 0.5, mask=ids % 7 == 0),
            "ts": np.datetime64("2026-01-01", "us") + ids.astype("m8[s]"),
        }
    )


@pytest.fixture(scope="session")
def path(rows, tmp_path_factory):
    """`rows` in ten row groups, each with three tenants of its own."""
    path = tmp_path_factory.mktemp("data") / "events.parquet"
    pq.write_table(rows, path, row_group_size=2000, write_page_index=True)
    return path


@pytest.fixture
def write(tmp_path):
    def write(table, name="file.parquet", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table) if isinstance(table, dict) else table, path, **options)
        return path

    return write


@pytest.fixture
def allocated():
    """Gives the bytes of result buffers that are alive."""

    def allocated():
        gc.collect()
        return _native.call(_native.ALLOCATED, 0, b"", _native.value)

    return allocated


@pytest.fixture
def python():
    """Runs a script in a new interpreter, and returns the words that it prints."""

    def python(script, *args):
        command = [sys.executable, "-c", textwrap.dedent(script), *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return python
