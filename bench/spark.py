#!/usr/bin/env python3
"""Time the Spark connector against Spark's own Parquet reader, in one session, and check that they agree.

Needs `pip install pyspark pyarrow`, the jars of `mvn -f spark package`, and the files of make_data.py.
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import pyspark  # type: ignore[import-not-found, unused-ignore]
from pyspark.sql import DataFrame, SparkSession  # type: ignore[import-not-found, unused-ignore]

import report
from engines import sql
from workloads import WORKLOADS, Literals, Workload

READERS = ("winnow", "parquet")
SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    # The files' timestamps have no zone, so literals of that type need no cast.
    "spark.sql.timestampType": "TIMESTAMP_NTZ",
}


def start() -> SparkSession:
    line = "3.5" if pyspark.__version__.startswith("3.") else "4"
    jars = list((Path(__file__).resolve().parents[1] / "spark/target").glob(f"winnow-spark-{line}*.jar"))
    if not jars:
        sys.exit("build the jars first: mvn -f spark package")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    return SparkSession.builder.config(map={**SETTINGS, "spark.jars": str(jars[0])}).getOrCreate()


def load(spark: SparkSession, reader: str, path: Path) -> DataFrame:
    options = {"disable": "condition-cache"} if reader == "winnow" else {}
    return spark.read.format(reader).options(**options).load(str(path))


def query(source: DataFrame, workload: Workload, where: str) -> DataFrame:
    rows = source.where(where)
    if workload.top:
        rows = rows.orderBy(rows[workload.top[0]].desc()).limit(workload.top[1])
    if workload.columns == []:
        return rows.selectExpr("count(*) AS rows")
    return rows.select(workload.columns or source.columns)


def seconds(rows: DataFrame) -> float:
    """Every row goes to a sink that drops it."""
    sink = rows.write.format("noop").mode("overwrite")
    began = time.perf_counter()
    sink.save()
    return time.perf_counter() - began


def digest(rows: DataFrame) -> Any:
    return rows.selectExpr("count(*)", "sum(hash(*))").collect()[0]


def measure(spark: SparkSession, workload: Workload, args: argparse.Namespace) -> dict[str, float]:
    """Median milliseconds for each reader. The first run compares the answers, and is not counted."""
    literals = Literals(args.dir, args.seed)
    sources = {reader: load(spark, reader, args.dir / workload.source) for reader in READERS}
    where = sql(workload.where(literals))
    answers = {digest(query(source, workload, where)) for source in sources.values()}
    if len(answers) > 1:
        sys.exit(f"{workload.name}: the readers disagree: {answers}")
    times: dict[str, list[float]] = {reader: [] for reader in READERS}
    while len(times["winnow"]) < args.runs or sum(map(sum, times.values())) < args.seconds:
        where = sql(workload.where(literals))
        for reader, source in sources.items():
            times[reader].append(seconds(query(source, workload, where)))
    return {reader: 1000 * statistics.median(each) for reader, each in times.items()}


def warm_up(spark: SparkSession, args: argparse.Namespace) -> None:
    """A new JVM interprets Spark's planner, which would be most of a short query's time."""
    sources = [load(spark, reader, min((args.dir / "small_files").glob("*/*.parquet"))) for reader in READERS]
    for size in range(args.warm_up):
        for source in sources:
            seconds(source.where(f"size < {size * 100} AND tenant <> 'x'"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, help="the folder of the files")
    parser.add_argument("--only", nargs="+", default=["pruned", "scan"], help="workloads or families")
    parser.add_argument("--runs", type=int, default=3, help="the fewest runs of a workload")
    parser.add_argument("--seconds", type=float, default=3, help="a quick workload runs for this long")
    parser.add_argument("--warm-up", type=int, default=100, help="small queries for each reader, before any is timed")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    # Spark offers no source a list of tuples.
    chosen = [w for w in WORKLOADS if {w.name, w.family} & set(args.only) and w.name != "composite_keys"]
    if args.runs < 1 or not chosen:
        parser.error("--runs must be at least 1, and --only must name a workload or a family")

    spark = start()
    warm_up(spark, args)
    print(f"- Hardware: {report.hardware()}\n- Versions: {report.versioned('pyspark')}\n")
    print(report.markdown_row("Median ms", "Winnow", "Spark's reader", "Lead"))
    print("|---|--:|--:|--:|")
    results: report.Results = {}
    for workload in chosen:
        ms = results[workload.name] = measure(spark, workload, args)
        cells = map(report.rounded, ms.values())
        print(report.markdown_row(f"`{workload.name}`", *cells, report.lead_text(ms)), flush=True)
    print("", *(f"- {line}" for line in report.summary(results)), sep="\n")


if __name__ == "__main__":
    main()
