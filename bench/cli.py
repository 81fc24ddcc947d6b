#!/usr/bin/env python3
"""Time whole processes of the winnow command and of DuckDB's: start-up, the pruned family, and text output.

Both must be on PATH. Rows are written as CSV, or as JSON Lines, to /dev/null.
"""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import report
from engines import DUCKDB_SETTINGS, pattern, select, sql
from page_cache import load_into_page_cache
from workloads import EVENTS, WORKLOADS, Filter, Literals, Workload

Commands = dict[str, list[str]]
DUCKDB_FORMATS = {"csv": "csv", "jsonl": "json"}


def scans(source: Path, where: Filter, columns: list[str] | None, text_format: str) -> Commands:
    winnow = ["winnow", "scan", str(source), "-w", sql(where), "-f", text_format]
    query = select(f"read_parquet('{pattern(source)}')", where, columns)
    copy = f"COPY ({query}) TO '/dev/stdout' (FORMAT {DUCKDB_FORMATS[text_format]})"
    script = "; ".join([*(f"SET {each}" for each in DUCKDB_SETTINGS if "cache" not in each), copy])
    return {"winnow": winnow + (["-s", ",".join(columns)] if columns else []), "duckdb": ["duckdb", "-c", script]}


def measure(draw: Callable[[], Commands], runs: int) -> dict[str, float]:
    """Median milliseconds. The first run is not counted, and checks that both write as many lines."""
    lines = {subprocess.run(each, check=True, capture_output=True).stdout.count(b"\n") for each in draw().values()}
    if len(lines) > 1:
        raise SystemExit(f"the commands write different numbers of lines: {lines}")
    times: dict[str, list[float]] = {}
    for _ in range(runs):
        for name, command in draw().items():
            start = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            times.setdefault(name, []).append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path, help="the folder that make_data.py wrote")
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    literals = Literals(args.dir, 1)

    def show(name: str, draw: Callable[[], Commands]) -> None:
        ms = measure(draw, args.runs)
        print(report.markdown_row(name, *map(report.rounded, ms.values()), report.lead_text(ms)), flush=True)

    def show_scan(name: str, workload: Workload, text_format: str) -> None:
        source = args.dir / workload.source
        load_into_page_cache(source)
        show(name, lambda: scans(source, workload.where(literals), workload.columns, text_format))

    print(report.markdown_row("Whole process", "winnow", "duckdb", "Lead") + "\n|---|--:|--:|--:|")
    show("`--version`", lambda: {name: [name, "--version"] for name in ("winnow", "duckdb")})
    for workload in WORKLOADS:
        if workload.family == "pruned":
            show_scan(f"`{workload.name}`", workload, "csv")
    quarter = Workload("quarter", "scan", EVENTS, lambda v: [("size", "<", 12_500)])
    show_scan("A quarter of the events as CSV", quarter, "csv")
    show_scan("The same as JSON Lines", quarter, "jsonl")


if __name__ == "__main__":
    main()
