#!/usr/bin/env python3
"""Measure indexes on events.parquet: their builds, two workloads against the peers, and the policies.

The sweep widens a range from one row to all of them, alone and ANDed with an equality, under each policy.
The segments go in a folder of their own, so compare.py never finds them.
"""

import argparse
import importlib.util
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq

import compare
import engines
import report
import winnow
from page_cache import load_into_page_cache
from workloads import EVENTS, WORKLOADS, Literals

POLICIES = ["auto", "always", "never", "scale"]
COLUMNS = {"user_id": "integer", "latency_ms": "float", "url": "text"}
# The column of each panel's equality. Only size has an index; tenant's dictionaries rule out most row groups.
EQUALITIES = {"alone": None, "AND size = ?": "size", "AND tenant = ?": "tenant", "AND country = ?": "country"}
SHARES = [0, 1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 1]  # 0 stands for one value
Point = dict[str, Any]


def build(args: argparse.Namespace) -> None:
    """Time each index by itself, within a memory limit."""
    source = args.dir / EVENTS
    metadata = pq.read_metadata(source)
    print("| Index | Build | Rows a second | Index | Column |\n|---|--:|--:|--:|--:|")
    for keyword, column in [("columns", name) for name in COLUMNS] + [("text_columns", "url")]:
        with tempfile.TemporaryDirectory(dir=args.index_dir) as folder:
            dataset = winnow.open(source, index_dir=folder, memory_limit=args.memory_limit)
            names: dict[str, Any] = {keyword: [column]}
            start = time.perf_counter()
            (file,) = dataset.build_index(**names)
            seconds = time.perf_counter() - start
        at = metadata.schema.names.index(column)
        stored = sum(metadata.row_group(i).column(at).total_compressed_size for i in range(metadata.num_row_groups))
        cells = f"{seconds:.1f} s | {metadata.num_rows / seconds / 1e6:.1f} M | {file['bytes'] / 1e6:.0f} MB"
        print(f"| `{column}` {file['columns'][0]['kind']} | {cells} | {stored / 1e6:.0f} MB |", flush=True)


def indexed(args: argparse.Namespace, policy: Any = "auto") -> winnow.Dataset:
    return winnow.open(args.dir / EVENTS, index_dir=args.index_dir, index_policy=policy, disable=["condition-cache"])


def peers(args: argparse.Namespace) -> None:
    """Run two of compare.py's workloads, with indexes for Winnow."""

    def with_indexes(_: Path) -> engines.Query:
        winnow.clear_cache()
        dataset = cache(lambda: indexed(args))
        return lambda where, columns, _top: dataset().read(where=engines.sql(where), columns=columns)

    engines.ENGINES["winnow"] = with_indexes
    args.engines = [name for name in engines.ENGINES if importlib.util.find_spec(name)]
    for first in (False, True):
        print(report.text_header(args.engines, first))
        for workload in WORKLOADS:
            if workload.name in ("user_lookup", "substring"):
                print(report.text_row(workload.name, compare.measure(workload, args, first)), flush=True)


def range_drawer(source: Path, column: str, rng: random.Random) -> Callable[[float], tuple[str, list[Any]]]:
    """Return a function that draws a range with about the given share of the rows, by a sample's quantiles."""
    file = pq.ParquetFile(source)
    sample = file.read_row_groups(range(min(4, file.num_row_groups)), [column])[column].combine_chunks()
    sample = sample.take(pc.sort_indices(sample))

    def draw(share: float) -> tuple[str, list[Any]]:
        width = min(round(share * len(sample)), len(sample) - 1)
        low = rng.randrange(len(sample) - width)
        return f"{column} BETWEEN ? AND ?", [sample[low].as_py(), sample[low + width].as_py()]

    return draw


def time_policies(datasets: dict[str, winnow.Dataset], draw: Callable[[], Any], args: argparse.Namespace) -> Point:
    """Each run gives the policies the same new filter, in a new order. Quick points get more runs."""

    def run(policy: str, where: str, params: list[Any]) -> tuple[int, float]:
        dataset, start = datasets[policy], time.perf_counter()
        found = len(dataset.read(where, params, args.select)) if args.select else dataset.count(where, params)
        return found, (time.perf_counter() - start) * 1000

    times: dict[str, list[float]] = {policy: [] for policy in POLICIES}
    rng, running, deadline = random.Random(args.seed), POLICIES, 0.0
    rows: list[int] = []
    while len(rows) <= args.runs or time.perf_counter() < deadline:
        before, query, answers = draw(), draw(), set()
        for policy in rng.sample(running, len(running)):
            if times[policy] and min(times[policy]) < 10:  # or it would pay for what the last policy did to the CPU
                run(policy, *before)
            found, milliseconds = run(policy, *query)
            times[policy].append(milliseconds)
            answers.add(found)
        if len(answers) > 1:
            sys.exit(f"the policies disagree on {query}: {answers}")
        rows.append(answers.pop())
        if len(rows) == 3:  # a policy that is far behind has had runs enough
            best = min(statistics.median(each) for each in times.values())
            running = [policy for policy in POLICIES if policy == "auto" or min(times[policy]) < 3 * best]
            deadline = time.perf_counter() + args.seconds
    # Filters differ from run to run, so auto is compared with each policy run by run.
    ratio = max(
        statistics.median(a / b for a, b in zip(times["auto"][1:], times[other][1:], strict=False))
        for other in ("always", "never")
    )
    medians = {policy: statistics.median(each[1:]) for policy, each in times.items()}
    return {**medians, "rows": statistics.median(rows), "ratio": ratio}


