"""The engines on S3. Each is given as many requests in flight as Winnow allows itself, or the nearest that it offers.

They take the endpoint and the keys from the environment, as s3.py sets it.
"""

import operator
import os
from functools import cache, reduce
from pathlib import Path, PurePosixPath
from typing import Any, cast

import pyarrow as pa

import engines
from engines import Query
from workloads import Filter

REQUESTS = 96
# These engines wait on a request in each thread or partition. More than this costs them more than it saves.
STREAMS = 32


class Url(PurePosixPath):
    """bucket/key, which reads as an s3:// URL to the adapters of engines.py."""

    def __str__(self) -> str:
        return f"s3://{super().__str__()}"

    def is_dir(self) -> bool:
        return not self.suffix


def as_path(source: str) -> Path:
    return cast(Path, Url(source))


def keys() -> tuple[str, str]:
    return os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]


def arrow_filesystem(endpoint: str) -> Any:
    from pyarrow.fs import S3FileSystem

    key, secret = keys()
    return S3FileSystem(
        access_key=key,
        secret_key=secret,
        region=os.environ["AWS_REGION"],
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )


def winnow(source: str) -> Query:
    return engines.winnow(as_path(source))


def widen_polars() -> None:
    """Polars reads these once in a process."""
    for setting in ("CONCURRENCY_BUDGET", "MAX_CONCURRENT_SCANS", "NUM_READERS_PRE_INIT", "ROW_GROUP_PREFETCH_SIZE"):
        os.environ.setdefault(f"POLARS_{setting}", str(REQUESTS))


def polars(source: str) -> Query:
    widen_polars()
    return engines.polars(as_path(source))


def datafusion(source: str) -> Query:
    import datafusion
    from datafusion.object_store import AmazonS3

    context, bucket = datafusion.SessionContext(), source.partition("/")[0]
    remote = [f"execution.target_partitions = {STREAMS}", f"execution.meta_fetch_concurrency = {REQUESTS}"]
    for setting in engines.DATAFUSION_SETTINGS + remote:
        context.sql(f"SET datafusion.{setting}").collect()
    store = AmazonS3(
        bucket, os.environ["AWS_REGION"], *keys(), endpoint=os.environ["AWS_ENDPOINT_URL"], allow_http=True
    )
    context.register_object_store("s3://", store, bucket)
    register = cache(lambda: context.register_parquet("t", f"s3://{source}{'/' * Url(source).is_dir()}"))

    def query(where: Filter, columns: list[str] | None) -> Any:
        register()
        return context.sql(engines.select("t", where, columns)).to_arrow_table()

    return query


def chdb(source: str) -> Query:
    db = engines.clickhouse()
    db.query("SYSTEM DROP PARQUET METADATA CACHE")
    db.query("SYSTEM DROP SCHEMA CACHE")
    url = engines.pattern(as_path(source)).replace("s3:/", os.environ["AWS_ENDPOINT_URL"])
    key, secret = keys()
    table = f"s3('{url}', '{key}', '{secret}', 'Parquet')"
    settings = f"max_threads = {STREAMS}, max_download_threads = {REQUESTS}, use_hive_partitioning = 0"

    def query(where: Filter, columns: list[str] | None) -> Any:
        text = engines.select(table, where, columns).replace("TIMESTAMP ", "")
        return engines.clickhouse_table(db.query(f"{text} SETTINGS {settings}", "Arrow"))

    return query


def pyarrow(source: str) -> Query:
    import pyarrow.compute as pc
    import pyarrow.dataset as ds

    pa.set_io_thread_count(REQUESTS)
    filesystem = arrow_filesystem(os.environ["AWS_ENDPOINT_URL"])
    options = ds.ParquetFragmentScanOptions(pre_buffer=True, cache_options=pa.CacheOptions(lazy=False))
    parquet = ds.ParquetFileFormat(default_fragment_scan_options=options)
    dataset = cache(lambda: ds.dataset(source, filesystem=filesystem, format=parquet))

    def term(column: str, op: str, value: Any) -> Any:
        field = pc.field(column)
        if op in engines.COMPARE:
            return engines.COMPARE[op](field, value)
        if op == "contains":
            return pc.match_substring(field, value)
        return ~field.isin(value) if op == "not in" else field.isin(value)

    def query(where: Filter, columns: list[str] | None) -> Any:
        keep = reduce(operator.and_, (term(*each) for each in where))
        return dataset().to_table(columns, filter=keep, fragment_readahead=REQUESTS)

    return query


ENGINES = {engine.__name__: engine for engine in (winnow, polars, datafusion, chdb, pyarrow)}
