#!/usr/bin/env python3
"""Write events.parquet, a small request log, beside this script. Needs pyarrow."""

import random
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

GROUPS = 12
GROUP_ROWS = 500
START = datetime.fromisoformat("2026-01-01T00:00:00")
COUNTRIES = ["US", "DE", "IN", "BR", "JP", "FR", "NG", "AU"]
SECTIONS = ["api", "assets", "blog", "cart", "docs", "help", "items", "search"]
SCHEMA = pa.schema(
    {
        "ts": pa.timestamp("us"),
        "event_id": pa.int64(),
        "tenant": pa.string(),
        "status": pa.string(),
        "user_id": pa.int64(),
        "country": pa.string(),
        "latency_ms": pa.float64(),
        "size": pa.int32(),
        "url": pa.string(),
        "note": pa.string(),
    }
)


def active_tenants(rng: random.Random, group: int) -> list[str]:
    """Tenant 42 is in two row groups, yet inside the bounds of all: only dictionaries tell them apart."""
    numbers = [rng.randrange(20), *rng.sample(range(43, 200), 6)]
    if group in (3, 8):
        numbers.append(42)
    return [f"tenant-{number:05d}" for number in numbers]


def event(rng: random.Random, row: int, tenants: list[str], incident: bool) -> dict[str, Any]:
    failed = incident and rng.random() < 0.02
    return {
        "ts": START + timedelta(milliseconds=row * 7200 + rng.randrange(7200)),
        "event_id": 100_000 + row,
        "tenant": rng.choice(tenants),
        "status": "error" if failed else rng.choices(["cached", "ok", "redirect"], [20, 75, 5])[0],
        "user_id": rng.randrange(1000),
        "country": rng.choices(COUNTRIES, [1 / rank for rank in range(1, len(COUNTRIES) + 1)])[0],
        "latency_ms": round(rng.lognormvariate(3.5, 1), 1),
        "size": rng.randrange(50_000),
        "url": f"https://example.com/{rng.choice(SECTIONS)}/{rng.randrange(1000, 10_000)}",
        "note": f"ticket {rng.randrange(1000, 10_000)}" if rng.random() < 0.2 else None,
    }


def main() -> None:
    rng = random.Random(1)
    path = Path(__file__).with_name("events.parquet")
    with pq.ParquetWriter(
        path,
        SCHEMA,
        compression="zstd",
        use_dictionary=["tenant", "status", "country"],
        write_page_index=True,
        max_rows_per_page=250,
    ) as writer:
        for group in range(GROUPS):
            tenants = active_tenants(rng, group)
            rows = [event(rng, group * GROUP_ROWS + i, tenants, incident=group == 5) for i in range(GROUP_ROWS)]
            writer.write_table(pa.Table.from_pylist(rows, SCHEMA))


if __name__ == "__main__":
    main()
