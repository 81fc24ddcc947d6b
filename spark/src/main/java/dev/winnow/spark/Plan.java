package dev.winnow.spark;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;

/** A scan in splits. Only the worker looks into them, or into the pin that fixes their snapshot. */
final class Plan {
  final byte[] request;
  /** More of the request, from a join. It is empty in a first plan. */
  final byte[] runtimeFilters;

  final byte[] pin;
  final List<byte[]> splits = new ArrayList<>();
  final JsonNode answer;
  final JsonNode metrics;

  /** Plans a request on its source as it is now. */
  static Plan of(ObjectNode request) {
    SparkSession session = SparkSession.active();
    SQLConf conf = SQLConf.get();
    int parallelism =
        conf.filesMinPartitionNum().isDefined()
            ? (Integer) conf.filesMinPartitionNum().get()
            : session.sparkContext().defaultParallelism();
    request
        .put("parallelism", parallelism)
        .put("minBytes", conf.filesOpenCostInBytes())
        .put("maxBytes", conf.filesMaxPartitionBytes());
    return new Plan(Json.write(request), Json.write(Json.object()), null);
  }

  /** Plans again with more filters, within the same files. */
  Plan narrow(ObjectNode filters) {
    return new Plan(request, Json.write(filters), this);
  }

  private Plan(byte[] request, byte[] runtimeFilters, Plan within) {
    this.request = request;
    this.runtimeFilters = runtimeFilters;
    try (Call call = new Call().add(Call.REQUEST, request).add(Call.REQUEST, runtimeFilters)) {
      if (within != null) {
        call.add(Call.PIN, within.pin);
        within.splits.forEach(split -> call.add(Call.SPLIT, split));
      }
      call.next();
      answer = call.json();
      call.next();
      pin = call.copy();
      while (call.next() == Call.SPLIT) {
        splits.add(call.copy());
      }
      metrics = within == null ? call.metrics() : Metrics.replanned(within.metrics, call.metrics());
    }
  }
}
