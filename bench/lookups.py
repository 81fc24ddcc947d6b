#!/usr/bin/env python3
"""Time indexed lookups among thousands of files against the peers and Lance, and the builds of the indexes.

`bench/run lookups` installs what this needs, and make_lookups.py writes DIR. The steps are:

  build   Each index alone, all three together, and a rebuild after 1% more files, on the folder.
  disk    The workloads on the folder and on the Delta table, and the time that listing the folder takes.
  s3      The same on the server of `.ci/seaweedfs`, through the proxy of s3.py. It uploads what is not there yet.
  upload  Only that upload.

The workloads return every column, and have new literals for each query:

  key     One trace_id.
  absent  A trace_id that no file has.
  users   100 values of user_id.
  word    A word in five messages, by LIKE '%word%'. Lance has no index for it.

"first" starts an engine with empty caches and opens the source; "warm" goes on with what that opened. Every answer
is checked against the rows that Polars finds on disk. Indexes are kept between runs, and brought up to date.

The peers read every file, so without --all-peers only those that do best at `key` go on: on disk the fastest two in
each mode; on S3 the fastest in each mode on the folder, which on the table run just `key`.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import lance
import polars as pl
import pyarrow.parquet as pq
from pyarrow import fs

import engines
import report
import s3
import s3_engines
import winnow
from answers import Answer, answer
from lookup_engines import PEERS, POLARS_OPS, Engine, Source, ours, own_format
from make_lookups import DATA_FILES, RARE_WORDS, Lake
from page_cache import load_into_page_cache
from workloads import Filter

WORKLOADS, COPIES, MODES = ("key", "absent", "users", "word"), ("folder", "delta"), ("first", "warm")
KEYS, TEXTS, BATCH = ["trace_id", "user_id"], ["message"], 100
METRICS = ("rows_returned", "files_pruned_index", "footers_parsed", "read_requests", "bytes_read")
RUNS = {"disk": 11, "s3": 5}


class Lookup(NamedTuple):
    where: Filter
    expected: Answer | None


Lookups = dict[str, list[Lookup]]  # by workload
Times = dict[str, float]  # median milliseconds, by mode


def draw(args: argparse.Namespace) -> Lookups:
    """Enough lookups for every query of an engine to be new, and their answers from one scan."""
    rng, count = random.Random(args.seed), len(MODES) * (args.runs or max(RUNS.values()))
    files = sorted((args.dir / "folder").glob(DATA_FILES))

    def some(column: str, values: int) -> list[Any]:
        found: set[Any] = set()
        while len(found) < values:
            held = pq.ParquetFile(rng.choice(files)).read([column])[0].to_pylist()
            found.update(rng.choices(held, k=min(values - len(found), max(values // 10, 1))))
        return sorted(found)

    keys = rng.sample(some("trace_id", count), count)
    absent = [f"{rng.getrandbits(128):032x}" for _ in range(count)]
    batches = [some("user_id", BATCH) for _ in range(count)]
    words = rng.sample(Lake.read(args.dir).rare_words, count)
    filters: dict[str, list[Filter]] = {
        "key": [[("trace_id", "=", key)] for key in keys],
        "absent": [[("trace_id", "=", key)] for key in absent],
        "users": [[("user_id", "in", batch)] for batch in batches],
        "word": [[("message", "contains", word)] for word in words],
    }
    wanted = [name for name in WORKLOADS if name in args.only]
    if args.unchecked:
        return {name: [Lookup(where, None) for where in filters[name]] for name in wanted}
    keep = pl.col("trace_id").is_in(keys + absent) | pl.col("message").str.contains_any(words)
    rows = pl.scan_parquet(files).filter(keep | pl.col("user_id").is_in(sum(batches, []))).collect()
    return {
        name: [
            Lookup(each, answer(rows.filter(engines.expression(each, pl.col, POLARS_OPS)))) for each in filters[name]
        ]
        for name in wanted
    }


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return (time.perf_counter() - start) * 1000, result


def measure(name: str, engine: Engine, source: Source, lookups: list[Lookup], runs: int) -> Times:
    times: dict[str, list[float]] = {mode: [] for mode in MODES}
    query = None
    for run, (where, expected) in enumerate(lookups[: 2 * runs]):
        if query is None or run < runs:
            del query  # the old instance's memory goes before the new one starts
            query = engine(source)
        ms, result = timed(partial(query, where))
        times[MODES[run >= runs]].append(ms)
        if expected not in (None, found := answer(result)):
            sys.exit(f"{name} on {source.url} gives {found} and not {expected} for {engines.sql(where)}")
    return {mode: statistics.median(each) for mode, each in times.items()}


def print_header(title: str, *columns: str) -> None:
    print("", report.markdown_row(title, *columns), "|---|" + "--:|" * len(columns), sep="\n")


def print_row(*cells: str) -> None:
    print(report.markdown_row(*cells), flush=True)


def print_race(title: str, mode: str, times: dict[str, Times], columns: list[str]) -> None:
    ms = {name: each[mode] for name, each in times.items()}
    cells = [report.rounded(ms[name]) if name in ms else "" for name in columns]
    lead = report.lead_text({name: each for name, each in ms.items() if name != "lance"})
    print_row(f"{title}, {mode}", *cells, lead, f"{ms['winnow'] / ms['lance']:.2f}x" if "lance" in ms else "")


def fastest_peers(times: dict[str, Times], count: int) -> list[str]:
    """Those that are among so many of the fastest in either mode."""
    peers = [name for name in times if name in PEERS]
    best = {name for mode in MODES for _, name in sorted((times[name][mode], name) for name in peers)[:count]}
    return [name for name in peers if name in best]


def race(args: argparse.Namespace, lookups: Lookups, root: str, endpoint: str | None = None) -> None:
    runs, columns = args.runs or RUNS["s3" if endpoint else "disk"], list(dict.fromkeys(["winnow", *args.engines]))
    print(f"\nMedian milliseconds of {runs} runs, and of {args.peer_runs} for the peers.", end=" ")
    print("The lead is the fastest peer's time over Winnow's. An engine that did not run has an empty cell.")
    print_header("Lookup", *columns, "Lead", "Winnow over Lance")
    on_lance = {
        workload: {"lance": measure("lance", own_format, Source(root, "lance", endpoint), each, runs)}
        for workload, each in lookups.items()
        if "lance" in args.engines and workload != "word"
    }
    if not endpoint:
        load_into_page_cache(args.dir / "folder")
    peers = everyone = [name for name in args.engines if name in PEERS]
    for copy in args.copies:
        source = Source(root, copy, endpoint)
        if not endpoint:
            peers = everyone
        for workload, each in lookups.items():
            times = {"winnow": measure("winnow", ours, source, each, runs)} | on_lance.get(workload, {})
            if args.all_peers or not endpoint or copy == "folder" or workload == "key":
                times |= {name: measure(name, PEERS[name], source, each, args.peer_runs) for name in peers}
            if workload == "key" and not args.all_peers:
                peers = fastest_peers(times, 1 if endpoint else 2)
            for mode in MODES:
                print_race(f"{copy}, `{workload}`", mode, times, columns)
            if (copy, workload) == ("folder", "key"):
                trusting = measure("winnow", partial(ours, max_staleness=3600), source, each, runs)
                print_race("folder with `max_staleness`, `key`", "warm", times | {"winnow": trusting}, columns)

    print_header("Winnow's first lookup", *(f"`{name}`" for name in METRICS))
    for copy in args.copies:
        for workload, each in lookups.items():
            winnow.clear_cache()
            scan = Source(root, copy, endpoint).dataset().scan(engines.sql(each[0].where))
            for _ in scan:
                pass
            print_row(f"{copy}, `{workload}`", *(str(scan.metrics.get(name, "")) for name in METRICS))


def print_floor(source: Source, title: str, listing: Callable[[], Any]) -> None:
    """A lookup in a folder cannot be quicker than learning which files it has, and whether they changed."""

    def by_winnow() -> float:
        winnow.clear_cache()
        return timed(lambda: source.dataset().files)[0]

    print_header("The folder's floor", "Median ms")
    print_row(title, report.rounded(statistics.median(timed(listing)[0] for _ in range(3))))
    print_row("Winnow's `open(folder).files`", report.rounded(statistics.median(by_winnow() for _ in range(3))))


def list_and_stat(folder: Path) -> None:
    for subfolder in folder.glob("[0-9]*"):
        descriptor = os.open(subfolder, os.O_RDONLY)
        try:
            for name in os.listdir(descriptor):
                os.stat(name, dir_fd=descriptor)
        finally:
            os.close(descriptor)


def update_indexes(args: argparse.Namespace, root: str, endpoint: str | None = None) -> None:
    for copy in args.copies:
        source = Source(root, copy, endpoint)
        just_built = copy == "folder" and not endpoint and "build" in args.steps
        if args.reindex and not just_built:
            source.dataset().drop_index()
        print(f"Updating the indexes of {source.url}", file=sys.stderr)
        source.dataset().build_index(KEYS, TEXTS)


def stored_bytes(files: Iterable[Path]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for metadata in map(pq.read_metadata, files):
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                sizes[chunk.path_in_schema] += chunk.total_compressed_size
    return sizes


def remove_added(data: Path) -> None:
    for subfolder in (data / "more").iterdir():
        shutil.rmtree(data / "folder" / subfolder.name, ignore_errors=True)


def build(args: argparse.Namespace) -> None:
    lake, folder = Lake.read(args.dir), args.dir / "folder"
    load_into_page_cache(folder)
    stored = stored_bytes(folder.glob(DATA_FILES))
    lance_sizes = {
        index.field_names[0]: f"{index.total_size_bytes / 1e6:.1f}"
        for index in lance.dataset(args.dir / "lance").describe_indices()
    }

    def seconds_to_build(keys: list[str], texts: list[str]) -> float:
        winnow.clear_cache()
        return timed(lambda: winnow.open(folder).build_index(keys, texts))[0] / 1000

    def index_bytes() -> int:
        return sum(file["bytes"] for file in winnow.open(folder).list_indexes())

    print("\n### Builds")
    print_header("Index", "Seconds", "Million rows a second", "Index, MB", "Column, MB", "Share", "Lance's B-tree, MB")
    for keys, texts in [*(([name], []) for name in KEYS), ([], TEXTS), (KEYS, TEXTS)]:
        winnow.open(folder).drop_index()
        full, size, names = seconds_to_build(keys, texts), index_bytes(), keys + texts
        column = sum(stored[name] for name in names)
        cells = [
            f"{full:.2f}",
            f"{lake.files * lake.rows / full / 1e6:.2f}",
            f"{size / 1e6:.1f}",
            f"{column / 1e6:.1f}",
        ]
        title = f"`{names[0]}` {'keys' if keys else 'text'}" if len(names) == 1 else "All three"
        print_row(title, *cells, f"{size / column:.0%}", lance_sizes.get(" ".join(names), ""))
    try:
        shutil.copytree(args.dir / "more", folder, copy_function=os.link, dirs_exist_ok=True)
        again = seconds_to_build([], [])
        if index_bytes() <= size:
            sys.exit("the rebuild did not index the added files")
    finally:
        remove_added(args.dir)
    winnow.open(folder).build_index()
    added = len(list((args.dir / "more").glob(DATA_FILES)))
    print(f"\nA rebuild after adding {added} files takes {again:.2f} s, which is {again / full:.1%} of the full build.")


def on_disk(args: argparse.Namespace, lookups: Lookups) -> None:
    update_indexes(args, str(args.dir))
    print("\n### On disk")
    if "lance" in args.engines:
        load_into_page_cache(args.dir / "lance", "*.lance")
    race(args, lookups, str(args.dir))
    floor = partial(list_and_stat, args.dir / "folder")
    print_floor(Source(str(args.dir), "folder"), "List and stat every file, on one Python thread", floor)


def upload(args: argparse.Namespace) -> str:
    """Upload the copies without Winnow's indexes, which are bound to the local files, and give their root."""
    root = f"{args.bucket}/{Lake.read(args.dir).name}"
    patterns = {
        "folder": [DATA_FILES],
        "delta": ["*.parquet", "_delta_log/[0-9]*", "_delta_log/_last_checkpoint"],
        "lance": ["**/*.*"],
    }
    for copy, each in patterns.items():
        files = [file for pattern in each for file in (args.dir / copy).glob(pattern)]
        s3.upload(args.endpoint, args.dir / copy, f"{root}/{copy}", files)
    return root


