package io.icewake.writer.table;

import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import java.time.Instant;

/**
 * The arguments of {@link TableWriter#load}.
 *
 * @param byName whether the stored columns are matched by name
 */
record CopyRequest(TableShape shape, Instant time, Slice slice, Slice archived, boolean byName) {
  boolean isWhole() {
    return slice.equals(Slice.all());
  }

  boolean hasArchive() {
    return !archived.equals(Slice.none());
  }
}
