package io.icewake.cascade;

import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder.ParentChange;
import io.icewake.writer.RowChange;
import io.icewake.writer.files.RowSize;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One thing that happens to a table, in binlog order. Rows are in their stored form. */
sealed interface CascadeStep {
  /** What a row costs on the heap beside its values, once it is indexed and its change is noted. */
  long ROW_OVERHEAD = 400;

  long bytes();

  /** A change that the log carries. */
  record Logged(ChildTable table, RowChange change, long timeMicros) implements CascadeStep {
    /** The row that it removes or replaces, if it names one. */
    @Nullable Object @Nullable [] before() {
      if (change instanceof RowChange.Update update) {
        return update.before();
      }
      return change instanceof RowChange.Delete delete ? delete.before() : null;
    }

    @Nullable Object @Nullable [] after() {
      if (change instanceof RowChange.Update update) {
        return update.row();
      }
      return change instanceof RowChange.Insert insert ? insert.row() : null;
    }

    @Override
    public long bytes() {
      return ROW_OVERHEAD + size(before()) + size(after());
    }
  }

  /** Marks that a table has seen an ancestor's event, whether or not that changes a row. */
  record Seen(ChildTable table, long serial) implements CascadeStep {
    @Override
    public long bytes() {
      return ROW_OVERHEAD / 8;
    }
  }

  /**
   * An ancestor's event.
   *
   * @param tables the tables that apply it together; any other table of their cycle has passed it
   */
  record Origin(long serial, long timeMicros, List<ChildTable> tables) {}

  /**
   * A foreign key's referential action on the rows that refer to one parent.
   *
   * @param from a row that refers to that parent
   * @param to one that refers to it afterwards; null if the rows are deleted or set to null
   * @param origin the ancestor's event that triggered it
   */
  record Action(
      BoundForeignKey reference,
      @Nullable Object[] from,
      @Nullable Object @Nullable [] to,
      boolean deletes,
      Origin origin)
      implements CascadeStep {

    /** For a change whose values are known. */
    static Action of(BoundForeignKey reference, ParentChange change, Origin origin) {
      ForeignKey key = reference.key();
      boolean follows = !change.deleted() && key.onUpdate() == ForeignKey.Action.CASCADE;
      return new Action(
          reference,
          reference.referringTo(Objects.requireNonNull(change.before())),
          follows ? reference.referringTo(Objects.requireNonNull(change.after())) : null,
          key.deletes(change.deleted()),
          origin);
    }

    @Override
    public long bytes() {
      return ROW_OVERHEAD + size(from) + size(to);
    }
  }

  private static long size(@Nullable Object @Nullable [] row) {
    return row == null ? 0 : RowSize.of(row);
  }
}
