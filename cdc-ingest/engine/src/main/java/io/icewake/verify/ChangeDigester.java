package io.icewake.verify;

import io.icewake.writer.RowChange;
import io.icewake.writer.scratch.ByteSorter;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Turns the changes in flight into digests. */
final class ChangeDigester {
  private static final int MOVE_OVERHEAD = 400;

  private final RowDigester digester;
  private final ByteSorter sorter;
  private final long memoryBytes;
  private final Set<Long> moves = new HashSet<>();
  private long movedBytes;
  private long changes;
  private boolean truncated;
  private boolean unsettled;

  /** Starts with an empty sorter, which a truncate empties again. */
  ChangeDigester(RowDigester digester, ByteSorter sorter, long memoryBytes) {
    this.digester = digester;
    this.sorter = sorter;
    this.memoryBytes = memoryBytes;
  }

  /** Takes a change, and the way to bring its rows into the digester's shape. */
  void apply(RowChange change, UnaryOperator<@Nullable Object[]> project) {
    changes++;
    if (change instanceof RowChange.Insert insert) {
      @Nullable Object[] row = project.apply(insert.row());
      add(digester.key(row), digester.cells(row));
    } else if (change instanceof RowChange.Update update) {
      @Nullable Object[] before = update.before();
      update(before == null ? null : project.apply(before), project.apply(update.row()));
    } else if (change instanceof RowChange.Delete delete) {
      add(digester.key(project.apply(delete.before())), RowDigest.NO_CELLS);
    } else {
      sorter.clear();
      moves.clear();
      movedBytes = 0;
      truncated = true;
    }
  }

  /** From now on, a change only takes its keys out of the comparison. */
  void unsettle() {
    unsettled = true;
  }

  long changes() {
    return changes;
  }

  /** Whether none of the mirror's rows will be left. */
  boolean isTruncated() {
    return truncated;
  }

  /** The {@link RowDigester#movedBy} cells that the digests hold. */
  Set<Long> moves() {
    return moves;
  }

  private void update(@Nullable Object @Nullable [] before, @Nullable Object[] row) {
    byte[] key = digester.key(row);
    long[] cells = digester.cells(row);
    byte[] oldKey = before == null ? key : digester.key(before);
    if (!Arrays.equals(oldKey, key)) {
      add(oldKey, RowDigest.NO_CELLS);
      if (!unsettled) {
        referToMovedRow(key, cells);
      }
      add(key, cells);
    } else if (digester.isKeyed()) {
      add(key, cells);
    }
  }

  private void referToMovedRow(byte[] key, long[] cells) {
    long move = RowDigester.movedBy(changes);
    for (int i = 0; i < cells.length; i++) {
      if (cells[i] == RowDigester.UNCHANGED) {
        cells[i] = move;
        if (moves.add(move)) {
          movedBytes += MOVE_OVERHEAD + key.length + 3L * Long.BYTES * cells.length;
        }
      }
    }
    if (movedBytes > memoryBytes) {
      throw NotComparableException.untilCopied(
          "more rows with large values have changed their key than fit in memory");
    }
  }

  private void add(byte[] key, long[] cells) {
    RowDigest digest =
        unsettled
            ? new RowDigest(key, RowDigest.Origin.UNSETTLED, changes, RowDigest.NO_CELLS)
            : new RowDigest(key, RowDigest.Origin.LOG, changes, cells);
    sorter.add(digest.bytes());
  }
}
