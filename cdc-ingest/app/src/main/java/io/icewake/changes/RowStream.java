package io.icewake.changes;

import io.icewake.writer.feed.Change;
import io.icewake.writer.feed.Change.Op;
import io.icewake.writer.feed.ChangeSet;
import java.util.function.Consumer;

/** Which rows of a range are wanted. */
public enum RowStream {
  /** Inserts, updates and deletes. */
  CHANGES,
  /** The rows that entered the table, the new side of an update among them. */
  INSERTED,
  /** The rows that left it, the old side of an update among them. */
  DELETED,
  /** The whole table at the end. */
  ALL;

  void read(ChangeSet set, Consumer<Change> wanted) {
    if (this == DELETED && set.from() == null) {
      return;
    }
    set.forEach(
        change -> {
          if (this == CHANGES || change.op() == Op.READ) {
            wanted.accept(change);
          } else if (this == INSERTED && change.after() != null) {
            wanted.accept(new Change(Op.INSERT, null, change.after()));
          } else if (this == DELETED && change.before() != null) {
            wanted.accept(new Change(Op.DELETE, change.before(), null));
          }
        });
  }
}
