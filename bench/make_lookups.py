#!/usr/bin/env python3
"""Write the logs that lookups.py searches, unless DIR has them. Needs pyarrow, numpy, deltalake and pylance.

  folder  Files as pyarrow writes them by default but for zstd, in time order, a hundred to a subfolder.
  delta   Hard links to those files, which delta-rs registers as a table with statistics and a checkpoint.
  lance   The same rows as Lance writes them by default, with its B-trees on trace_id and user_id.
  more    The next 1% of files, for a rebuild.

A trace_id is in one row, a user_id in about ten, and a rare word in five; all are scattered. Rare words have the
letters of the other words, so no trigram gives one away.
"""

import argparse
import json
import os
import re
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, convert_to_deltalake

from arrays import HEX_DIGITS, LETTERS, concatenated, strings
from make_shapes import SEVERITIES, START, STATUSES, Tables

FILES, ROWS, FILES_A_FOLDER, ROWS_A_USER = 10_000, 1000, 100, 10
RARE_WORDS, RARE_WORD_LETTERS, RARE_WORD_ROWS = 100, 9, 5
DATA_FILES = "*/*.parquet"
# Each template's share of the messages.
TEMPLATES = {
    "GET /api/v2/{word}/{number} returned {status} in {small} ms": 0.3,
    "POST /api/v2/{word}/{word} accepted {number} bytes from 10.0.{small}.{small}": 0.15,
    "cache miss for key {word}:{id}, loading from {word}": 0.15,
    "published {word} event to topic {word}.{word} at offset {number}": 0.12,
    "job {id} finished step {word} of {word} after {small} ms": 0.1,
    'search for "{word} {word} {word}" found {small} results': 0.1,
    "retrying {word} on host-{small} after timeout, request {id}": 0.05,
    "failed to update {word} {number}: {word} {word} {word} {word} {word}": 0.03,
}


class Lake(NamedTuple):
    """What was written. The name is new each time, so that an upload is never taken for that of other data."""

    name: str
    files: int
    rows: int
    rare_words: list[str]

    @staticmethod
    def read(folder: Path) -> "Lake":
        return Lake(**json.loads((folder / "lookups.json").read_text()))


class Logs(Tables):
    def __init__(self, seed: int, rows: int) -> None:
        super().__init__(seed)
        self.users = self.rng.integers(0, 2**53, max(rows // ROWS_A_USER, 1))
        letters = self.rng.choice(LETTERS, RARE_WORDS * RARE_WORD_LETTERS)
        self.rare_words = strings(letters, np.full(RARE_WORDS, RARE_WORD_LETTERS))
        self.rare_rows = self.rng.choice(rows, RARE_WORDS * RARE_WORD_ROWS, replace=False)

    def hexadecimal(self, rows: int, digits: int) -> pa.Array:
        return strings(HEX_DIGITS[self.rng.integers(0, 16, digits * rows, np.uint8)], np.full(rows, digits))

    def filled(self, template: str, rows: int) -> pa.Array:
        blanks: dict[str, Callable[[], pa.Array | np.ndarray]] = {
            "{word}": lambda: self.words(rows),
            "{id}": lambda: self.hexadecimal(rows, 8),
            "{number}": lambda: self.rng.integers(0, 10**6, rows),
            "{small}": lambda: self.rng.integers(0, 256, rows),
            "{status}": lambda: self.weighted(STATUSES, rows).cast(pa.string()),
        }
        return concatenated(*(blanks[part]() if part in blanks else part for part in re.split(r"({\w+})", template)))

    def messages(self, first: int, rows: int) -> pa.Array:
        counts = self.rng.multinomial(rows, list(TEMPLATES.values()))
        usual = pa.concat_arrays(list(map(self.filled, TEMPLATES, counts))).take(self.rng.permutation(rows))
        here = np.flatnonzero((first <= self.rare_rows) & (self.rare_rows < first + rows))
        words = np.full(rows, -1)
        words[self.rare_rows[here] - first] = here % RARE_WORDS
        rare = self.rare_words.take(pa.array(words, mask=words < 0))
        return pc.coalesce(concatenated(usual, ", caused by ", rare), usual)

    def records(self, first: int, rows: int) -> pa.Table:
        micros = np.arange(first, first + rows) * 20_000 + self.rng.integers(0, 20_000, rows)
        return pa.table(
            {
                "ts": pa.array(START + micros.astype("m8[us]"), pa.timestamp("us", "UTC")),
                "trace_id": self.hexadecimal(rows, 32),
                "user_id": self.rng.choice(self.users, rows),
                "service": concatenated("svc-", self.rng.integers(0, 60, rows)),
                "level": self.weighted(SEVERITIES, rows),
                "message": self.messages(first, rows),
                "status": self.weighted(STATUSES, rows).cast(pa.int32()),
                "duration_ms": self.rng.lognormal(3, 1, rows).round(3),
            }
        )


def write_files(logs: Logs, folder: Path, numbers: range, rows: int) -> Iterator[pa.RecordBatch]:
    """Write the files with these numbers, and yield their rows."""
    for start in range(0, len(numbers), FILES_A_FOLDER):
        some = numbers[start : start + FILES_A_FOLDER]
        records, subfolder = logs.records(some[0] * rows, len(some) * rows), folder / f"{some[0]:06}"
        subfolder.mkdir(parents=True)
        for i, number in enumerate(some):
            pq.write_table(records.slice(i * rows, rows), subfolder / f"part-{number:06}.parquet", compression="zstd")
        yield from records.to_batches()


def write_all(folder: Path, files: int, rows: int, seed: int) -> None:
    for part in ("folder", "delta", "lance", "more"):
        if (folder / part).exists():
            sys.exit(f"{folder / part} is in the way; if an interrupted run left it, delete {folder}")
    logs = Logs(seed, files * rows)
    batches = write_files(logs, folder / "folder", range(files), rows)
    copy = lance.write_dataset(pa.RecordBatchReader.from_batches(logs.records(0, 1).schema, batches), folder / "lance")
    for column in ("trace_id", "user_id"):
        copy.create_scalar_index(column, "BTREE")
    for _ in write_files(logs, folder / "more", range(files, files + max(files // 100, 1)), rows):
        pass
    (folder / "delta").mkdir()
    for file in (folder / "folder").glob(DATA_FILES):
        os.link(file, folder / "delta" / file.name)
    convert_to_deltalake(folder / "delta")
    DeltaTable(folder / "delta").create_checkpoint()
    lake = Lake(f"{files}x{rows}-{uuid.uuid4().hex[:8]}", files, rows, logs.rare_words.to_pylist())
    (folder / "lookups.json").write_text(json.dumps(lake._asdict()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--files", type=int, default=FILES)
    parser.add_argument("--rows", type=int, default=ROWS, help="in each file")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.files < 1 or args.files * args.rows < RARE_WORDS * RARE_WORD_ROWS:
        parser.error(f"the files must hold at least {RARE_WORDS * RARE_WORD_ROWS} rows in all")
    if not (args.dir / "lookups.json").exists():
        write_all(args.dir.resolve(), args.files, args.rows, args.seed)
    elif (lake := Lake.read(args.dir))[1:3] != (args.files, args.rows):
        sys.exit(f"{args.dir} already has {lake.files} files of {lake.rows} rows")


if __name__ == "__main__":
    main()
