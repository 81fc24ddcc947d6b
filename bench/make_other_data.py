#!/usr/bin/env python3
"""Add files that pyarrow did not write to the benchmark's folder: make_other_data.py DIR [--scale 1.0].

They are the events as DuckDB and Polars write them by default, and TPC-H's lineitem, at 3 times the scale given.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import polars as pl


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path, help="the folder that make_data.py wrote")
    parser.add_argument("--scale", type=float, default=1.0)
    args = parser.parse_args()

    events = str(args.dir / "events.parquet")
    duckdb.read_parquet(events).write_parquet(str(args.dir / "events_duckdb.parquet"))
    pl.scan_parquet(events).sink_parquet(args.dir / "events_polars.parquet")

    tpchgen = shutil.which("tpchgen-cli", path=Path(sys.executable).parent) or "tpchgen-cli"
    with tempfile.TemporaryDirectory(dir=args.dir) as unfinished:
        flags = ["--scale-factor", str(3 * args.scale), "--tables", "lineitem", "--output-dir", unfinished]
        subprocess.run([tpchgen, "parquet", *flags], check=True)
        Path(unfinished, "lineitem.parquet").replace(args.dir / "lineitem.parquet")


if __name__ == "__main__":
    main()
