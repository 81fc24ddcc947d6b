"""Hive partition columns as pyarrow makes them: dictionaries of int32 where all values parse, else of strings.

The engine types them otherwise (dates are dates, and 007 is text), so both values and filters go by folder name.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

_NULL = "__HIVE_DEFAULT_PARTITION__"


class Partition(NamedTuple):
    texts: list[str]  # the folders' distinct values, in the order met
    values: pa.Array  # pyarrow's value for each
    constant: bool  # every file has the same value, so the engine need not know the column

    @property
    def type(self) -> pa.DataType:
        return pa.dictionary(pa.int32(), self.values.type)

    def repeat(self, rows: int) -> pa.Array:
        return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), rows), self.values)

    def encode(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Convert the engine's column."""
        indices = pc.index_in(column, pa.array(self.texts, pa.string()).cast(column.type))
        if indices.null_count != column.null_count:
            raise OSError("the partition folders changed during the read")
        return pa.chunked_array(
            [pa.DictionaryArray.from_arrays(each, self.values) for each in indices.chunks], self.type
        )


def discover(folders: Iterable[str]) -> dict[str, Partition]:
    """Find the key=value parts of the folders that hold a source's files."""
    settings = [_settings(folder) for folder in dict.fromkeys(folders)]
    partitions = {}
    for key in dict.fromkeys(key for each in settings for key in each):
        met = dict.fromkeys(each.get(key, _NULL) for each in settings)
        texts = [text for text in met if text != _NULL]
        values = pa.array(texts, pa.string())
        try:
            values = values.cast(pa.int32())
        except pa.ArrowInvalid:
            pass
        partitions[key] = Partition(texts, values, constant=len(met) == len(texts) == 1)
    return partitions


def _settings(folder: str) -> dict[str, str]:
    pairs = [tuple(map(unquote, part.split("=", 1))) for part in folder.split("/") if "=" in part[1:]]
    settings = {key: value for key, value in pairs}
    if len(settings) < len(pairs):
        raise NotImplementedError(f"read_table does not support a partition key that repeats, as in {folder}")
    return settings
