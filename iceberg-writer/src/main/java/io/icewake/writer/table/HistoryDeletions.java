package io.icewake.writer.table;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.TableMode;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.lookup.HistoryDeletionCheck;
import io.icewake.writer.schema.TableLayout;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.PropertyUtil;

/** Records in a table property what a {@link HistoryDeletionCheck} finds. */
final class HistoryDeletions {
  private static final String UNRELIABLE_BELOW = "icewake.doubt-below";

  private HistoryDeletions() {}

  static long unreliableBelow(TableMetadata table) {
    return PropertyUtil.propertyAsLong(table.properties(), UNRELIABLE_BELOW, 0);
  }

  static void check(WriterState state, long headBefore, CommitRecord record) {
    TableLayout current = requireNonNull(state.layout());
    TableMetadata table = state.ops().metadata();
    if (current.mode() != TableMode.HISTORY
        || current.columns().key().isEmpty()
        || table.currentSnapshot() == null) {
      return;
    }
    long below =
        new HistoryDeletionCheck(state.files(), table, current)
            .unreliableBelow(table.snapshot(headBefore), record.nextSequence());
    if (below > state.files().unreliableBelow()) {
      state.files().markUnreliableBelow(below);
      state.ops().setOnNextCommit(UNRELIABLE_BELOW, Long.toString(below));
    }
  }
}
