package dev.winnow.spark;

import org.apache.spark.sql.connector.read.InputPartition;

/** One task's share of a scan, with the filters from joins that it was planned for. */
final class Split implements InputPartition {
  private static final long serialVersionUID = 1L;

  /** It is null if there is nothing to read. */
  final byte[] parts;

  final byte[] runtimeFilters;

  Split(byte[] parts, byte[] runtimeFilters) {
    this.parts = parts;
    this.runtimeFilters = runtimeFilters;
  }
}
