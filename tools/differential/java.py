"""Writing with parquet-java, through one long-lived Java process. Run this file to only build it."""

import os
import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).resolve().parent
JARS = HERE / "jars"
SOURCE, COMPILED = HERE / "Rewrite.java", JARS / "Rewrite.class"
CLASS_PATH = f"{JARS}{os.pathsep}{JARS}/*"


def build() -> None:
    """Fetch the jars with Maven if they are absent, and compile Rewrite.java beside them."""
    if not any(JARS.glob("*.jar")):
        fetch = ["mvn", "-q", "-B", "dependency:copy-dependencies", f"-DoutputDirectory={JARS}"]
        subprocess.run(fetch, cwd=HERE, check=True)
    subprocess.run(["javac", "-Xlint:all", "-Werror", "-cp", CLASS_PATH, "-d", JARS, SOURCE], check=True)


class ParquetJava:
    """Runs Rewrite.java, building it first if need be."""

    def __init__(self) -> None:
        if not COMPILED.exists() or COMPILED.stat().st_mtime < SOURCE.stat().st_mtime:
            build()
        command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", CLASS_PATH, "Rewrite"]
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


if __name__ == "__main__":
    build()
