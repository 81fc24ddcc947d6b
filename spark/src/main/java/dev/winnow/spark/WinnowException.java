package dev.winnow.spark;

/** A failure to plan or to read. Its message names the cause. */
public final class WinnowException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Something that the request named does not exist. */
  final boolean notFound;

  WinnowException(String message, boolean notFound) {
    super(message);
    this.notFound = notFound;
  }

  WinnowException(String message, Throwable cause) {
    super(message, cause);
    this.notFound = false;
  }
}