def on_s3(args: argparse.Namespace, lookups: Lookups) -> None:
    root = upload(args)
    update_indexes(args, root, args.endpoint)
    if args.server_dir:
        load_into_page_cache(args.server_dir / "data", f"{args.bucket}_*.dat")
    print(f"\n### On S3, with {args.delay} ms added to each request")
    with s3.delay_proxy(args) as proxy:
        s3.use_only(proxy)
        race(args, lookups, root, proxy)
        server, everything = s3_engines.arrow_filesystem(proxy), fs.FileSelector(f"{root}/folder", recursive=True)
        print_floor(Source(root, "folder", proxy), "List it with pyarrow", partial(server.get_file_info, everything))


def parse() -> argparse.Namespace:
    steps, names = ["build", "disk", "s3", "upload"], ["winnow", *PEERS, "lance"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=lambda text: Path(text).resolve(), help="the folder that make_lookups.py wrote")
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps[:2], help="default: build disk")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--copies", nargs="+", choices=COPIES, default=COPIES)
    parser.add_argument("--engines", nargs="+", choices=names, default=names, help="Winnow always runs")
    parser.add_argument(
        "--runs", type=int, help="for Winnow and Lance (default: {disk} on disk, {s3} on S3)".format(**RUNS)
    )
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--all-peers", action="store_true", help="run every peer on every workload")
    parser.add_argument("--reindex", action="store_true", help="drop the indexes that earlier runs left")
    parser.add_argument("--unchecked", action="store_true", help="skip the scan for the answers, as for a profile")
    parser.add_argument("--seed", type=int, default=1)
    s3.add_server_flags(parser, bucket="lookups")
    args = parser.parse_args()
    most = args.runs or max(RUNS.values())
    if args.runs == 0 or not 1 <= args.peer_runs <= most <= RARE_WORDS // 2:
        parser.error(f"--peer-runs must be from 1 to --runs, and that at most {RARE_WORDS // 2}")
    if {"s3", "upload"} & set(args.steps) and not args.endpoint:
        parser.error("--endpoint is needed (see `.ci/seaweedfs`)")
    if not (args.dir / "lookups.json").exists():
        parser.error(f"make_lookups.py has not written {args.dir}")
    return args


def main() -> None:
    args = parse()
    remove_added(args.dir)  # which a killed run may have left
    lake = Lake.read(args.dir)
    print(f"- Data: {lake.files:,} files of {lake.rows:,} rows")
    print(*report.setting(["winnow", *PEERS, "deltalake", "pylance"]), sep="\n", flush=True)
    lookups = draw(args) if {"disk", "s3"} & set(args.steps) else {}
    if "build" in args.steps:
        build(args)
    if "disk" in args.steps:
        on_disk(args, lookups)
    if "upload" in args.steps:
        s3.use_only(args.endpoint)
        upload(args)
    if "s3" in args.steps:
        # In a new process, as the peers keep settings for a whole one, and those for S3 are not those for a disk.
        s3.use_only(args.endpoint)
        s3_engines.widen_polars()
        sys.stdout.flush()
        process = multiprocessing.get_context("spawn").Process(target=on_s3, args=(args, lookups))
        process.start()
        process.join()
        sys.exit(process.exitcode)


if __name__ == "__main__":
    main()
