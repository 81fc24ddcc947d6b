"""Building, listing and dropping indexes."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable
from typing import Any

from . import _native, _wire

# These mirror cmd/libwinnow/index.go.
_LIST, _BUILD, _DROP, _PROGRESS = range(4)
_POLL_SECONDS = 0.1
_builds = itertools.count(1)


class Indexes:
    """The methods of a Dataset that concern its indexes.

    Each returns a dict for each file: "file", "sidecar" (the segment that covers it, and perhaps many others),
    "state" ("valid", "missing", "stale", "damaged" or "newer"), "bytes" (its share of the segment), "rows" and
    "columns", and after a build or a drop "action" ("built", "kept" or "dropped").
    """

    _handle: _native.Handle

    def build_index(
        self,
        columns: Iterable[str] = (),
        text_columns: Iterable[str] = (),
        *,
        progress: Callable[[float], object] | None = None,
    ) -> list[dict[str, Any]]:
        """Add indexes, or with none named bring those that exist up to date. Queries then find them unasked.

        columns: those whose values to index; "a.b" is a struct's field, a list stands for its elements,
            and any may be an expression such as "lower(email)".
        text_columns: those whose trigrams to index, for LIKE '%…%'.
        progress: called with the part that is done, from another thread while the build runs, and with 1.0 at its end.
        """
        build, over = next(_builds), threading.Event()
        if progress is None:
            return list(self._ask(_BUILD, build, columns, text_columns))

        def watch() -> None:
            while not over.wait(_POLL_SECONDS):
                if (fraction := self._ask(_PROGRESS, build)) is not None:
                    progress(float(fraction))

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            files: list[dict[str, Any]] = self._ask(_BUILD, build, columns, text_columns)
        finally:
            over.set()
            watcher.join()
        progress(1.0)
        return files

    def list_indexes(self) -> list[dict[str, Any]]:
        """Describe each file's indexes, and say whether they are valid."""
        return list(self._ask(_LIST))

    def drop_index(self, columns: Iterable[str] = (), text_columns: Iterable[str] = ()) -> list[dict[str, Any]]:
        """Delete every index on `columns` and the trigrams of `text_columns`, or with none named all indexes."""
        return list(self._ask(_DROP, 0, columns, text_columns))

    def _ask(self, action: int, build: int = 0, columns: Iterable[str] = (), text_columns: Iterable[str] = ()) -> Any:
        lists = (_wire.names("columns", columns), _wire.names("text_columns", text_columns))
        request = _wire.ints(action, build) + b"".join(_wire.texts([name.encode() for name in each]) for each in lists)
        return _native.call(_native.INDEX, self._handle.id, request, _native.document)