def sweep(args: argparse.Namespace) -> None:
    source, literals = args.dir / EVENTS, Literals(args.dir, args.seed)
    datasets = {policy: indexed(args, policy) for policy in POLICIES}
    points = []
    print(f"{'column':11}{'filter':17}{'share':>7}{'rows':>10}", *(f"{p:>8}" for p in POLICIES), "auto/best")
    for column in args.columns:
        draw_range = range_drawer(source, column, literals.rng)
        for panel, other in EQUALITIES.items():
            keys = literals.some(other, 64) if other else []
            for share in SHARES:

                def draw(share: float = share, other: Any = other, keys: Any = keys, within: Any = draw_range) -> Any:
                    where, params = within(share)
                    return (
                        (f"{where} AND {other} = ?", [*params, literals.rng.choice(keys)]) if other else (where, params)
                    )

                point = {"column": column, "filter": panel, "share": share, **time_policies(datasets, draw, args)}
                points.append(point)
                cells = (f"{point[policy]:8.2f}" for policy in POLICIES)
                print(
                    f"{column:11}{panel:17}{share:7g}{point['rows']:10.0f}",
                    *cells,
                    f"{point['ratio']:9.2f}",
                    flush=True,
                )
    worst = max(points, key=lambda point: point["ratio"])
    print(f"Milliseconds. At worst auto takes {worst['ratio']:.2f}x the better of always and never.")
    if args.json:
        args.json.write_text(json.dumps(points, indent=1))
    if args.plot:
        plot(points, pq.read_metadata(source).num_rows, args.plot)


def plot(points: list[Point], rows: int, path: Path) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    mpl.rcParams.update({"font.size": 9, "svg.fonttype": "none"})
    columns = list(dict.fromkeys(point["column"] for point in points))
    figure = Figure(figsize=(11, 2.4 * len(columns)), layout="constrained")
    grid = figure.subplots(len(columns), len(EQUALITIES), sharex=True, sharey="row", squeeze=False)
    styles: dict[str, dict[str, Any]] = {
        "auto": {"color": "#56b4e9", "linewidth": 5},
        "always": {"color": "#009e73"},
        "never": {"color": "#d55e00"},
        "scale": {"color": "black", "linestyle": ":"},
    }
    for column, row in zip(columns, grid, strict=True):
        row[0].set_ylabel(f"{column} ({COLUMNS[column]}), ms")
        for panel, axes in zip(EQUALITIES, row, strict=True):
            shown = [point for point in points if (point["column"], point["filter"]) == (column, panel)]
            for policy, style in styles.items():
                axes.loglog([p["share"] or 1 / rows for p in shown], [p[policy] for p in shown], label=policy, **style)
            axes.set_title(panel)
    figure.supxlabel("share of the rows in the range")
    grid[0][0].legend()
    figure.savefig(path)


def main() -> None:
    steps = {"build": build, "peers": peers, "sweep": sweep}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path, help="the folder that make_data.py wrote")
    parser.add_argument("--only", nargs="+", choices=steps, default=list(steps))
    parser.add_argument("--index-dir", type=Path, help="where to keep the segments (default: DIR/indexes)")
    parser.add_argument("--memory-limit", default="64MiB", help="for the timed builds")
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS), help="to sweep")
    parser.add_argument("--select", nargs="+", help="sweep reads of these columns, and not counts")
    parser.add_argument("--quick", action="store_true", help="as for compare.py")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--seconds", type=float, default=0.3, help="the least time for each point of the sweep")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="write the sweep's points here")
    parser.add_argument("--plot", type=Path, help="draw the sweep here, as .svg or .png")
    args = parser.parse_args()
    args.index_dir = args.index_dir or args.dir / "indexes"
    args.index_dir.mkdir(parents=True, exist_ok=True)
    load_into_page_cache(args.dir / EVENTS)
    if set(args.only) != {"build"}:  # which also reads them into the page cache
        indexed(args).build_index([*COLUMNS, "size"], ["url"])
    for name in args.only:
        steps[name](args)


if __name__ == "__main__":
    main()
