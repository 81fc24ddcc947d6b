"""Plans that an index narrows, and builds on the executors."""

import json
import platform
import re
import subprocess
import tarfile
import uuid
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from observe import as_text, filters_in_spark, ids, metric
from test_s3 import KEY, SECRET

from conftest import ROOT

FILES, ROWS = 40, 200


def rows_of(n):
    """Each file has keys from all over their range, so statistics rule out little. No id ends in 99."""
    keys = [100 * i + n for i in range(ROWS)]
    return pa.table(
        {
            "id": keys,
            "email": pa.array([f"User{key}@{'İ' if key == 507 else 'I'}.example" for key in keys]).dictionary_encode(),
            "at": [datetime(2026, 1, 1) + timedelta(seconds=key) for key in keys],
            "message": [f"request {'quokka' if key == 1203 else 'done'} in {key % 7} ms" for key in keys],
        }
    )


def write_files(folder, numbers, store=None):
    for n in numbers:
        if store is None:
            (folder / f"day={n % 2}").mkdir(parents=True, exist_ok=True)
        path = f"{folder}/day={n % 2}/{n:02}.parquet"
        pq.write_table(rows_of(n), path, filesystem=store, use_deprecated_int96_timestamps=True)
    return folder


def command(*arguments):
    """Runs the jar's binary."""
    processor = platform.machine().replace("x86_64", "amd64").replace("aarch64", "arm64")
    binary = ROOT / f"spark/target/bundle/dev/winnow/spark/bin/winnow-{platform.system().lower()}-{processor}"
    return subprocess.run([binary, *arguments], check=True, capture_output=True, text=True)


def ruled_out_by_command(source, where):
    return int(re.search(r"files_pruned_index +(\d+)", command("scan", source, "--where", where, "--stats").stderr)[1])


@pytest.fixture(scope="module")
def indexes(spark):
    return spark._jvm.dev.winnow.spark.Indexes


@pytest.fixture(scope="module")
def build(spark, indexes):
    def build(source, columns=(), text_columns=(), options=None):
        return indexes.build(spark._jsparkSession, str(source), list(columns), list(text_columns), options or {})

    return build


def counts(summary):
    return summary.files(), summary.filesInTasks(), summary.filesOnDriver(), summary.tasks()


@pytest.fixture(scope="module")
def folder(build, tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("indexed") / "logs", range(FILES))
    summary = build(
        folder, ["id", "at", "lower(email)", "id % 100", "substr(email, 5, 4)", "length(message)"], ["message"]
    )
    assert counts(summary) == (FILES, FILES, 0, 2)
    (segment,) = (folder.parent / ".logs.winnow").iterdir()
    assert (summary.segments(), summary.bytes()) == (1, pytest.approx(segment.stat().st_size, abs=1))
    return folder


@pytest.fixture
def run(spark):
    """Gives each file a task of its own. Returns a query's ids, its tasks, and its files planned and ruled out."""

    def run(frame):
        group, tracker = str(uuid.uuid4()), spark.sparkContext.statusTracker()
        spark.sparkContext.setLocalProperty("spark.jobGroup.id", group)
        spark.conf.set("spark.sql.files.maxPartitionBytes", 1)  # with which Spark's own reader would take for ever
        try:
            found = ids(frame)
        finally:
            spark.conf.unset("spark.sql.files.maxPartitionBytes")
            spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
        files = metric(spark, "files planned"), metric(spark, "files pruned index")
        stages = tracker.getJobInfo(max(jobs)).stageIds if (jobs := tracker.getJobIdsForGroup(group)) else []
        return found, sum(tracker.getStageInfo(stage).numTasks for stage in stages), *files

    return run


def test_tasks_start_only_for_files_that_match(spark, load, conf, run, folder):
    conf("spark.sql.ansi.enabled", "true")
    conf("spark.sql.session.timeZone", "UTC")
    ours, theirs = load(folder), spark.read.parquet(str(folder))
    lookups = {
        "id = 5007": 1,
        "id IN (5007, 6007, 7012, 7099)": 2,
        "id = 5099": 0,
        "at = TIMESTAMP '2026-01-01 01:23:27'": 1,
        "lower(email) = 'user5007@i.example'": 1,
        "lower(email) IN ('user5007@i.example', 'user5008@i.example')": 2,
        "lower(email) = 'user507@i.example'": 1,  # to Spark this file's İ is not i
        "id % 100 = 7": 1,
        "substring(email, 5, 4) = '507@'": 1,
        "length(message) = 22": 1,
        "message LIKE '%quokka%'": 1,
    }
    differs = "NOT lower(email) = 'user507@i.example' AND id < 600"
    verdicts = sorted(theirs.selectExpr("id", differs, *lookups).collect())
    for i, (where, files) in enumerate(lookups.items(), 2):
        assert not filters_in_spark(ours.where(where))
        assert run(ours.where(where)) == ([row.id for row in verdicts if row[i]], files, files, FILES - files), where
    assert ids(ours.where(differs)) == [row.id for row in verdicts if row[1]]
    assert as_text(ours.where("id = 5007")) == as_text(theirs.where("id = 5007"))
    assert ours.where("id = 5099").count() == 0


def test_the_keys_of_a_join_rule_out_files(spark, load, run, folder):
    keys = spark.createDataFrame([(5007, 1), (6012, 1), (7099, 1), (8020, 2)], "id long, kind int").where("kind = 1")
    joined = load(folder).join(keys.hint("broadcast"), "id")
    assert run(joined) == ([5007, 6012], 2, 2, FILES - 2)
    assert run(joined.where("at IN (TIMESTAMP '2026-01-01 01:23:27Z', TIMESTAMP '2026-01-01 01:23:28Z')")) == (
        [5007],
        1,
        1,
        FILES - 1,
    )


