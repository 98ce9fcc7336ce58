package io.icewake.replication;

import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.writer.Conversion;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableWriter;
import java.util.List;

/** Converts a table's stored values when its source stores a column in another way. */
final class TypeConverter {
  /** Changes wait in the inbox during a conversion, and on disk during a copy. */
  private static final long MOST_ROWS_IN_PLACE = 200_000;

  private final Source source;
  private final TableMode mode;
  private final TableWriter writer;
  private boolean published;

  TypeConverter(Source source, TableMode mode, TableWriter writer) {
    this.source = source;
    this.mode = mode;
    this.writer = writer;
  }

  /** Until then no copy is asked for, since values that come and go could spoil every one. */
  void published() {
    published = true;
  }

  /**
   * Brings the stored values from one description of the table to the next.
   *
   * @throws CopyNeededException if that is the better way
   */
  void follow(SourceTable stored, SourceTable next) {
    List<Conversion> conversions = source.conversions(stored, next);
    if (published
        && mode == TableMode.MIRROR
        && conversions.stream().anyMatch(one -> !one.from().equals(one.to()))
        && writer.stats().rows() > MOST_ROWS_IN_PLACE) {
      throw new CopyNeededException("a column needs another type to hold its values");
    }
    if (!conversions.isEmpty()) {
      writer.convert(conversions, false);
    }
  }
}
