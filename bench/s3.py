#!/usr/bin/env python3
"""Time the pruned family on S3, through a proxy that delays and counts each request.

The server is the one that `.ci/seaweedfs start DIR` runs on loopback, and the data is uploaded unless it is there.
Each run starts an engine with empty caches and queries it twice: "first" includes opening the source, and "warm"
has new literals. The engines take turns at going first, and must agree on every answer.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

from pyarrow import fs

import report
from compare import digest
from page_cache import load_into_page_cache
from s3_engines import ENGINES, arrow_filesystem
from workloads import WORKLOADS, Literals, Workload

PRUNED = [workload for workload in WORKLOADS if workload.family == "pruned"]
MODES = ("first", "warm")
# A few milliseconds of noise decide a quick workload, so it gets more runs, within so many seconds for each of --runs.
QUICK_REPEATS, QUICK_SECONDS = 5, 5
# The server's test keys, and nothing that would send an engine looking for others.
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "winnow-test",
    "AWS_SECRET_ACCESS_KEY": "winnow-test-secret",
    "AWS_REGION": "us-east-1",
    "AWS_ALLOW_HTTP": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


class Cost(NamedTuple):
    ms: float
    requests: float
    megabytes: float


# By workload, then mode, then engine.
Results = dict[str, dict[str, dict[str, Cost]]]


@contextmanager
def delay_proxy(args: argparse.Namespace) -> Iterator[str]:
    """Run the proxy, which refuses a server that is not on loopback, and give its URL."""
    with tempfile.TemporaryDirectory() as folder:
        binary = args.proxy or Path(folder, "delayproxy")
        if not args.proxy:
            build = ["go", "build", "-o", str(binary), "./internal/testing/s3test/delayproxy"]
            subprocess.run(build, cwd=Path(__file__).parent.parent, check=True)
        command = [str(binary), "-upstream", args.endpoint, "-delay", f"{args.delay}ms"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
            try:
                assert proxy.stdout
                yield proxy.stdout.readline().strip() or sys.exit("the proxy did not start")
            finally:
                proxy.terminate()


def use_only(endpoint: str) -> None:
    """Leave the engines no keys and no server but these."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(ENVIRONMENT, AWS_ENDPOINT_URL=endpoint)


def upload(endpoint: str, local: Path, remote: str, files: Iterable[Path]) -> None:
    """Copy local, or these files under it, to remote, which is bucket/key. Those that are there are passed over."""
    server = arrow_filesystem(endpoint)
    if local.is_dir():
        there = {info.path: info.size for info in server.get_file_info(fs.FileSelector(remote, True, True))}
    else:
        there = {remote: server.get_file_info(remote).size}
    keys = {file: str(PurePosixPath(remote, *file.relative_to(local).parts)) for file in files}
    if absent := [file for file, key in keys.items() if there.get(key) != file.stat().st_size]:
        server.create_dir(remote.partition("/")[0])
        with ThreadPoolExecutor(4) as pool:
            copy = partial(fs.copy_files, destination_filesystem=server)
            list(pool.map(lambda file: copy(str(file.resolve()), keys[file]), absent))


def take_counters(proxy: str) -> dict[str, int]:
    with build_opener(ProxyHandler({})).open(f"{proxy}/_counters?reset") as response:
        return dict(json.load(response))


def measure(workload: Workload, args: argparse.Namespace, proxy: str) -> dict[str, dict[str, Cost]]:
    literals = Literals(args.dir, args.seed)
    costs: dict[str, dict[str, list[Cost]]] = {mode: {name: [] for name in args.engines} for mode in MODES}
    began = time.monotonic()
    for run in range(QUICK_REPEATS * args.runs):
        if run >= args.runs and time.monotonic() - began > QUICK_SECONDS * args.runs:
            break
        filters, answers = {mode: workload.where(literals) for mode in MODES}, {}
        turn = run % len(args.engines)
        order = args.engines[turn:] + args.engines[:turn]
        for name in order:
            query = ENGINES[name](f"{args.bucket}/{workload.source}")
            for mode, where in filters.items():
                take_counters(proxy)
                start = time.perf_counter()
                result = query(where, workload.columns)
                ms = (time.perf_counter() - start) * 1000
                time.sleep(0.05)  # for the proxy to notice bodies that the engine hung up on
                counters = take_counters(proxy)
                costs[mode][name].append(Cost(ms, counters["requests"], counters["bytes"] / 1e6))
                answers[mode, name] = digest(result)
                if answers[mode, name] != answers[mode, order[0]]:
                    sys.exit(f"{workload.name}: the engines disagree: {answers}")
    return {
        mode: {name: Cost(*map(statistics.median, zip(*runs, strict=True))) for name, runs in by_engine.items()}
        for mode, by_engine in costs.items()
    }


