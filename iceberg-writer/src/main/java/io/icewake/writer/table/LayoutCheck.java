package io.icewake.writer.table;

import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.schema.ColumnMap;
import io.icewake.writer.schema.TableLayout;
import java.util.List;

/** Tells whether a writer's columns and settings wait for a commit. */
final class LayoutCheck {
  private final WriterState state;
  private final List<String> partitionBy;
  private final int formatVersion;
  private List<Object> committed = List.of();

  LayoutCheck(WriterState state, List<String> partitionBy, int formatVersion) {
    this.state = state;
    this.partitionBy = partitionBy;
    this.formatVersion = formatVersion;
  }

  /** Whether the table has these columns, and the partitioning and properties that are wanted. */
  boolean isCommitted(TableLayout layout, CommitRecord record) {
    // Asked after each task of an idle table, where comparing the same objects costs nothing.
    List<Object> both = List.of(layout, record);
    if (both.equals(committed)
        || (layout.columns().equals(record.columns())
            && hasWantedTerms(layout)
            && state.wantedProperties(layout).equals(record.applied())
            && formatVersion <= state.ops().metadata().formatVersion())) {
      committed = both;
      return true;
    }
    return false;
  }

  private boolean hasWantedTerms(TableLayout layout) {
    return layout.columns().terms().stream().map(ColumnMap.Term::text).toList().equals(partitionBy);
  }
}
