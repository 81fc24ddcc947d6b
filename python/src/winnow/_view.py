"""A source as pyarrow sees it: the first file's schema, partition columns of its own kind, and a list's order."""

from __future__ import annotations

import errno
import os
import posixpath
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa

from ._dataset import Dataset, open
from ._errors import SchemaError
from ._translate import SEVERAL_FILES

if TYPE_CHECKING:
    from ._partitions import Partition

_FILE = "_file"  # the engine's hidden column of each row's path


class View:
    """Serves one call of read_table.

    schema: pyarrow's.
    comparable: the part of it that the engine holds with the same types.
    partitions: the part of it that is in the folders' names.
    """

    def __init__(self, source: Any, hive: bool, **options: Any) -> None:
        # The view is short-lived, so one look at the source serves all its steps.
        self._options: dict[str, Any] = {**options, "max_staleness": 3600}
        self._listed = list(map(_path, source)) if isinstance(source, (list, tuple)) else None
        if is_path := isinstance(source, (str, bytes, os.PathLike)):
            source = _path(source)
        self._source: Any = source if self._listed is None else list(dict.fromkeys(self._listed))
        self._dataset = open(self._source, **self._options)
        self._order: list[str] | None = None
        self._apart: list[str] | None = None  # the files, if each must be opened alone
        self.partitions: dict[str, Partition] = {}
        self.schema = self.comparable = self._held = self._dataset.schema
        if self._listed is not None or is_path and not os.path.isfile(source):
            self._look_at_files(hive)
            self.comparable = self.comparable.with_metadata({SEVERAL_FILES: b""})
        if (unit := options.get("int96_unit")) not in (None, "ns"):
            # The engine compares an INT96 as it is stored, and pyarrow what is left of it in the unit.
            kept = [field for field in self.comparable if f"timestamp[{unit}]" not in str(field.type)]
            self.comparable = pa.schema(kept, self.comparable.metadata)

    def _look_at_files(self, hive: bool) -> None:
        files = self._files()
        if self._listed is None:
            base = self._source
            if files == [_without_query(base)]:
                return
            below = {path: posixpath.relpath(path, base) for path in dict.fromkeys(map(posixpath.dirname, files))}
            folders = [folder for folder in below.values() if not _ignored(folder)]
            if len(folders) < len(below):
                files = self._keep([file for file in files if not _ignored(below[posixpath.dirname(file)])])
        else:
            given = _as_reported(self._listed, files)
            folders = list(map(posixpath.dirname, given or files))
            if given:
                files, self._order = self._listed, None if given == files else given
        stored = self._held if len(files) == 1 and "=" not in files[0] else open(files[0], **self._options).schema
        if any("=" in folder for folder in folders):
            if hive:
                self._find_partitions(folders, stored)
            elif _names_a_column(folders, stored):  # the engine would give the folder's value for the file's
                self._apart = files
        added = [pa.field(key, partition.type) for key, partition in self.partitions.items()]
        self.schema = pa.schema([*stored, *added], stored.metadata)
        held = {(field.name, field.type) for field in self._held}
        self.comparable = pa.schema(field for field in stored if (field.name, field.type) in held)

    def _files(self) -> list[str]:
        try:
            return self._dataset.files
        except SchemaError:  # a partition value does not fit the type that the first and last paths suggest
            return self._widen().files

    def _keep(self, files: list[str]) -> list[str]:
        if not files:
            raise FileNotFoundError(errno.ENOENT, "as pyarrow does, read_table passes over folders named _key=value")
        self._source, self._dataset = files, open(files, **self._options)
        self._held = self._dataset.schema
        return self._files()

    def _find_partitions(self, folders: list[str], stored: pa.Schema) -> None:
        from ._partitions import discover

        self.partitions = {key: each for key, each in discover(folders).items() if key not in stored.names}
        varying = {key for key, each in self.partitions.items() if not each.constant}
        if not varying <= set(self._held.names):
            self._widen()
        folded = [name.lower() for name in (*stored.names, *self.partitions)]
        for key in self.partitions:
            if folded.count(key.lower()) > 1 or key in varying and key not in self._held.names:
                raise NotImplementedError(f"read_table cannot tell the partition column {key!r} from another")

    def _widen(self) -> Dataset:
        self._dataset = open(self._source, schema="union", **self._options)
        self._held = self._dataset.schema
        return self._dataset

    def read(self, where: str, params: Sequence[Any], columns: list[str] | None) -> pa.Table:
        if self._apart:
            tables = [self._alone(file).read(where, params, columns) for file in self._apart]
            batches = [batch for table in tables for batch in table.to_batches()]
            return pa.Table.from_batches(batches, tables[0].schema)
        if self._order is None and (self.schema is self._held or self.schema.equals(self._held, check_metadata=True)):
            return self._dataset.read(where, params, columns)
        names = self.schema.names if columns is None else columns
        held = [name for name in names if name not in self.partitions or not self.partitions[name].constant]
        if self._order is None:
            table = self._dataset.read(where, params, held)
        elif _FILE in self._held.names:
            raise NotImplementedError(f"read_table needs a sorted list of files when they have a column {_FILE}")
        else:
            table = _in_order(self._dataset.read(where, params, [*held, _FILE]), self._order)
        if not names:
            return table.select([])
        fields = [self.schema.field(name) if name in self.schema.names else table.field(name) for name in names]
        arrays = [self._column(table, field) for field in fields]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields, self.schema.metadata))

    def _alone(self, file: str) -> Dataset:
        dataset = open(file, **self._options)
        if not dataset.schema.equals(self.schema):
            raise NotImplementedError("partitioning=None needs files of one schema where they store a folder's key")
        return dataset

    def _column(self, table: pa.Table, field: pa.Field) -> Any:
        if (partition := self.partitions.get(field.name)) is not None:
            return partition.repeat(len(table)) if partition.constant else partition.encode(table[field.name])
        column = table[field.name]
        return column if column.type == field.type else column.cast(field.type)


