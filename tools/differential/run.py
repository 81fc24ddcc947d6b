"""Compare Winnow with a naive evaluator, on random files from real writers.

It needs the winnow package, pyarrow, DuckDB, Polars, pandas, fastparquet, Java and Maven. A seed fixes a file and its
filters, so `--seed N --files 1` repeats a failure.
"""

import argparse
import math
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filters import Filters
from java import ParquetJava
from values import draw_columns, to_table
from writers import Writer, all_writers

import winnow

STAGES = ["statistics", "bloom", "dictionary", "page-index", "condition-cache", "late-materialization", "simd"]
PRUNERS = ["statistics", "bloom_filter", "dictionary", "page_index", "cache"]


class Mismatch(Exception):
    """Winnow's answer is not the naive one."""


def leaves(array: pa.Array) -> list[pa.Array]:
    """Take an array apart into flat ones that hold all it says. Floats become their bits, so NaN equals itself."""
    kind = array.type
    if pa.types.is_struct(kind):
        return [array.is_null(), *(leaf for field in array.flatten() for leaf in leaves(field))]
    if pa.types.is_map(kind):
        return leaves(array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if pa.types.is_list(kind):
        return [array.value_lengths(), *leaves(array.flatten())]
    if pa.types.is_floating(kind):
        return [array.view(pa.int32() if kind == pa.float32() else pa.int64())]
    return [array]


def differing(got: pa.Table, want: pa.Table) -> list[str]:
    """Name the columns that differ. A writer may store another type, so a lossless cast is allowed."""

    def same(a: pa.ChunkedArray, b: pa.ChunkedArray) -> bool:
        a = a if a.type == b.type else a.cast(b.type)
        if not pa.types.is_nested(b.type) and not pa.types.is_floating(b.type):
            return bool(a.equals(b))
        return leaves(a.combine_chunks()) == leaves(b.combine_chunks())

    return [name for name in want.column_names if not same(got[name], want[name])]


def check_filter(rng: Random, dataset: winnow.Dataset, table: pa.Table, filters: Filters, counts: Counter[str]) -> None:
    where, answers = filters.draw()
    limit = rng.choice([None] * 9 + [rng.randrange(50)])
    rows = [row for row, answer in enumerate(answers) if answer][:limit]
    want = table.take(pa.array(rows, pa.int32()))
    counts.update({"filters": 1, "selective": 0 < len(rows) < len(answers)})
    if rng.random() < 0.3:
        winnow.clear_cache()
    try:
        if rng.random() < 0.05:  # to show that the stages are put to work
            metrics = dataset.explain(where, analyze=True, limit=limit)["metrics"]
            counts.update({stage: metrics[f"row_groups_pruned_{stage}"] for stage in PRUNERS})
        if rng.random() < 0.1 and (count := dataset.count(where, limit=limit)) != len(rows):
            raise Mismatch(f"counted {count} rows, and want {len(rows)}")
        for _ in range(1 if rng.random() < 0.85 else 2):
            got = dataset.read(where, limit=limit)
            if got.num_rows != len(rows) or differing(got, want):
                raise Mismatch(f"got {got.num_rows} rows, and want {len(rows)}; {differing(got, want)} differ")
    except Exception as error:
        raise Mismatch(f"{where} (limit {limit}): {error}") from error


def check_file(seed: int, name: str, write: Writer, path: Path, per_file: int, counts: Counter[str]) -> None:
    rng = Random(seed)
    # DuckDB's row groups have at least 2,048 rows.
    rows = rng.choice([1, 40, 150, 150, 300, 300, 4500 if name == "DuckDB" or rng.random() < 0.2 else 100])
    columns = draw_columns(rng, rows, simple=name == "fastparquet")
    table = to_table(columns)
    write(rng, table, path)
    decoded = [f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f for f in table.schema]
    table = table.cast(pa.schema(decoded))

    # Some writers change values, as by storing one zero for both. Only pyarrow agreeing with Winnow excuses that.
    if altered := differing(whole := winnow.open(path).read(), table):
        if differing(whole, pq.read_table(path).cast(table.schema)):
            raise Mismatch(f"without a filter, {altered} differ")
        counts["altered"] += 1
        return

    counts["files"] += 1
    filters = Filters(rng, columns)
    choices: list[Any] = [[], [], ["all"], *([stage for stage in STAGES if rng.random() < 0.4] for _ in range(7))]
    datasets = [(disable, winnow.open(path, disable=disable, threads=rng.choice([1, 4]))) for disable in choices]
    for _ in range(per_file if rows < 1000 else math.ceil(per_file / 4)):
        disable, dataset = rng.choice(datasets)
        try:
            check_filter(rng, dataset, table, filters, counts)
        except Mismatch as error:
            raise Mismatch(f"disabling {disable}: {error}") from error


def report(counts: dict[str, Counter[str]]) -> None:
    headings = ["files", "altered", "failed", "filters", "selective", *PRUNERS]
    print(f"{'':16}", *(f"{heading:>12}" for heading in headings))
    for name, each in [*counts.items(), ("all", sum(counts.values(), Counter[str]()))]:
        print(f"{name:16}", *(f"{each[heading]:12}" for heading in headings), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filters", type=int, default=100_000, help="stop after this many filters")
    parser.add_argument("--files", type=int, default=sys.maxsize, help="or after this many files")
    parser.add_argument("--seconds", type=float, default=math.inf, help="or after this long")
    parser.add_argument("--per-file", type=int, default=200, help="filters for each file")
    parser.add_argument("--seed", type=int, default=0, help="that of the first file")
    args = parser.parse_args()
    deadline = time.monotonic() + args.seconds

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder, closing(ParquetJava()) as java:
        writers = list(all_writers(java).items())
        for seed in range(args.seed, args.seed + args.files):
            name, write = writers[seed % len(writers)]
            path = Path(folder, f"{seed}.parquet")
            try:
                check_file(seed, name, write, path, args.per_file, counts[name])
            except Mismatch as error:
                counts[name]["failed"] += 1
                kept = shutil.copy(path, Path(tempfile.gettempdir(), f"winnow-differential-{seed}.parquet"))
                print(f"seed {seed}, {name}, {kept}: {error}", flush=True)
            path.unlink()
            done = sum(each["filters"] for each in counts.values())
            if done >= args.filters or time.monotonic() > deadline:
                break
            if seed % 12 == 11:
                print(f"{done} filters, up to seed {seed}", flush=True)
    report(counts)
    return int(any(each["failed"] for each in counts.values()))


if __name__ == "__main__":
    sys.exit(main())
