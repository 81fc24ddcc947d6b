package dev.winnow.spark;

import org.apache.spark.sql.connector.metric.CustomSumMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** One of Winnow's counts. It is public because Spark's UI makes one by reflection, to add them up. */
public final class WinnowMetric extends CustomSumMetric implements CustomTaskMetric {
  private final String name;
  private final long value;

  public WinnowMetric() {
    this("", 0);
  }

  WinnowMetric(String name, long value) {
    this.name = name;
    this.value = value;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String description() {
    return name.replace('_', ' ');
  }

  @Override
  public long value() {
    return value;
  }
}