def test_sparks_own_reader_does_not_see_the_index(spark, folder):
    for reader, path in [(spark.read, folder), (spark.read.option("recursiveFileLookup", "true"), folder.parent)]:
        frame = reader.parquet(str(path))
        assert (len(frame.inputFiles()), frame.count()) == (FILES, FILES * ROWS)
    assert spark.read.parquet(f"{folder}/*").count() == FILES * ROWS


def test_spark_and_the_command_keep_one_index(load, build, run, tmp_path):
    folder = write_files(tmp_path / "logs", range(6))
    command("index", "build", folder, "--columns", "at")
    lookup = "at = TIMESTAMP '2026-01-01 01:23:23Z'"
    assert run(load(folder).where(lookup)) == ([5003], 1, 1, 5)
    assert counts(build(folder, ["at"])) == (6, 0, 0, 0)

    write_files(folder, [6, 7])
    (folder / "day=0/00.parquet").unlink()
    assert run(load(folder).where(lookup)) == ([5003], 3, 3, 4)
    assert counts(build(folder)) == (7, 2, 0, 2)
    assert counts(build(folder, ["id"])) == (7, 7, 0, 2)
    segments = list((tmp_path / ".logs.winnow").iterdir())
    command("index", "build", folder, "--columns", "id,at")
    assert list((tmp_path / ".logs.winnow").iterdir()) == segments
    assert ruled_out_by_command(folder, "id = 5003") == 6


def test_s3(spark, load, build, run, s3_endpoint, logs):
    store = pyarrow.fs.S3FileSystem(
        access_key=KEY, secret_key=SECRET, endpoint_override=s3_endpoint, region="us-east-1"
    )
    source = "s3://" + write_files(f"private/{uuid.uuid4()}/logs", range(FILES), store)
    options = {"storage.endpoint": s3_endpoint, "storage.access_key_id": KEY, "storage.secret_access_key": SECRET}
    assert counts(build(source, ["id"], options=options)) == (FILES, FILES, 0, 2)
    assert run(load(source, **options).where("id = 5007")) == ([5007], 1, 1, FILES - 1)
    assert run(load(source, **options).where("id = 5099")) == ([], 0, 0, FILES)
    assert not any(SECRET in file.read_text(errors="replace") for file in logs.rglob("*") if file.is_file())


# For each key: the tasks and the files planned. Key 8 is in a merge, some of whose inputs its task rules out.
@pytest.mark.parametrize(
    ("archive", "name", "lookups"),
    [
        ("paimon/histories", "history_017_append", {12: (2, 2), 16: (0, 0)}),
        ("paimon/histories", "history_001_sequence_field", {6: (1, 1), 8: (2, 3), 18: (0, 0)}),
        ("iceberg/fixtures", "history_1", {40: (1, 1)}),
        ("delta/histories", "history_0", {49: (1, 1), 30: (0, 0)}),
    ],
)
def test_tables(spark, conf, indexes, run, tmp_path, archive, name, lookups):
    with tarfile.open(ROOT / f"testdata/{archive}.tar.gz") as files:
        wanted = [member for member in files if member.name.removeprefix("./").startswith(name)]
        files.extractall(tmp_path, wanted, filter="data")
    catalog = f"c{uuid.uuid4().hex}"
    conf(f"spark.sql.catalog.{catalog}", "dev.winnow.spark.WinnowCatalog")
    conf(f"spark.sql.catalog.{catalog}.warehouse", str(tmp_path))
    summary = indexes.buildTable(spark._jsparkSession, f"{catalog}.{name}", ["id"], [])
    assert counts(summary) == (summary.files(), summary.files(), 0, 2)
    assert len(list((tmp_path / name / ".winnow").iterdir())) == summary.segments()

    stored = [json.loads(line)["id"] for line in (tmp_path / f"{name}.expected.jsonl").read_text().splitlines()]
    table = spark.table(f"{catalog}.{name}")
    for key, figures in lookups.items():
        ruled_out = ruled_out_by_command(tmp_path / name, f"id = {key}")
        assert ruled_out > 0
        assert run(table.where(f"id = {key}")) == ([key] * stored.count(key), *figures, ruled_out)


def test_integers_of_any_width_lose_their_casts(spark, load, conf, write):
    conf("spark.sql.ansi.enabled", "true")
    columns = {
        "id": [0, 1, 2],
        "small": pa.array([-128, 127, None], "int8"),
        "whole": pa.array([0, 2**32 - 1, 7], "uint32"),
    }
    path = write(columns)
    ours, theirs = load(path), spark.read.parquet(str(path))
    for where in (
        "small % 1000 IN (-128, 999) OR whole % 10 IN (-1, 7)",
        "whole % 5000000000 > 7 AND small % 200 + 1 = 128",
    ):
        assert not filters_in_spark(ours.where(where))
        assert ids(ours.where(where)) == ids(theirs.where(where)) != []


def test_refusals(spark, build, indexes, folder):
    for arguments, message in [
        ((folder, ["absent"]), "absent"),
        ((folder, ["id"], [], {"colour": True}), "unknown option"),
        ((folder / "absent", ["id"]), "absent"),
    ]:
        with pytest.raises(Exception, match=message):
            build(*arguments)
    spark.range(1).createOrReplaceTempView("numbers")
    with pytest.raises(Exception, match="not a table of a WinnowCatalog"):
        indexes.buildTable(spark._jsparkSession, "numbers", ["id"], [])
