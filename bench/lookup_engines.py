"""Winnow, its peers and Lance on the copies that make_lookups.py writes, on disk or on S3.

Calling an engine starts it with empty caches, which is never timed. The source is opened by the first query, and kept.
"""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import lance
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from deltalake import DeltaTable, QueryBuilder

import engines
import s3_engines
import winnow
from make_lookups import DATA_FILES
from s3_engines import REQUESTS, STREAMS
from workloads import Filter


class Source(NamedTuple):
    """A copy, such as "delta", under a root. With an endpoint the root is bucket/prefix."""

    root: str
    copy: str
    endpoint: str | None = None

    @property
    def path(self) -> str:
        return f"{self.root}/{self.copy}"

    @property
    def url(self) -> str:
        return f"s3://{self.path}" if self.endpoint else self.path

    @property
    def options(self) -> dict[str, str] | None:
        if not self.endpoint:
            return None
        key, secret = s3_engines.keys()
        place = {"endpoint": self.endpoint, "region": os.environ["AWS_REGION"], "allow_http": "true"}
        return place | {"access_key_id": key, "secret_access_key": secret}

    def table(self) -> Any:
        return DeltaTable(self.url, storage_options=self.options)

    def dataset(self, **options: Any) -> winnow.Dataset:
        return winnow.open(self.url, storage_options=self.options, **options)


Query = Callable[[Filter], Any]
Engine = Callable[[Source], Query]
POLARS_OPS = engines.COMPARE | {"in": lambda c, v: c.is_in(v), "contains": lambda c, v: c.str.contains(v, literal=True)}
ARROW_OPS = engines.COMPARE | {"in": lambda c, v: c.isin(v), "contains": pc.match_substring}


def ours(source: Source, **options: Any) -> Query:
    winnow.clear_cache()
    dataset = cache(lambda: source.dataset(**options))
    return lambda where: dataset().read(engines.sql(where))


def duckdb(source: Source) -> Query:
    """Lists the files once, and trusts what it has cached of them, which from S3 includes their pages.

    It takes the table's files from delta-rs, which is no slower than its own extension on disk, and quicker on S3.
    """
    db = engines.duckdb_with(*["httpfs"] * bool(source.endpoint))
    db.execute("SET validate_external_file_cache = 'NO_VALIDATION'")
    if options := source.options:
        db.execute(f"SET threads = {REQUESTS}; SET enable_http_metadata_cache = true")
        db.execute(
            "CREATE SECRET (TYPE s3, KEY_ID ?, SECRET ?, REGION ?, ENDPOINT ?, USE_SSL false, URL_STYLE 'path')",
            [
                options[name].removeprefix("http://")
                for name in ("access_key_id", "secret_access_key", "region", "endpoint")
            ],
        )

    @cache
    def files() -> str:
        if source.copy == "delta":
            return str(source.table().file_uris())
        return str([file for (file,) in db.sql(f"FROM glob('{source.url}/{DATA_FILES}')").fetchall()])

    return lambda where: pa.table(db.sql(engines.select(f"read_parquet({files()})", where, None)))


def polars(source: Source) -> Query:
    @cache
    def frame() -> pl.LazyFrame:
        if source.copy == "delta":
            return pl.scan_delta(source.table(), storage_options=source.options, credential_provider=None)
        return pl.scan_parquet(f"{source.url}/{DATA_FILES}", storage_options=source.options, credential_provider=None)

    return lambda where: frame().filter(engines.expression(where, pl.col, POLARS_OPS)).collect()


def datafusion(source: Source) -> Query:
    """On the table this is the DataFusion within delta-rs."""
    if source.copy == "delta":
        builder = QueryBuilder()
        remote = [f"execution.target_partitions = {STREAMS}"] if source.endpoint else []
        for setting in engines.DATAFUSION_SETTINGS + remote:
            builder.execute(f"SET datafusion.{setting}").read_all()
        session = cache(lambda: builder.register("t", source.table()))
        return lambda where: pa.table(session().execute(engines.select("t", where, None)))
    query = s3_engines.datafusion(source.path) if source.endpoint else engines.datafusion(Path(source.path))
    return lambda where: query(where, None)


def pyarrow(source: Source) -> Query:
    """Decodes every column before it filters, so it is asked first for just the files that match."""
    filesystem = s3_engines.arrow_filesystem(source.endpoint) if source.endpoint else None
    if filesystem:
        pa.set_io_thread_count(REQUESTS)
    parquet = ds.ParquetFileFormat(pre_buffer=bool(filesystem))

    @cache
    def dataset() -> Any:
        files = [uri.removeprefix("s3://") for uri in source.table().file_uris()] if source.copy == "delta" else None
        return ds.dataset(files or source.path, format=parquet, filesystem=filesystem)

    def query(where: Filter) -> Any:
        keep, whole = engines.expression(where, pc.field, ARROW_OPS), dataset()
        names = set(whole.to_table(["__filename"], filter=keep, fragment_readahead=REQUESTS)[0].to_pylist())
        fragments = [fragment for fragment in whole.get_fragments() if fragment.path in names]
        matching = ds.FileSystemDataset(fragments, whole.schema, parquet, whole.filesystem)
        return matching.to_table(filter=keep, fragment_readahead=REQUESTS)

    return query


def own_format(source: Source) -> Query:
    session = lance.Session()
    dataset = cache(lambda: lance.dataset(source.url, storage_options=source.options, session=session))
    return lambda where: dataset().to_table(filter=engines.sql(where))


PEERS: dict[str, Engine] = {engine.__name__: engine for engine in (duckdb, polars, datafusion, pyarrow)}
