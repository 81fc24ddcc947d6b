"""What Spark shows of a query."""

import re


def plan(frame):
    return frame._jdf.queryExecution().executedPlan().toString()


def filters_in_spark(frame):
    return bool(re.search(r"\bFilter ", plan(frame)))


def metric(spark, name):
    """A metric of the last query, as the SQL tab has it, added up over its scans."""
    spark._jsc.sc().listenerBus().waitUntilEmpty()
    store = spark._jsparkSession.sharedState().statusStore()
    last = store.executionsList().last()
    values = store.executionMetrics(last.executionId())
    shown = dict(pair.split(" -> ", 1) for pair in values.mkString("\0").split("\0"))
    ids = set(re.findall(rf"SQLPlanMetric\({name},(\d+),", last.metrics().toString())) & shown.keys()
    assert ids, f"the SQL tab has no {name}"
    return sum(int(shown[each].replace(",", "")) for each in ids)


def ids(frame):
    return sorted(row[0] for row in frame.select("id").collect())


def as_text(frame):
    """The rows in a form in which NaN equals NaN, and -0.0 differs from 0.0."""
    formats = "'timestampFormat', 'y-M-d H:m:s.SSSSSSXXX', 'timestampNTZFormat', 'y-M-d H:m:s.SSSSSS'"
    return sorted(row[0] for row in frame.selectExpr(f"to_json(struct(*), map({formats}))").collect())
