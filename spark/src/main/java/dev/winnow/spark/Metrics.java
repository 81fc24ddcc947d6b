package dev.winnow.spark;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** Winnow's metrics in Spark's SQL tab, each the sum of the driver's count and the tasks'. */
final class Metrics {
  private static final String[] OF_PLAN = {
    "files_total", "files_planned", "manifests_total", "manifests_opened", "manifest_sidecars_opened"
  };
  private static final String[] OF_READ = {
    "files_skipped", "footers_parsed", "read_requests", "bytes_read", "bytes_decompressed", "pages_decompressed",
    "row_groups_total", "row_groups_read", "row_groups_answered_metadata", "row_groups_pruned_statistics",
    "row_groups_pruned_bloom_filter", "row_groups_pruned_dictionary", "row_groups_pruned_page_index",
    "row_groups_pruned_index", "row_groups_pruned_cache", "row_groups_pruned_limit"
  };

  private Metrics() {}

  private static String[] names() {
    String[] all = Arrays.copyOf(OF_PLAN, OF_PLAN.length + OF_READ.length);
    System.arraycopy(OF_READ, 0, all, OF_PLAN.length, OF_READ.length);
    return all;
  }

  static CustomMetric[] supported() {
    return Arrays.stream(names()).map(name -> new WinnowMetric(name, 0)).toArray(CustomMetric[]::new);
  }

  static CustomTaskMetric[] ofDriver(JsonNode counts) {
    return values(names(), counts);
  }

  static CustomTaskMetric[] ofTask(JsonNode counts) {
    return values(OF_READ, counts);
  }

  private static CustomTaskMetric[] values(String[] names, JsonNode counts) {
    return Arrays.stream(names).map(name -> new WinnowMetric(name, counts.path(name).asLong())).toArray(CustomTaskMetric[]::new);
  }

  /** Returns the counts of two plannings, of which the second stands. */
  static JsonNode replanned(JsonNode first, JsonNode second) {
    ObjectNode both = Json.object();
    for (String name : names()) {
      boolean ofOutcome = name.equals("files_planned") || name.startsWith("row_groups_");
      both.put(name, second.path(name).asLong() + (ofOutcome ? 0 : first.path(name).asLong()));
    }
    return both;
  }
}
