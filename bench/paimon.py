#!/usr/bin/env python3
"""Time Winnow against pypaimon on two tables written by Apache Paimon, and check that they agree.

Needs `pip install pypaimon pypaimon-rust ./python`, in an environment of its own, as pypaimon pins an old pyarrow.
If the tables are absent, tools/paimon/run writes them, which needs a JDK and Maven.

  plan    Find the files of one bucket in a table of 1,000 manifests, and add up their rows. pypaimon's batch reader
          cannot name a bucket, so it gets a key in that bucket, by which it can skip manifests too.
  lookup  Read one key of a primary-key table of 10 million rows, in 4 buckets of 5 overlapping runs.
  read    Read that table whole, merged.

pypaimon runs in three ways: in Python, with its native planner and reader, and as pypaimon-rust alone. The lead is
the fastest one's median over Winnow's. "warm" opens a table once, and "first" for each run, with empty caches.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from pypaimon.table.file_store_table import FileStoreTable
from pypaimon_rust.datafusion import Table as RustTable

import report
import winnow
from compare import digest

TABLES = {"plan": "manifests", "lookup": "orders", "read": "orders"}
ORDERS = 10_000_000
# Of 1,024, 8,192 and 65,536, these suited pypaimon best.
BATCH_SIZES = {"plan": 8192, "lookup": 8192, "read": 65536}


class Reader(Protocol):
    def plan(self, key: int | None, bucket: int) -> int: ...
    def read(self, key: int | None) -> pa.Table: ...


class Winnow:
    def __init__(self, path: Path, batch_size: int) -> None:
        # The full read repeats; remembering its rows would not measure a scan.
        self.dataset = winnow.open(path, disable=["condition-cache"])

    def plan(self, key: int | None, bucket: int) -> int:
        return self.dataset.count("__paimon_bucket = ?", [bucket])

    def read(self, key: int | None) -> pa.Table:
        return self.dataset.read() if key is None else self.dataset.read("id = ?", [key])


class Python:
    options: dict[str, str] = {}

    def __init__(self, path: Path, batch_size: int) -> None:
        self.table = FileStoreTable.from_path(str(path)).copy(self.options | {"read.batch-size": str(batch_size)})

    def builder(self, key: int | None) -> Any:
        builder = self.table.new_read_builder()
        return builder if key is None else builder.with_filter(builder.new_predicate_builder().equal("id", key))

    def plan(self, key: int | None, bucket: int) -> int:
        return sum(split.row_count for split in self.builder(key).new_scan().plan().splits())

    def read(self, key: int | None) -> pa.Table:
        builder = self.builder(key)
        return builder.new_read().to_arrow(builder.new_scan().plan().splits(), parallelism=os.cpu_count())


class Native(Python):
    options = {"scan.native-plan.enabled": "true", "read.native.enabled": "true"}


class Rust:
    def __init__(self, path: Path, batch_size: int) -> None:
        self.table = RustTable.from_resolved_schema(str(path), (path / "schema/schema-0").read_text())
        self.options = {"read.batch-size": str(batch_size)}

    def builder(self, key: int | None) -> Any:
        builder = self.table.new_read_builder(self.options)
        return builder if key is None else builder.with_filter({"method": "equal", "field": "id", "literals": [key]})

    def plan(self, key: int | None, bucket: int) -> int:
        return sum(split.row_count() for split in self.builder(key).new_scan().plan().splits())

    def read(self, key: int | None) -> pa.Table:
        builder = self.builder(key)
        splits = builder.new_scan().plan().splits()
        if len(splits) == 1:
            return pa.Table.from_batches(builder.new_read().read(splits))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            parts = pool.map(lambda split: builder.new_read().read([split]), splits)
            return pa.Table.from_batches(batch for part in parts for batch in part)


READERS: dict[str, Any] = {"winnow": Winnow, "python": Python, "native": Native, "rust": Rust}


def draw(workload: str, path: Path, rng: random.Random) -> tuple[int | None, int]:
    """A key, and for planning the bucket that pypaimon finds it in, once both are seen to plan the same files."""
    key = rng.randrange(ORDERS)
    if workload != "plan":
        return (key if workload == "lookup" else None), 0
    splits = Native(path, BATCH_SIZES[workload]).builder(key).new_scan().plan().splits()
    (bucket,) = {split.bucket for split in splits}
    theirs = {file.file_name for split in splits for file in split.files}
    rows = winnow.open(path).read("__paimon_bucket = ?", [bucket], ["__paimon_file_path"])
    if theirs != {Path(file).name for file in rows.column(0).to_pylist()}:
        sys.exit(f"plan: the readers disagree on the files of bucket {bucket}")
    return key, bucket


def measure(workload: str, args: argparse.Namespace, first: bool) -> dict[str, float]:
    """Median milliseconds for each reader; the first run warms up and is not counted."""
    path, rng = args.dir.resolve() / TABLES[workload], random.Random(args.seed)
    names = [name for name in args.readers if name != "python" or workload != "read" or args.slow]
    literals = [draw(workload, path, rng) for _ in range(args.runs + 1)]
    readers: dict[str, Reader] = {}
    times: dict[str, list[float]] = {name: [] for name in names}
    for run, (key, bucket) in enumerate(literals):
        answers = {}
        if fresh := first or run == 0:
            winnow.clear_cache()
        for name in names:
            start = time.perf_counter()
            if fresh:
                readers[name] = READERS[name](path, BATCH_SIZES[workload])
            reader = readers[name]
            result = reader.plan(key, bucket) if workload == "plan" else reader.read(key)
            times[name].append((time.perf_counter() - start) * 1000)
            answers[name] = digest(result)
            del result
        if len(set(answers.values())) > 1 or not answers[names[0]][0]:
            sys.exit(f"{workload}: the readers disagree, or found nothing: {answers}")
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, help="the folder of the tables")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--modes", nargs="+", choices=("warm", "first"), default=["warm", "first"])
    parser.add_argument("--readers", nargs="+", choices=READERS, default=list(READERS))
    parser.add_argument("--slow", action="store_true", help="also time pypaimon's full read in Python")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if not (args.dir / "manifests").exists():
        subprocess.run([Path(__file__).resolve().parents[1] / "tools/paimon/run", "bench", args.dir], check=True)

    print(f"- Hardware: {report.hardware()}")
    print(f"- Versions: {', '.join(map(report.versioned, ('winnow', 'pypaimon', 'pypaimon-rust', 'pyarrow')))}\n")
    print(report.markdown_row(f"Median ms of {args.runs}", *args.readers, "Lead"))
    print("|---|" + "--:|" * (len(args.readers) + 1))
    for workload in args.only:
        for mode in args.modes:
            ms = measure(workload, args, mode == "first")
            cells = [report.rounded(ms[name]) if name in ms else "" for name in args.readers]
            print(report.markdown_row(f"`{workload}`, {mode}", *cells, report.lead_text(ms)), flush=True)


if __name__ == "__main__":
    main()
