"""Writing with parquet-java, through one long-lived Java process."""

import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
JARS = HERE / "jars"


class ParquetJava:
    """Runs Rewrite.java, after fetching its jars with Maven if they are absent."""

    def __init__(self) -> None:
        if not JARS.exists():
            fetch = ["mvn", "-q", "-B", "dependency:copy-dependencies", f"-DoutputDirectory={JARS}"]
            subprocess.run(fetch, cwd=HERE, check=True)
        command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{JARS}/*", f"{HERE}/Rewrite.java"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def rewrite(self, table: pa.Table, path: Path, *settings: object) -> None:
        """Write the table's rows to path. Rewrite.java lists the settings."""
        jobs, replies = self._process.stdin, self._process.stdout
        assert jobs and replies
        with tempfile.NamedTemporaryFile() as plain:
            pq.write_table(table, plain.name, compression="none", store_schema=False, store_decimal_as_integer=True)
            print(plain.name, path, *settings, sep="\t", file=jobs, flush=True)
            if replies.readline() != "done\n":
                raise RuntimeError(f"parquet-java could not write {path}")

    def close(self) -> None:
        self._process.communicate()