def _path(source: Any) -> str:
    path = os.fsdecode(source)
    return unquote(path.removeprefix("file://")) if path.startswith("file://") else os.path.expanduser(path)


def _without_query(path: str) -> str:
    """The engine leaves signatures out of the URLs that it reports."""
    return path.partition("?")[0] if path.startswith(("http://", "https://")) else path


def _as_reported(listed: list[str], files: list[str]) -> list[str] | None:
    """The engine's name for each listed path, or None unless they are just its files."""
    given = list(map(_without_query, listed))
    if set(given) != set(files):  # of two spellings of one path, the engine keeps one
        reported = {posixpath.normpath(file): file for file in files}
        given = [reported.get(posixpath.normpath(path), path) for path in given]
    return given if set(given) == set(files) else None


def _ignored(folder: str) -> bool:
    """Whether pyarrow passes over a folder, named from the source. What a glob matches begins with two dots."""
    parts = folder.split("/")
    return parts[0] not in (".", "..") and any(part.startswith(("_", ".")) for part in parts)


def _names_a_column(folders: list[str], stored: pa.Schema) -> bool:
    keys = {unquote(part.partition("=")[0]).lower() for folder in folders for part in folder.split("/") if "=" in part}
    return any(name.lower() in keys for name in stored.names)


def _in_order(table: pa.Table, files: list[str]) -> pa.Table:
    """Rearrange rows that come by sorted path."""
    import pyarrow.compute as pc

    slices, start = {}, 0
    for run in pc.value_counts(table[_FILE]).to_pylist():  # in order of first appearance
        slices[run["values"]] = table.slice(start, run["counts"])
        start += run["counts"]
    return pa.concat_tables([slices[file] for file in files if file in slices]) if slices else table
