package io.icewake.it.bench;

import io.icewake.writer.RowChange;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The rows that a table of the reference shape should hold, as a version for each row number. */
final class Model {
  private static final int GONE = -1;

  private int[] versions;
  private int size;

  Model(int rows) {
    versions = new int[rows];
    size = rows;
  }

  RowChange insert() {
    if (size == versions.length) {
      versions = Arrays.copyOf(versions, 2 * size);
    }
    return new RowChange.Insert(Shape.REFERENCE.row(size++, 0));
  }

  RowChange update(int n) {
    return new RowChange.Update(null, Shape.REFERENCE.row(n, ++versions[n]));
  }

  RowChange delete(int n) {
    versions[n] = GONE;
    Object[] key = new Object[Shape.REFERENCE.kinds().size()];
    key[0] = (long) n;
    return new RowChange.Delete(key);
  }

  /** In key order. */
  Iterable<Object[]> rows() {
    return () ->
        IntStream.range(0, size)
            .filter(n -> versions[n] != GONE)
            .mapToObj(n -> Shape.REFERENCE.row(n, versions[n]))
            .iterator();
  }

  TableDigest digest() {
    return TableDigest.of(Shape.REFERENCE, rows());
  }
}
