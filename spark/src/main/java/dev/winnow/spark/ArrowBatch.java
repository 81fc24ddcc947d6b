package dev.winnow.spark;

import java.nio.ByteBuffer;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.spark.unsafe.Platform;

/**
 * A record batch in Arrow's IPC format, whose nodes and buffers are taken in order:
 *
 * <pre>0xFFFFFFFF | the metadata's length (4 bytes) | metadata | buffers</pre>
 *
 * Vectors read it where it lies. That takes no allocator, so no flags for the JVM, and works with
 * whichever Arrow a Spark comes with.
 */
final class ArrowBatch {
  private static final int PREFIX_SIZE = 8;

  final byte[] bytes;
  private final RecordBatch metadata = new RecordBatch();
  private final long bodyAt;
  private final int end;
  private int nodes;
  private int buffers;

  ArrowBatch(ByteBuffer message) {
    bytes = message.array();
    end = message.limit();
    bodyAt = PREFIX_SIZE + message.getInt(4);
    Message.getRootAsMessage(ByteBuffer.wrap(bytes, PREFIX_SIZE, end - PREFIX_SIZE)).header(metadata);
  }

  int rows() {
    return Math.toIntExact(metadata.length());
  }

  /** Moves to the next array, and returns how many nulls it has. */
  int nextNode() {
    check(nodes < metadata.nodesLength());
    FieldNode node = metadata.nodes(nodes++);
    return Math.toIntExact(node.nullCount());
  }

  /** Returns where the next buffer begins, as Platform counts. */
  long nextBuffer() {
    check(buffers < metadata.buffersLength());
    Buffer buffer = metadata.buffers(buffers++);
    check(bodyAt + buffer.offset() + buffer.length() <= end);
    return Platform.BYTE_ARRAY_OFFSET + bodyAt + buffer.offset();
  }

  void finish() {
    check(nodes == metadata.nodesLength() && buffers == metadata.buffersLength());
  }

  private static void check(boolean sound) {
    if (!sound) {
      throw new WinnowException("a batch from the winnow process does not fit the planned schema", false);
    }
  }
}
