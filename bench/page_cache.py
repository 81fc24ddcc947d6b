"""Keeps the files being timed in the page cache."""

import ctypes
import mmap
from ctypes import c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

_libc = ctypes.CDLL(None)
_libc.mmap.argtypes, _libc.mmap.restype = [c_void_p, c_size_t, c_int, c_int, c_int, c_int64], c_void_p
_libc.mlock.argtypes = _libc.munmap.argtypes = [c_void_p, c_size_t]
_FAILED = c_void_p(-1).value
_held: list[tuple[int, int]] = []


def load_into_page_cache(source: Path, pattern: str = "*.parquet") -> None:
    """Otherwise the engine that goes first would fetch from disk what the others then find in memory.

    Some virtual machines drop idle pages within seconds, so where the system allows it the files also stay locked in
    memory, until the next call.
    """
    earlier, buffer = _held.copy(), bytearray(8 << 20)
    _held.clear()
    for path in source.rglob(pattern) if source.is_dir() else [source]:
        with path.open("rb", buffering=0) as file:
            size = path.stat().st_size
            if (address := _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0)) != _FAILED:
                _held.append((address, size))
                _libc.mlock(address, size)
            while file.readinto(buffer):
                pass
    for address, size in earlier:
        _libc.munmap(address, size)
