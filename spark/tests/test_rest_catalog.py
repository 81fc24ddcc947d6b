"""The connector on Apache Iceberg's own REST catalog."""

import json
import os
import shutil
import urllib.parse
import urllib.request
import uuid

import pytest
from observe import ids, plan
from processes import descendants

from conftest import CATALOG_SECRET, ROOT, missing


def orders(ref=""):
    lines = (ROOT / f"testdata/iceberg/orders{ref}.expected.jsonl").read_text().splitlines()
    return sorted(json.loads(line)["id"] for line in lines)


@pytest.fixture(scope="module")
def server():
    if not os.environ.get("WINNOW_TEST_CATALOG", "").startswith("http://127.0.0.1:"):
        missing("the test needs WINNOW_TEST_CATALOG; see .ci/catalog")
    return os.environ["WINNOW_TEST_CATALOG"]


@pytest.fixture(scope="module")
def namespace(spark, server, tmp_path_factory):
    """The catalog `rest` has the table `orders` in this namespace, and `odd.one` in `inner` within it."""

    def send(path, body, method="POST"):
        request = urllib.request.Request(server + path, json.dumps(body).encode(), method=method)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    name, folder = f"n{uuid.uuid4().hex}", tmp_path_factory.mktemp("rest") / "orders"
    shutil.copytree(ROOT / "testdata/iceberg/orders", folder)
    file = max(folder.glob("metadata/*.metadata.json"))
    send(f"/files?location={urllib.parse.quote(str(file))}", json.loads(file.read_text()), "PUT")
    for levels, table in [([name], "orders"), ([name, "inner"], "odd.one")]:
        send("/v1/namespaces", {"namespace": levels})
        send(f"/v1/namespaces/{'%1F'.join(levels)}/register", {"name": table, "metadata-location": str(file)})
    spark.conf.set("spark.sql.catalog.rest", "dev.winnow.spark.WinnowCatalog")
    spark.conf.set("spark.sql.catalog.rest.catalog", server)
    return name


def test_tables_are_read_and_credentials_unseen(spark, load, server, namespace, logs, capsys):
    frames = [
        spark.table(f"rest.{namespace}.orders"),
        spark.table(f"rest.{namespace}.inner.`odd.one`"),
        load(f"{namespace}.orders", **{"catalog": server, "catalog.credential": f"reader:{CATALOG_SECRET}"}),
    ]
    assert [ids(frame) for frame in frames] == [orders()] * 3
    assert "PlannedFiles: 1 of" in plan(frames[0].where("id = 3 AND day = '2026-03-01'"))
    for frame in frames:
        frame.explain("extended"), frame.explain("formatted")
    spark._jsc.sc().listenerBus().waitUntilEmpty()
    seen = {"plans": capsys.readouterr().out}
    seen["description"] = str(spark.sql(f"DESCRIBE EXTENDED rest.{namespace}.orders").collect())
    # The event log has all that the UI shows.
    seen["logs"] = "".join(file.read_text(errors="replace") for file in logs.rglob("*") if file.is_file())
    assert all(namespace in text for text in seen.values())
    seen["settings"] = str(spark.sql("SET").collect())
    assert "catalog.credential.secret" in seen["logs"] and "catalog.credential.secret" in seen["settings"]
    for process in descendants():
        seen[process] = process.command + process.environment()
    assert [place for place, text in seen.items() if CATALOG_SECRET in text] == []


def test_the_past(spark, load, server, namespace):
    assert ids(spark.sql(f"SELECT * FROM rest.{namespace}.orders VERSION AS OF 'audit'")) == orders("@audit")
    assert ids(spark.table(f"rest.{namespace}.orders.tag_first")) == orders("@first")
    assert ids(load(f"{namespace}.orders", catalog=server, versionAsOf="first")) == orders("@first")


def test_listing(spark, namespace):
    assert (namespace,) in spark.sql("SHOW NAMESPACES IN rest").collect()
    assert spark.sql(f"SHOW NAMESPACES IN rest.{namespace}").collect() == [(f"{namespace}.inner",)]
    assert [row.tableName for row in spark.sql(f"SHOW TABLES IN rest.{namespace}.inner").collect()] == ["odd.one"]


def test_refusals(spark, conf, server, namespace):
    for name, settings in {
        "astray": {"catalog": f"{server}/elsewhere"},
        "careless": {"catalog": server, "catalog.credential": "reader:shown"},
    }.items():
        conf(f"spark.sql.catalog.{name}", "dev.winnow.spark.WinnowCatalog")
        for key, value in settings.items():
            conf(f"spark.sql.catalog.{name}.{key}", value)
    for statement, message in {
        f"SELECT * FROM rest.{namespace}.absent": "TABLE_OR_VIEW_NOT_FOUND",
        "SELECT * FROM rest.absent.orders": "TABLE_OR_VIEW_NOT_FOUND",
        "SHOW TABLES IN rest.absent": "SCHEMA_NOT_FOUND",
        f"SELECT * FROM astray.{namespace}.orders": "/v1/config",
        f"SELECT * FROM careless.{namespace}.orders": "name it .*catalog.credential.secret",
    }.items():
        with pytest.raises(Exception, match=message):
            spark.sql(statement).collect()


def test_an_index_is_built_by_name(spark, namespace):
    name = f"rest.{namespace}.orders"
    summary = spark._jvm.dev.winnow.spark.Indexes.buildTable(spark._jsparkSession, name, ["id"], [])
    assert (summary.filesInTasks(), summary.filesOnDriver()) == (summary.files(), 0)
    assert ids(spark.table(name).where("id IN (3, 4, 1000)")) == [each for each in orders() if each in (3, 4)]
