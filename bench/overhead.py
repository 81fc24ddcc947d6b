#!/usr/bin/env python3
"""Time the Python package's cost for each call, on one row of 8 columns.

The engine's own work is as small as it can be, and is included: the figures bound the overhead from above.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import winnow


def median_ms(call: Callable[[], object], calls: int) -> float:
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        call()  # dropping the result is timed too
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=5000)
    calls = parser.parse_args().calls

    row = {"code": [1], "foo": ["foo"], "bar": ["bar"], **{f"v{i}": [0.5] for i in range(4)}, "n": [7]}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "row.parquet")
        pq.write_table(pa.table(row), path)
        dataset = winnow.open(path)
        if dataset.read("code = ?", [1]).to_pydict() != row:
            raise SystemExit("the row came back wrong")
        cases: dict[str, Callable[[], object]] = {
            "read": lambda: dataset.read("code = ?", [1]),
            "count": lambda: dataset.count("code = ?", [1]),
            "scan": lambda: list(dataset.scan("code = ?", [1])),
            "open and read": lambda: winnow.open(path).read("code = ?", [1]),
            "read_table": lambda: winnow.read_table(path, filters=[("code", "=", 1)]),
            "pyarrow's read_table": lambda: pq.read_table(path, filters=[("code", "=", 1)]),
        }
        for name, call in cases.items():
            print(f"{name:22}{median_ms(call, calls):8.3f} ms", flush=True)


if __name__ == "__main__":
    main()
