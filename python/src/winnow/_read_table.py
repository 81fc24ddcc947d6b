"""The stand-in for pyarrow.parquet.read_table."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from . import _wire
from ._dataset import Dataset, open

if TYPE_CHECKING:
    import pyarrow as pa

# pyarrow's other keywords, each with the values that ask for what Winnow does anyway.
_FIXED: dict[str, tuple[Any, ...]] = {
    "schema": (None,),
    "binary_type": (None,),
    "list_type": (None,),
    "memory_map": (False,),
    "buffer_size": (0,),
    "ignore_prefixes": (None, [".", "_"], ["_", "."]),
    "pre_buffer": (True,),
    "decryption_properties": (None,),
    "thrift_string_size_limit": (None,),
    "thrift_container_size_limit": (None,),
    "schema_depth_limit": (None,),
    "page_checksum_verification": (False, True),
    "arrow_extensions_enabled": (True,),
    "memory_pool": (None,),
}


def read_table(
    source: Any,
    *,
    columns: Iterable[str] | None = None,
    filters: Any = None,
    use_threads: bool = True,
    use_pandas_metadata: bool = False,
    read_dictionary: Iterable[str] | None = None,
    coerce_int96_timestamp_unit: Literal["s", "ms", "us", "ns"] | None = None,
    partitioning: Literal["hive"] | None = "hive",
    filesystem: Any = None,
    **others: Any,
) -> pa.Table:
    """Stand in for pyarrow.parquet.read_table, with pyarrow's types and answers.

    `filters` is a list of (column, operator, value) that must all hold, a list of such lists of which one must, or
    a pyarrow.compute.Expression. The result is that of `pq.read_table(source).filter(expression)`. Whatever part of
    a filter the engine cannot evaluate exactly as pyarrow does, pyarrow applies after the read.

    Any other argument of pyarrow's raises NotImplementedError unless it has its default.
    """
    from . import _columns, _filters, _translate

    _check_arguments(partitioning, filesystem, others)
    dataset = open(
        source,
        threads=None if use_threads else 1,
        read_dictionary=() if read_dictionary is None else read_dictionary,
        int96_unit=coerce_int96_timestamp_unit or "ns",
    )
    schema = dataset.schema
    if partitioning:
        _refuse_partition_columns(source, dataset, schema)
    selection = None
    if columns is not None:
        names = _wire.names("columns", columns)
        if use_pandas_metadata:
            names += [name for name in _index_columns(schema) if name not in names]
        selection = _columns.Selection(schema, names)

    tree = _filters.parse(filters)
    clause = _translate.translate(tree, schema)
    if clause.exact:
        table = dataset.read(clause.where, clause.params, selection.to_read() if selection else None)
    else:
        expression = _filters.expression(filters)
        schema.empty_table().filter(expression)  # a filter that pyarrow refuses fails before the read
        needed = _filters.columns_of(tree)
        to_read = selection.to_read(needed) if selection and needed is not None else None
        table = dataset.read(clause.where, clause.params, to_read).filter(expression)
    return selection.pick(table) if selection else table


def _check_arguments(partitioning: Any, filesystem: Any, others: dict[str, Any]) -> None:
    for keyword, value in others.items():
        if keyword not in _FIXED:
            raise TypeError(f"read_table() got an unexpected keyword argument {keyword!r}")
        if not any(type(value) is type(allowed) and value == allowed for allowed in _FIXED[keyword]):
            raise NotImplementedError(f"read_table supports only {keyword}={_FIXED[keyword][0]!r}")
    if partitioning is not None and not (isinstance(partitioning, str) and partitioning == "hive"):
        raise NotImplementedError("read_table supports only partitioning='hive' or None")
    if filesystem is not None and getattr(filesystem, "type_name", None) != "local":
        raise NotImplementedError("read_table supports only the local filesystem")


def _refuse_partition_columns(source: Any, dataset: Dataset, schema: pa.Schema) -> None:
    """pyarrow makes a column of each key=value folder. Leaving one out in silence would be a wrong answer."""
    if not isinstance(source, (list, tuple)):
        if not isinstance(source, (str, bytes, os.PathLike)) or os.path.isfile(source):
            return
    # The folders that pyarrow looks at are those below a folder that it was given, or all those above a listed file.
    base = "" if isinstance(source, (list, tuple)) else os.path.abspath(os.fsdecode(source))
    for folder in {os.path.dirname(path) for path in dataset.files}:
        for part in (os.path.relpath(folder, base) if base else folder).split(os.sep):
            key, is_partition, _ = part.partition("=")
            if is_partition and key not in schema.names:
                raise NotImplementedError(
                    f"the partition column {key!r} of {folder} is not supported yet; "
                    "pass partitioning=None to read the files without it"
                )


def _index_columns(schema: pa.Schema) -> list[str]:
    # A RangeIndex is described by a dict, and has no column.
    return [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
