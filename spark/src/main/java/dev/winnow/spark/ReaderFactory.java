package dev.winnow.spark;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** What all tasks of a scan share. It reaches them inside Spark's broadcast of the stage. */
final class ReaderFactory implements PartitionReaderFactory {
  private static final long serialVersionUID = 1L;
  private static final byte[] READ = Json.write(Json.object().put("do", "read"));

  private final byte[] request;
  private final byte[] pin;
  private final Field fields;
  private final StructType columns;
  private final boolean counting;

  ReaderFactory(Plan plan, StructType columns, boolean counting) {
    request = plan.request;
    pin = plan.pin;
    fields = Field.struct(plan.answer.path("columns"));
    this.columns = columns;
    this.counting = counting;
  }

  @Override
  public boolean supportColumnarReads(InputPartition partition) {
    return true;
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition partition) {
    throw new UnsupportedOperationException("Winnow gives only columnar batches");
  }

  @Override
  public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
    Split split = (Split) partition;
    Call call = new Call().add(Call.REQUEST, request).add(Call.REQUEST, split.runtimeFilters).add(Call.REQUEST, READ);
    if (split.parts != null) {
      call.add(Call.PIN, pin).add(Call.SPLIT, split.parts);
    }
    return counting ? new SplitReader.Count(call) : new SplitReader.Rows(call, fields, columns);
  }
}
