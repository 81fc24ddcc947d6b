package dev.winnow.spark;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/**
 * Builds the index that {@code winnow index build} does, on Spark's executors.
 *
 * <p>Columns get an index of their values, and text columns one for substrings. Either may be an
 * expression in Winnow's filter language. With none named, a build brings the index up to date.
 */
public final class Indexes {
  private Indexes() {}

  /** Indexes Parquet files or a lake table, named as for {@code load}. */
  public static Summary build(SparkSession spark, String source, List<String> columns, List<String> textColumns) {
    return build(spark, source, columns, textColumns, Collections.emptyMap());
  }

  /** Takes the options that {@code load} does. */
  public static Summary build(SparkSession spark, String source, List<String> columns, List<String> textColumns, Map<String, ?> options) {
    Map<String, String> texts = new HashMap<>();
    options.forEach((name, value) -> texts.put(name, String.valueOf(value)));
    CaseInsensitiveStringMap given = new CaseInsensitiveStringMap(texts);
    return spark.withActive(() -> run(spark, Past.of(Source.of(Collections.singletonList(source), given), given), columns, textColumns));
  }

  /** Indexes a table of a {@link WinnowCatalog}, with that catalog's options. */
  public static Summary buildTable(SparkSession spark, String name, List<String> columns, List<String> textColumns) {
    LogicalPlan plan = spark.table(name).queryExecution().analyzed();
    while (plan instanceof SubqueryAlias) {
      plan = ((SubqueryAlias) plan).child();
    }
    Object table = plan instanceof DataSourceV2Relation ? ((DataSourceV2Relation) plan).table() : null;
    if (!(table instanceof WinnowTable)) {
      throw new WinnowException(name + " is not a table of a WinnowCatalog; give its folder to Indexes.build", false);
    }
    return spark.withActive(() -> run(spark, ((WinnowTable) table).source, columns, textColumns));
  }

  private static Summary run(SparkSession spark, Source source, List<String> columns, List<String> textColumns) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    ObjectNode request = source.request("divide").put("parallelism", context.defaultParallelism());
    request.set("columns", Json.array(columns));
    request.set("textColumns", Json.array(textColumns));
    int divided;
    byte[] pin;
    List<byte[]> shares = new ArrayList<>();
    try (Call call = new Call().add(Call.REQUEST, Json.write(request))) {
      call.next();
      ObjectNode division = (ObjectNode) call.json();
      divided = division.remove("files").asInt();
      request.setAll(division);
      call.next();
      pin = call.copy();
      while (call.next() == Call.SPLIT) {
        shares.add(call.copy());
      }
    }
    if (!shares.isEmpty()) {
      context.parallelize(shares, shares.size()).rdd().foreach(new ShareBuilder(Json.write(request.put("do", "index share")), pin));
    }
    return new Summary(Call.ask(request.put("do", "index")), divided, shares.size());
  }

  /** What each task does. It may run more than once for a share, since the driver ends by deleting what is there twice. */
  private static final class ShareBuilder extends AbstractFunction1<byte[], BoxedUnit> implements Serializable {
    private static final long serialVersionUID = 1L;

    private final byte[] request;
    private final byte[] pin;

    ShareBuilder(byte[] request, byte[] pin) {
      this.request = request;
      this.pin = pin;
    }

    @Override
    public BoxedUnit apply(byte[] share) {
      try (Call call = new Call().add(Call.REQUEST, request).add(Call.PIN, pin).add(Call.SPLIT, share)) {
        call.next();
      }
      return BoxedUnit.UNIT;
    }
  }

  /** What a build did, and the index that it left. */
  public static final class Summary {
    private final JsonNode index;
    private final int divided;
    private final int tasks;

    private Summary(JsonNode index, int divided, int tasks) {
      this.index = index;
      this.divided = divided;
      this.tasks = tasks;
    }

    /** Counts the source's files, all of which now have an index. */
    public int files() {
      return index.path("files").asInt();
    }

    /** Counts the files that were given to tasks, since they were new or lacked a column. */
    public int filesInTasks() {
      return divided;
    }

    /** Counts the files that the driver then had to read, such as those that came meanwhile. */
    public int filesOnDriver() {
      return index.path("built").asInt();
    }

    public int tasks() {
      return tasks;
    }

    public int segments() {
      return index.path("segments").asInt();
    }

    /** Returns the size of the files' index. */
    public long bytes() {
      return index.path("bytes").asLong();
    }

    @Override
    public String toString() {
      return "files: " + files() + ", filesInTasks: " + filesInTasks() + ", filesOnDriver: " + filesOnDriver()
          + ", tasks: " + tasks() + ", segments: " + segments() + ", bytes: " + bytes();
    }
  }
}