def cell(cost: Cost, fastest: bool) -> str:
    ms = f"**{cost.ms:.0f}**" if fastest else f"{cost.ms:.0f}"
    return f"{ms} / {cost.requests:.0f} / {report.rounded(cost.megabytes)}"


def markdown(results: Results, args: argparse.Namespace) -> str:
    lines = [
        f"Milliseconds / requests / MB: medians of {args.runs} to {QUICK_REPEATS * args.runs} runs, "
        f"with {args.delay} ms added to each request.",
        "",
        f"- Hardware: {report.hardware()}, shared with the server and the proxy",
        f"- Versions: {', '.join(map(report.versioned, args.engines))}",
    ]
    for mode in MODES:
        rows = {f"`{name}`": modes[mode] for name, modes in results.items()}
        rows["Total"] = {
            name: Cost(*map(sum, zip(*(row[name] for row in rows.values()), strict=True))) for name in args.engines
        }
        lines += ["", report.markdown_row(mode.title(), *args.engines, "Lead")]
        lines.append("|---|" + "--:|" * (len(args.engines) + 1))
        for title, row in rows.items():
            ms = {name: row[name].ms for name in args.engines}
            cells = (cell(row[name], ms[name] == min(ms.values())) for name in args.engines)
            lines.append(report.markdown_row(title, *cells, report.lead_text(ms)))
    return "\n".join(lines)


def load(path: Path | None) -> Results:
    kept = json.loads(path.read_text()) if path and path.exists() else {}
    return {
        workload: {mode: {name: Cost(*cost) for name, cost in row.items()} for mode, row in modes.items()}
        for workload, modes in kept.items()
    }


def add_server_flags(parser: argparse.ArgumentParser, bucket: str) -> None:
    parser.add_argument("--endpoint", default=os.environ.get("WINNOW_TEST_S3"), help="default: $WINNOW_TEST_S3")
    parser.add_argument("--bucket", default=bucket)
    parser.add_argument("--server-dir", type=Path, help="the DIR of `.ci/seaweedfs`, to keep its files in memory")
    parser.add_argument("--delay", type=int, default=30, help="milliseconds added to each request")
    parser.add_argument(
        "--proxy", type=Path, help="a built internal/testing/s3test/delayproxy; by default Go builds it"
    )


def main() -> None:
    installed = [name for name in ENGINES if importlib.util.find_spec(name)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path, help="the folder that make_data.py wrote")
    add_server_flags(parser, bucket="bench")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=installed)
    parser.add_argument("--only", nargs="*", choices=[workload.name for workload in PRUNED], metavar="WORKLOAD")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="keep the medians here, and print those kept before with them")
    args = parser.parse_args()
    if not args.endpoint or args.runs < 1:
        parser.error("--endpoint is needed (see `.ci/seaweedfs`), and --runs must be at least 1")

    results = load(args.json)
    with delay_proxy(args) as proxy:
        use_only(proxy)
        for workload in PRUNED:
            if args.only is None or workload.name in args.only:
                local = args.dir / workload.source
                files = sorted(local.rglob("*.parquet")) or [local]
                upload(args.endpoint, local, f"{args.bucket}/{workload.source}", files)
                if args.server_dir:
                    load_into_page_cache(args.server_dir / "data", f"{args.bucket}_*.dat")
                for mode, row in measure(workload, args, proxy).items():
                    results.setdefault(workload.name, {}).setdefault(mode, {}).update(row)
                if args.json:
                    args.json.write_text(json.dumps(results, indent=1))
    whole = [each.name for each in PRUNED if set(args.engines) <= set(results.get(each.name, {}).get("warm", ()))]
    print(markdown({name: results[name] for name in whole}, args))


if __name__ == "__main__":
    main()
