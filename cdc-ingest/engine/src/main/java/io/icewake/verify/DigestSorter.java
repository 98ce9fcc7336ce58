package io.icewake.verify;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.scratch.ByteSorter;
import io.icewake.writer.scratch.ScratchException;
import java.util.function.Consumer;

/** Sorts any number of facts in a fixed amount of memory. */
final class DigestSorter implements AutoCloseable {
  private final ByteSorter sorter;

  DigestSorter(long memoryBytes) {
    this.sorter = new ByteSorter(memoryBytes);
  }

  void add(RowDigest digest) {
    try {
      sorter.add(digest.bytes());
    } catch (ScratchException e) {
      throw failed(e);
    }
  }

  /** Hands over every fact in order, and forgets them. */
  void drain(Consumer<RowDigest> facts) {
    try {
      sorter.drain(bytes -> facts.accept(RowDigest.parse(bytes)));
    } catch (ScratchException e) {
      throw failed(e);
    }
  }

  void clear() {
    sorter.clear();
  }

  @Override
  public void close() {
    sorter.close();
  }

  private static NotComparableException failed(ScratchException failure) {
    return new NotComparableException(
        "Its keys cannot be sorted in %s: %s. Set TMPDIR to a folder with more room."
            .formatted(
                System.getProperty("java.io.tmpdir"),
                requireNonNull(failure.getCause()).getMessage()));
  }
}
